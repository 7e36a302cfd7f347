"""coursecast serve and demo"""

import os
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option
lazy import uvicorn

from app.cli import data, learning, simulating
from app.cli.console import database, store
from models.errors import CoursecastError
lazy from app.db.connection import writing
lazy from app.db.keys import Scope, create_key, revoke_key

Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=1, max=65535)]
DEMO = Path("coursecast-demo")
KEEP_ALIVE_SECONDS = 620


def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Annotated[int, Option(min=1)] = 1) -> None:
    """Answer over HTTP, picking up each new model as it becomes current."""
    database().dispose()
    # Having stopped, uvicorn raises the signal again. By default that would end the process before it tidies up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="coursecast-metrics-") as folder:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "app.api.main:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            # The service writes its own access lines, which leave out query strings.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            # Longer than proxies keep an idle connection, so that none is closed just as a request is sent on it.
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=30,
        )


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Simulate a university, import, train and serve it, all in ./coursecast-demo."""
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise CoursecastError(
            f"Cannot listen on port {port} ({error.strerror}). Choose another with --port."
        ) from error
    DEMO.mkdir(exist_ok=True)
    # Made-up students must never land among real ones.
    os.environ["COURSECAST_DATABASE_URL"] = f"sqlite:///{DEMO / 'coursecast.db'}"
    os.environ["COURSECAST_ARTIFACT_DIR"] = str(DEMO / "artifacts")
    if not store().current():
        files = {"catalogue": DEMO / "catalogue.csv", "completions": DEMO / "completions.csv"}
        simulating.simulate(DEMO / "transcripts.csv", catalogue=files["catalogue"], completions=files["completions"])
        data.import_records(DEMO / "transcripts.csv", catalogue=files["catalogue"], completions=files["completions"])
        learning.train()
    with writing(database()) as connection:
        revoke_key(connection, "demo")
        key = create_key(connection, "demo", Scope.ADMIN)
    address = f"http://{host}:{port}"
    print(
        f"\nAll of this data is simulated.\n\n  Page: {address}/#key={key}\n"
        f"  Docs: {address}/docs\n  Key:  {key}\n\n"
        f"  curl -H 'Authorization: Bearer {key}' '{address}/v1/students/S000001/outlook?limit=3'\n",
        flush=True,
    )
    serve(host, port)

"""coursecast serve and demo"""

import os
import socket
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli import data, learning
from app.cli.console import database, store
from models.errors import CoursecastError

Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=1, max=65535)]
DEMO = Path("coursecast-demo")


def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Annotated[int, Option(min=1)] = 1) -> None:
    """Answer over HTTP, picking up each new model as it becomes current."""
    import uvicorn

    database().dispose()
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
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=30,
        )


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Simulate a university, import, train and serve it, all in ./coursecast-demo."""
    from app.db.connection import writing
    from app.db.keys import Scope, create_key, revoke_key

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
        data.simulate(DEMO / "transcripts.csv", catalogue=DEMO / "catalogue.csv")
        data.import_records(DEMO / "transcripts.csv", catalogue=DEMO / "catalogue.csv")
        learning.train()
    with writing(database()) as connection:
        revoke_key(connection, "demo")
        key = create_key(connection, "demo", Scope.ADMIN)
        student_id = _student_under_way()
    address = f"http://{host}:{port}"
    print(
        f"\nAll of this data is simulated.\n\n  Page: {address}/#key={key}&student={student_id}\n"
        f"  Docs: {address}/docs\n  Key:  {key}\n\n"
        f"  curl -H 'Authorization: Bearer {key}' '{address}/v1/students/{student_id}/outlook?limit=3'\n",
        flush=True,
    )
    serve(host, port)


def _student_under_way() -> str:
    """A first-year student of the latest cohort: one whom an adviser would see."""
    from app.db.connection import reading
    from app.db.records import all_records

    with reading(database()) as connection:
        records = {
            student_id: record for chunk in all_records(connection) for student_id, record in chunk.items() if record
        }
    return max(records, key=lambda student_id: (records[student_id][0][1], len(records[student_id])))

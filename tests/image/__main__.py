"""Builds the image, then runs each Compose service's command from it, through to a first prediction.

Run it as root under pg_virtualenv, whose throwaway server stands in for the `database` service.
"""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psycopg
import yaml

from tests.image.building import IMAGE, build_image, buildah, buildah_command
from tests.support import ROOT, Server, free_port, wait_for

USER_ID = 10001
DOT_ENV = {"POSTGRES_PASSWORD": "p@ss/word", "COURSECAST_SOURCE_URL": "sqlite:////work/source.db"}


class Project:
    """The Compose file's services, each run in a container of the image with its own settings and volumes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        text = (ROOT / "docker-compose.yml").read_text()
        text = re.sub(r"\$\{(\w+):[-?]([^}]*)\}", lambda found: DOT_ENV.get(found[1], found[2]), text)
        text = text.replace("@database/", "@{PGHOST}:{PGPORT}/".format_map(os.environ))
        self.services = yaml.safe_load(text)["services"]
        self.entrypoint = json.loads(buildah(folder, "inspect", IMAGE))["OCIv1"]["config"]["Entrypoint"]
        self.container = buildah(folder, "from", IMAGE).strip()

    def volume(self, name: str) -> Path:
        path = self.folder / "volumes" / name
        path.mkdir(parents=True, exist_ok=True)
        os.chown(path, USER_ID, USER_ID)
        return path

    def command(self, name: str, *arguments: object, entrypoint: list[str] | None = None) -> list[str]:
        service = self.services[name]
        options = [f"--env={variable}={value or ''}" for variable, value in service["environment"].items()]
        for volume in service.get("volumes", []):
            source, target = volume.split(":", 1)
            options.append(f"--volume={self.volume(source)}:{target}")
        own = [*(entrypoint or service.get("entrypoint", self.entrypoint)), *(arguments or service["command"])]
        return buildah_command(self.folder, "run", "--isolation", "chroot", *options, self.container, "--", *own)

    def run(self, name: str, *arguments: object, entrypoint: list[str] | None = None) -> str:
        print(f"== {name}", *arguments, flush=True)
        command = self.command(name, *arguments, entrypoint=entrypoint)
        return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True).stdout


def create_database() -> None:
    with psycopg.connect(autocommit=True) as connection:
        connection.execute(f"CREATE ROLE coursecast LOGIN PASSWORD '{DOT_ENV['POSTGRES_PASSWORD']}'")
        connection.execute("CREATE DATABASE coursecast OWNER coursecast")


def load_and_train(project: Project) -> None:
    project.run("migrate")
    assert project.run("trainer", "-u", entrypoint=["id"]).strip() == str(USER_ID)
    project.run("trainer", "simulate", "demo.csv", "--students", 600, "--courses", 60, "--catalogue", "catalogue.csv")
    assert "Imported" in project.run("trainer", "import", "demo.csv", "--catalogue", "catalogue.csv")
    project.run("trainer")


def use_trimmed_libraries(project: Project) -> None:
    """The commands that load Parquet, workbooks and plots."""
    rows = pd.read_csv(project.volume("work") / "demo.csv", dtype=str, nrows=200)
    rows.to_parquet(project.volume("work") / "part.parquet")
    rows.to_excel(project.volume("work") / "part.xlsx", index=False)
    for name in ("part.parquet", "part.xlsx"):
        assert "0 added, 0 changed" in project.run("trainer", "import", name, "--dry-run")
    for command in (["predict"], ["evaluate"], ["backup", "nightly.backup"], ["restore", "nightly.backup", "--yes"]):
        project.run("trainer", *command)


def sync_from_a_query(project: Project) -> None:
    work, sync = project.volume("work"), project.volume("sync")
    with closing(sqlite3.connect(work / "source.db")) as source:
        pd.read_csv(work / "demo.csv", dtype=str).to_sql("results", source, index=False)
    (sync / "transcripts.sql").write_text("SELECT * FROM results")
    shutil.copy(work / "catalogue.csv", sync)
    assert "0 added, 0 changed" in project.run("sync", "--once")


def ask_the_api(project: Project) -> None:
    key, port = project.run("trainer", "keys", "create", "portal").strip(), free_port()
    assert project.run("api", "-c", "touch /artifacts/x || echo read-only", entrypoint=["sh"]) == "read-only\n"
    # The container shares this machine's network, so it listens on loopback alone.
    command = [*project.command("api"), "--host", "127.0.0.1", "--port", str(port)]
    log = project.folder / "api.log"
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0)
    try:
        server = Server(process, f"http://127.0.0.1:{port}", log)
        wait_for(lambda: server.answers("/readyz"), 300)
        with server.client(key) as api:
            assert api.get("/v1/students/S000001/outlook").raise_for_status().json()["model_version"]
            api.get("/docs").raise_for_status()
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(60)


def main() -> None:
    if not {"PG_CLUSTER_CONF_ROOT", "PGVERSION"} <= os.environ.keys():
        raise SystemExit("Run this with `make test-image`, which starts a throwaway PostgreSQL.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        build_image(folder)
        create_database()
        project = Project(folder)
        for step in (load_and_train, use_trimmed_libraries, sync_from_a_query, ask_the_api):
            step(project)
        size = project.run("trainer", "-sm", "/opt/coursecast", entrypoint=["du"]).split()[0]
    print(f"The image works. Its environment is {size} MB.")


if __name__ == "__main__":
    main()

"""An installation in a scratch folder, driven as a user drives it."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
from sqlalchemy import NullPool, create_engine, text

from app.cli import main
from app.db.connection import parse_url

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).parent / "coursecast")
QUICK = Path(__file__).parent / "quick.toml"
FILES = ["--catalogue", "catalogue.csv", "--completions", "completions.csv"]


class CommandError(Exception):
    pass


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@dataclass
class Server:
    process: subprocess.Popen
    address: str
    log: Path

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.address, headers=headers, timeout=30, trust_env=False)

    def answers(self, path):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(self.address + path, trust_env=False).is_success
        return False


class Site:
    def __init__(self, folder, url=None):
        self.folder, self.url = folder, url or f"sqlite:///{folder / 'coursecast.db'}"
        self.artifacts = folder / "artifacts"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("COURSECAST_")}
        self.env["COURSECAST_DATABASE_URL"] = self.url

    def run(self, *arguments):
        """The command's standard output. It runs in this process, which has the libraries loaded already."""
        output = io.StringIO()
        with (
            chdir(self.folder),
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(sys, "argv", ["coursecast", *map(str, arguments)]),
            redirect_stdout(output),
            redirect_stderr(io.StringIO()) as errors,
        ):
            try:
                main()
            except SystemExit as stop:
                if stop.code:
                    raise CommandError(f"{stop.code}\n{errors.getvalue()}") from None
        return output.getvalue()

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([COMMAND, *map(str, arguments)], cwd=self.folder, env=self.env, **pipes | options)

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name

    def load(self, content, *options, settings=None):
        stated = ["--settings", self.write("settings.toml", settings)] if settings else []
        return self.run("import", self.write("export.csv", content), *options, *stated)

    def query(self, sql):
        with create_engine(parse_url(self.url), poolclass=NullPool).begin() as connection:
            result = connection.execute(text(sql))
            return [tuple(row) for row in result] if result.returns_rows else None

    def rows(self, columns="student_id, course_id, term_order, points, status, credits"):
        return self.query(f"SELECT {columns} FROM attempts ORDER BY student_id, term_order, course_id, attempt")

    def key(self, scope="admin", name=None):
        return self.run("keys", "create", name or scope, "--scope", scope).strip()

    def adopt(self, other):
        """The same records and models as `other`, without training again."""
        files = [other.folder / name if name.endswith(".csv") else name for name in FILES]
        self.run("import", other.folder / "transcripts.csv", *files)
        shutil.copytree(other.artifacts, self.artifacts)
        return self

    @contextmanager
    def serving(self, *options, command="serve", ready="/readyz"):
        port = free_port()
        log = self.folder / f"server-{port}.log"
        with log.open("ab") as file:
            process = self.start(command, "--port", port, *options, stdout=file, stderr=file)
        try:
            server = Server(process, f"http://127.0.0.1:{port}", log)
            wait_for(lambda: server.answers(ready), 300)
            yield server
        finally:
            process.terminate()
            process.wait(30)


def ids(entries):
    return [entry["course_id"] for entry in entries]


def in_term(rows, term):
    return [row["course_id"] for row in rows if row["term"] == term]

import os
import shutil
import subprocess
import uuid
from collections import defaultdict
from typing import NamedTuple

import httpx
import psycopg
import pytest
import torch
from hypothesis import settings

from tests.support import FILES, QUICK, Server, Site, read_rows

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
torch.set_num_threads(1)


class Week(NamedTuple):
    site: Site
    server: Server
    api: httpx.Client
    transcripts: dict

    def get(self, path, **query):
        return self.api.get(f"/v1/{path}", params=query).raise_for_status().json()

    def student(self, registered, first="Fall 2024"):
        """One who began in the term `first`, has a major, and is in the running term."""
        return next(
            student_id
            for student_id, rows in self.transcripts.items()
            if rows[0]["term"] == first
            and rows[-1]["major"] != "Undeclared"
            and any(row["term"] == "Spring 2026" for row in rows)
            and (rows[-1]["term"] == "Fall 2026") == registered
        )


def by_student(site):
    found = defaultdict(list)
    for row in read_rows(site.folder / "transcripts.csv"):
        found[row["student_id"]].append(row)
    return found


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def new_postgres():
    # Only pg_virtualenv's throwaway cluster is ever used, never one that the environment happens to name.
    if not {"PG_CLUSTER_CONF_ROOT", "PGVERSION"} <= os.environ.keys():
        lacking("PostgreSQL: run `pg_virtualenv -t make test`")

    def create():
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return "postgresql://{PGUSER}:{PGPASSWORD}@{PGHOST}:{PGPORT}/".format_map(os.environ) + name

    return create


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_site(request, tmp_path):
    return Site(tmp_path, request.getfixturevalue("new_postgres")() if request.param == "postgresql" else None)


@pytest.fixture(scope="session")
def university(tmp_path_factory):
    """A small simulated university, imported and trained. Tests leave its records and models as they are."""
    site = Site(tmp_path_factory.mktemp("university"))
    site.run("simulate", "transcripts.csv", "--students", 700, "--courses", 100, "--end-of-term", *FILES)
    site.run("import", "transcripts.csv", *FILES)
    site.run("train", "--config", QUICK)
    return site


@pytest.fixture(scope="session")
def transcripts(university):
    return by_student(university)


@pytest.fixture(scope="session")
def student(transcripts):
    """One in their first year, who has failed a course in the latest term."""
    return next(
        student_id
        for student_id, rows in transcripts.items()
        if rows[0]["term"] == "Fall 2025" and any(row["grade"] == "F" and row["term"] == "Spring 2026" for row in rows)
    )


@pytest.fixture(scope="session")
def server(university):
    with university.serving() as running:
        yield running


@pytest.fixture(scope="session")
def keys(university):
    return {scope: university.key(scope) for scope in ("monitor", "read", "write", "admin")}


@pytest.fixture(scope="session")
def api(server, keys):
    with server.client(keys["read"]) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or lacking("chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as opened:
        yield opened


@pytest.fixture(scope="session")
def week(tmp_path_factory):
    """The same in registration week: Spring 2026 is running, and some have registered for Fall 2026."""
    site = Site(tmp_path_factory.mktemp("week"))
    site.run("simulate", "transcripts.csv", "--students", 900, "--courses", 100, *FILES)
    site.run("import", "transcripts.csv", *FILES)
    site.run("train", "--config", QUICK)
    with site.serving() as server, server.client(site.key()) as client:
        yield Week(site, server, client, by_student(site))


@pytest.fixture
def page(browser):
    """With no other host in reach."""
    opened, problems = browser.new_page(), []
    opened.route(
        lambda url: not url.startswith(("http://127.0.0.1:", "file:")),
        lambda route: (problems.append(route.request.url), route.abort()),
    )
    opened.on("pageerror", lambda error: problems.append(error))
    yield opened
    opened.close()
    assert problems == []


@pytest.fixture
def pdf_pages():
    """The text of each page that a browser's page prints."""
    command = [shutil.which("pdftotext") or lacking("pdftotext on PATH"), "-layout", "-", "-"]
    return lambda page: subprocess.check_output(command, input=page.pdf()).decode().split("\f")[:-1]

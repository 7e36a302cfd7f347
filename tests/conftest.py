import os
import shutil
import uuid
from collections import defaultdict

import psycopg
import pytest
import torch
from hypothesis import settings

from tests.support import QUICK, Site, read_rows

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
torch.set_num_threads(1)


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
    site.run("simulate", "transcripts.csv", "--students", 700, "--courses", 100, "--catalogue", "catalogue.csv")
    site.run("import", "transcripts.csv", "--catalogue", "catalogue.csv")
    site.run("train", "--config", QUICK)
    return site


@pytest.fixture(scope="session")
def transcripts(university):
    found = defaultdict(list)
    for row in read_rows(university.folder / "transcripts.csv"):
        found[row["student_id"]].append(row)
    return found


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

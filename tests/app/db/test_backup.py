"""Backup and restore, within and between both databases."""

import gzip
import shutil

import pytest

from app.db import erasure
from app.db.connection import open_database, writing
from tests.support import ROOT, CommandError, Site

EXPORT = (
    "student,course,term,grade,credits,major\nZoë,A 1,Fall 2020,B,3,Art\nZoë,A 2,,TR,,\nleaver,B 1,Fall 2020,,,Law\n"
)
TABLES = ("students", "attempts", "declarations", "completions")


def fill(site):
    site.load(EXPORT, "--catalogue", site.write("catalogue.csv", "course_id,prerequisites\nA 2,A 1 and consent\n"))
    site.run("import", "--completions", site.write("degrees.csv", "student,term\nZoë,Fall 2020\n"))
    site.run("term", "Fall 2022")
    site.key("read", "portal")


def contents(site):
    courses = site.query("SELECT course_id, conditions, CAST(prerequisites AS TEXT) FROM courses ORDER BY 1")
    rows = [site.query(f"SELECT * FROM {table} ORDER BY 1") for table in TABLES]
    return [sorted(own, key=str) for own in rows], courses, site.run("term"), site.run("keys", "list")


def erase(site, student_id):
    engine = open_database(site.url)
    with writing(engine) as connection:
        erasure.erase(connection, student_id)
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def other_site(request, tmp_path_factory):
    url = request.getfixturevalue("new_postgres")() if request.param == "postgresql" else None
    return Site(tmp_path_factory.mktemp("other"), url)


def test_a_backup_moves_everything_to_either_database(any_site, other_site):
    fill(any_site)
    erase(any_site, "leaver")
    any_site.run("backup", "nightly.backup")
    assert (any_site.folder / "nightly.backup").stat().st_mode & 0o777 == 0o600
    other_site.run("restore", any_site.folder / "nightly.backup")
    assert contents(other_site) == contents(any_site)
    assert "1 erased students" in other_site.load(EXPORT)


def test_a_restore_keeps_later_erasures_and_revocations(any_site):
    fill(any_site)
    any_site.run("backup", "nightly.backup")
    erase(any_site, "leaver")
    any_site.run("keys", "revoke", "portal")
    before, revision = contents(any_site), any_site.query("SELECT revision FROM institution")
    any_site.load("student,course,term,grade\nnewcomer,C 1,Fall 2020,A\n")
    with pytest.raises(CommandError, match="--yes"):
        any_site.run("restore", "nightly.backup")
    assert "1 students who were erased" in any_site.run("restore", "nightly.backup", "--yes")
    assert contents(any_site) == before
    assert any_site.query("SELECT revision FROM institution") > revision
    assert "1 erased students" in any_site.load(EXPORT)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-20],
        lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
        lambda content: gzip.decompress(content)[:20_000],
        lambda content: b"student,course,grade\n",
        lambda content: b"",
    ],
)
def test_a_damaged_backup_changes_nothing(any_site, damage):
    fill(any_site)
    any_site.run("backup", "nightly.backup")
    before = contents(any_site)
    damaged = any_site.write("damaged", damage((any_site.folder / "nightly.backup").read_bytes()))
    with pytest.raises(CommandError, match="Nothing was changed"):
        any_site.run("restore", damaged, "--yes")
    assert contents(any_site) == before


def test_a_backup_replaces_only_a_backup(site, tmp_path_factory):
    fill(site)
    for _ in range(2):
        site.run("backup", "nightly.backup")
    with pytest.raises(CommandError, match="holds something else"):
        site.run("backup", "coursecast.db")
    with pytest.raises(CommandError, match="has no students"):
        Site(tmp_path_factory.mktemp("empty")).run("backup", site.folder / "nightly.backup")


def test_a_copy_of_a_first_release_database_restores(any_site):
    copy = shutil.copy(ROOT / "tests/stored/format-1/coursecast.db", any_site.folder / "copy.db")
    any_site.run("restore", copy)
    assert len(any_site.rows()) > 1000
    assert any_site.query("SELECT count(*) FROM erasures") == [(1,)]

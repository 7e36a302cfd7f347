"""Backup and restore, within and between both databases."""

import gzip
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from app.db import erasure
from app.db.connection import open_database, writing
from app.files import draft_of
from models.errors import CoursecastError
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


def test_a_copy_made_while_serving_restores_with_its_log(site, tmp_path_factory):
    fill(site)
    other = Site(tmp_path_factory.mktemp("other"))
    with closing(sqlite3.connect(site.folder / "coursecast.db")) as serving:
        serving.execute("SELECT * FROM students").fetchall()
        site.run("keys", "revoke", "portal")
        for ending in ("", "-wal"):
            shutil.copy(site.folder / f"coursecast.db{ending}", other.folder / f"copy.db{ending}")
    other.run("restore", "copy.db")
    assert contents(other) == contents(site)
    os.utime(other.folder / "copy.db-wal", (0, 0))
    with pytest.raises(CommandError, match="left from an earlier copy"):
        other.run("restore", "copy.db", "--yes")


@pytest.mark.parametrize(("then", "now"), [("7", "007"), ("S007", "S7"), ("7 (Main)", "7")])
def test_a_restore_leaves_out_an_erased_student_whose_id_was_spelled_otherwise(site, then, now):
    site.load(EXPORT.replace("leaver", then))
    site.run("backup", "nightly.backup")
    site.load(EXPORT.replace("leaver", now), "--snapshot", "--yes")
    erase(site, now)
    site.run("restore", "nightly.backup", "--yes")
    assert site.query("SELECT student_id FROM students") == [("Zoë",)]


def test_an_erased_student_stays_out_when_ids_get_their_institution(site):
    export = "student,course,term,grade,institution\n9,A 1,Fall 2020,B,Main\n10,A 1,Fall 2020,B,Main\n"
    site.load(export)
    erase(site, "9")
    site.load(export, "--shared-ids", "separate", "--snapshot", "--yes")
    assert site.query("SELECT student_id FROM students") == [("10 (Main)",)]
    assert "only one of 9 (Main), 9 (North)" in " ".join(site.load(export + "9,A 1,Fall 2020,B,North\n").split())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_restore_that_is_ended_leaves_no_records_behind(site, ending):
    fill(site)
    site.run("backup", "nightly.backup")
    site.env["TMPDIR"] = str(site.folder)
    typing, terminal = os.openpty()
    with site.start("restore", "nightly.backup", stdin=terminal) as waiting_for_an_answer:
        assert waiting_for_an_answer.stderr.read(5) == "The 2"
        assert list(site.folder.glob(".coursecast-*/copy.db"))
        waiting_for_an_answer.send_signal(ending)
    os.close(typing)
    os.close(terminal)
    assert not list(site.folder.glob(".coursecast-*"))


def test_two_drafts_of_one_file_do_not_mix(tmp_path):
    with draft_of(tmp_path / "list.csv") as slow:
        slow.write_text("slow")
        with draft_of(tmp_path / "list.csv") as fast:
            fast.write_text("fast one")
    assert [own.read_text() for own in tmp_path.iterdir()] == ["slow"]


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(CoursecastError, match=f"no room left in {tmp_path}"), draft_of(tmp_path / "list.csv"):
        Path("/dev/full").write_text("more")

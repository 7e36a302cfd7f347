"""One student's rows, on both databases."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from app.db import erasure, students
from app.db.catalogue import read_revision
from app.db.connection import open_database, reading, writing
from app.db.records import all_students, read_recent_records, read_records
from app.institution.courses import CourseSpellings
from models.advice.standing import standing_of
from models.data.terms import Present

HEADER = "student,course,term,grade,major\n"


@pytest.fixture
def engine(any_site):
    any_site.load(HEADER + "1,MATH 101,Fall 2020,A,Art\n1,RARE 1,Fall 2021,A,Law; Music\n2,MATH 101,Fall 2020,B,\n")
    any_site.run("import", "--completions", any_site.write("degrees.csv", "student,term,major\n1,Fall 2021,Law\n"))
    opened = open_database(any_site.url)
    yield opened
    opened.dispose()


def put(engine, student_id, *course_ids):
    row = {"term_order": 2020090, "attempt": 1, "term": "Fall 2020", "grade": "A", "points": 4, "status": "passed"}
    with writing(engine) as connection:
        students.replace_transcript(connection, student_id, [row | {"course_id": key} for key in course_ids])


def course_ids(site):
    return [course_id for (course_id,) in site.query("SELECT course_id FROM courses ORDER BY course_id")]


@pytest.mark.parametrize(
    ("typed", "policy", "read"),
    [
        ("math101", None, "MATH 101"),
        ("math101", "keep", "math101"),
        ("p 1", "merge", "p 1"),
        ("P1", "merge", "P1"),
        ("ART 9", None, "ART 9"),
    ],
)
def test_course_spellings(typed, policy, read):
    assert CourseSpellings(["MATH 101", "P 1", "p 1"], policy).resolve(typed) == read


def test_majors_and_degrees_are_read(engine):
    with reading(engine) as connection:
        record = read_records(connection, ["1"])["1"]
        assert record.declared_majors == ["Law", "Music"]
        assert record.declarations == [(2020090, "Art"), (2021090, "Law"), (2021090, "Music")]
        assert record.completions == [(2021090, "Law")]


def test_a_transcript_is_stored_with_the_known_spellings(any_site, engine):
    put(engine, "3", "math 101", "MATH 101", "New 1", "NEW1")
    assert any_site.rows("course_id, attempt")[3:] == [("MATH 101", 1), ("MATH 101", 2), ("New 1", 1), ("New 1", 2)]


def test_a_mistyped_course_goes_when_it_is_corrected(any_site, engine):
    put(engine, "3", "MTAH 101")
    put(engine, "3", "MATH 101")
    assert course_ids(any_site) == ["MATH 101", "RARE 1"]


@pytest.mark.parametrize("listed", [False, True])
def test_erasure_takes_majors_degrees_and_a_course_that_no_one_else_had(any_site, engine, listed):
    if listed:
        any_site.run("import", "--catalogue", any_site.write("catalogue.csv", "course_id,title\nRARE 1,Rare\n"))
    with writing(engine) as connection:
        before = read_revision(connection)
        erasure.erase(connection, "1")
        assert read_revision(connection) > before
    assert any_site.query("SELECT * FROM declarations") == any_site.query("SELECT * FROM completions") == []
    assert course_ids(any_site) == ["MATH 101"] + ["RARE 1"] * listed


def traces(site, student_ids):
    content = b"".join(path.read_bytes() for path in site.folder.glob("coursecast.db*"))
    return [student_id for student_id in student_ids if student_id.encode() in content]


def test_no_erased_id_stays_in_the_file(site):
    """Deleting many rows moves the others between pages, which leaves copies of them."""
    rng = random.Random(0)
    student_ids = [f"id-{n:05}" for n in range(1500)]
    rows = [f"{key},C {course},Fall 2020,A,\n" for key in student_ids for course in range(rng.randint(1, 40))]
    site.load(HEADER + "".join(rows))
    engine, erased = open_database(site.url), rng.sample(student_ids, 1000)
    with writing(engine) as connection:
        for student_id in erased:
            erasure.erase(connection, student_id)
    assert erasure.flush_erased(engine)
    assert traces(site, student_ids) == sorted(set(student_ids) - set(erased))


@pytest.mark.parametrize("finisher", ["retry", "command"])
def test_an_erasure_that_a_reader_holds_up_is_finished_later(site, finisher):
    site.load(HEADER + "leaver,C 1,Fall 2020,A,\nstayer,C 1,Fall 2020,A,\n")
    engine = open_database(site.url)
    with closing(sqlite3.connect(site.folder / "coursecast.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM attempts").fetchall()
        with writing(engine) as connection:
            erasure.erase(connection, "leaver")
        started = time.monotonic()
        assert (erasure.flush_erased(engine), erasure_pending(engine)) == (False, True)
        assert time.monotonic() - started < 2
        reader.rollback()
        assert erasure.flush_erased(engine) if finisher == "retry" else site.run("keys", "list")
        assert not erasure_pending(engine)
    assert traces(site, ["leaver", "stayer"]) == ["stayer"]


def test_a_search_finds_any_part_in_any_case_and_follows_every_change(any_site, engine):
    def search(part, after="", limit=9):
        with reading(engine) as connection:
            return students.page_of_students(connection, part, after, limit)

    any_site.load(HEADER + "".join(f"{key},MATH 101,Fall 2020,A,\n" for key in ("AB1", "ab2", "xAbab", "b%")))
    assert (search("aB"), search("aB", "AB1", 1), search("%"), search("1\na")) == (
        ["AB1", "ab2", "xAbab"],
        ["ab2"],
        ["b%"],
        [],
    )
    put(engine, "cab", "MATH 101")
    put(engine, "1/2_", "MATH 101")
    assert search("ab") == ["AB1", "ab2", "cab", "xAbab"]
    assert (search("/2_"), search("_"), search("%")) == (["1/2_"], ["1/2_"], ["b%"])
    any_site.load(HEADER + "cab,MATH 101,Fall 2020,A,\n")
    assert search("ca") == ["cab"]
    with writing(engine) as connection:
        erasure.erase(connection, "ab2")
    assert search("ab") == ["AB1", "cab", "xAbab"]


@pytest.mark.parametrize(
    ("coming", "latest", "running"), [(0, 0, False), (2023090, 2022090, False), (2024090, 2022090, True)]
)
def test_recent_rows_give_the_same_standing_as_whole_records(any_site, engine, coming, latest, running):
    rng, present = random.Random(0), Present(coming, latest, running, latest)
    rows = [
        f"s{student},ART {year},Fall {year},{rng.choice(['A', 'W', 'TR', 'IP'])},{rng.choice(['Art', 'Law'])}\n"
        for student in range(60)
        for year in rng.sample(range(2019, 2025), rng.randint(1, 4))
    ]
    any_site.load(HEADER + "".join(rows), "--yes")
    put(engine, "rowless")
    with reading(engine) as connection:
        everyone = all_students(connection)
        whole, recent = read_records(connection, everyone), read_recent_records(connection, everyone, present)
    seen = [[(standing_of(own, present), own.declared_majors) for own in found.values()] for found in (whole, recent)]
    assert seen[0] == seen[1]
    assert (whole == recent) == (not coming)


def erasure_pending(engine):
    with reading(engine) as connection:
        waiting = connection.exec_driver_sql("SELECT awaiting_vacuum + awaiting_checkpoint FROM institution")
        return bool(waiting.scalar())

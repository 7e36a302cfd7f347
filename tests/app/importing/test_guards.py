"""A nightly sync, on both databases: ordinary changes pass, and a bad export changes nothing."""

import pytest

from app.db import erasure, students
from app.db.campus import read_campus
from app.db.connection import open_database, writing
from tests.support import CommandError

PAST = [f"{season} {year}" for year in range(2012, 2025) for season in ("Spring", "Fall")]
LATEST, RUNNING, COMING = PAST[-1], "Spring 2025", "Fall 2025"
STUDENTS = [f"{n:04}" for n in range(1, 21)]
RECORDS = {(student, course, term): "B" for term in PAST for student in STUDENTS for course in ("A 1", "A 2")}
RECORDS |= {(student, course, RUNNING): "" for student in STUDENTS for course in ("A 1", "A 2")}
RECORDS |= {(student, "A 3", COMING): "" for student in STUDENTS[:12]}


def export(records):
    return "student,course,term,grade\n" + "".join(f"{','.join(key)},{grade}\n" for key, grade in records.items())


def within(term):
    return [key for key in RECORDS if key[2] == term]


def without(keys):
    return {key: grade for key, grade in RECORDS.items() if key not in keys}


def change(site, action):
    engine = open_database(site.url)
    with writing(engine) as connection:
        action(connection)
    engine.dispose()


@pytest.fixture
def synced(any_site):
    any_site.load(export(RECORDS))
    return any_site


BAD = {
    "no grades": (dict.fromkeys(RECORDS, ""), [], "40 of 40 results in Spring 2012 would be in progress"),
    "one term blank": (dict.fromkeys(within(LATEST), ""), [], "results in Fall 2024 would be in progress"),
    "one student blank": ({key: "" for key in RECORDS if key[0] == "0001"}, [], "52 results would be in progress"),
    "other column": (dict.fromkeys(within(LATEST), "C"), [], "40 of 40 results in Fall 2024 would change"),
    "cut short": (without(within(LATEST)[4:]), ["--snapshot"], "36 of 40 results in Fall 2024 would be removed"),
    "cut in the running term": (without(within(RUNNING)[4:]), ["--snapshot"], "36 of 40 rows in Spring 2025"),
    "lost zeros": ({(s.lstrip("0"), *rest): g for (s, *rest), g in RECORDS.items()}, [], "'1' does from '0001'"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_export_changes_nothing_until_it_is_confirmed(synced, name):
    records, options, cause = BAD[name]
    before = synced.rows()
    with pytest.raises(CommandError, match=f"{cause}.*--yes"):
        synced.load(export(records), *options)
    assert synced.rows() == before
    synced.load(export(records), *options, "--yes")
    assert synced.rows() != before


def test_adds_drops_and_changes_of_grade_pass_unattended(synced):
    records = without(within(COMING) + within(RUNNING)[:6] + within(LATEST)[:1])
    records |= {(student, "A 4", COMING): "" for student in STUDENTS[10:]} | dict.fromkeys(within(LATEST)[1:9], "A")
    assert "10 added, 8 changed" in synced.load(export(records), "--snapshot")
    assert len(synced.rows()) == len(records)


@pytest.mark.parametrize("dropped", [1, 2, 3])
def test_a_dropped_course_goes_when_its_term_closes(synced, dropped):
    graded = dict.fromkeys(within(RUNNING)[dropped:], "B") | {within(RUNNING)[-1]: "I"}
    assert f"{dropped} removed" in synced.load(export(graded))
    assert synced.query("SELECT grade FROM attempts WHERE term_order = 2025020 AND status = 'in_progress'") == [("I",)]
    assert synced.query("SELECT count(*) FROM attempts WHERE term_order = 2025090") == [(12,)]


def test_a_term_that_never_got_most_grades_closes_with_the_next(synced):
    synced.load(export(dict.fromkeys(within(RUNNING)[10:], "B")))
    assert "10 removed" in synced.load(export(dict.fromkeys(within(COMING), "B")))


def test_grades_that_arrive_bit_by_bit_remove_nothing(synced):
    for start in (0, 8, 16, 24):
        assert "removed" not in synced.load(export(dict.fromkeys(within(RUNNING)[start : start + 8], "B")))


@pytest.mark.parametrize("late", [range(20), range(10), range(1)], ids=["course", "section", "tutorial"])
@pytest.mark.parametrize("with_next_term", [False, True])
def test_a_course_that_reports_late_keeps_its_students_until_the_next_term_is_graded(synced, late, with_next_term):
    course = "A 2" if len(late) > 1 else "A 9"
    awaited = {(STUDENTS[place], course, RUNNING): "" for place in late}
    synced.load(export(awaited))
    early = {key: "B" for key in within(RUNNING)[1:] if key not in awaited} | {("0020", "A 8", RUNNING): "B"}
    early |= {("0020", "A 8", "Summer 2025"): "B"} if with_next_term else {}
    synced.load(export(early | dict.fromkeys(within(COMING) * with_next_term, "")))
    blanks = "SELECT student_id, course_id, term FROM attempts WHERE term_order = 2025020 AND grade IS NULL"
    assert set(synced.query(blanks)) >= set(awaited)
    synced.load(export(dict.fromkeys(within(COMING), "B")), "--yes")
    assert synced.query(blanks) == []


def test_a_new_student_who_dropped_everything_is_not_kept(synced):
    synced.load(export({("0099", "A 1", RUNNING): ""}))
    synced.load(export(dict.fromkeys(within(RUNNING), "B")))
    assert synced.query("SELECT max(student_id) FROM students") == [("0020",)]


@pytest.mark.parametrize(("term", "lags"), [(LATEST, True), (RUNNING, False)])
def test_degrees_that_end_before_the_latest_term_are_noticed(synced, term, lags):
    synced.run("import", "--completions", synced.write("degrees.csv", f"student_id,term\n0001,{term}\n"))
    found = []
    change(synced, lambda connection: found.append(read_campus(connection).degrees_lag))
    assert found == [lags]


@pytest.mark.parametrize(("posted", "lags"), [(1, True), (17, False)])
def test_a_terms_degrees_lag_until_about_as_many_are_posted_as_a_year_before(site, posted, lags):
    terms = ["Fall 2023"] * 20 + ["Fall 2024"] * 20
    rows = "".join(f"{number},A 1,{term},B\n" for number, term in enumerate(terms))
    degrees = "".join(f"{number},{term}\n" for number, term in enumerate(terms[: 20 + posted]))
    site.load("student,course,term,grade\n" + rows, "--completions", site.write("own.csv", "student,term\n" + degrees))
    found = []
    change(site, lambda connection: found.append(read_campus(connection).degrees_lag))
    assert found == [lags]


def test_an_erased_student_stays_out_without_their_zeros(synced):
    change(synced, lambda connection: erasure.erase(connection, "0007"))
    assert "1 erased students" in synced.load(export({("7", "A 1", LATEST): "B", ("77", "A 1", LATEST): "B"}), "--yes")
    assert synced.query("SELECT * FROM students WHERE student_id IN ('7', '77')") == [("77",)]


def test_a_snapshot_keeps_a_student_whom_a_request_added_until_an_import_lists_them(synced):
    row = {"course_id": "A 1", "term_order": 2024090, "attempt": 1, "term": LATEST, "grade": "A", "status": "passed"}
    change(synced, lambda connection: students.replace_transcript(connection, "guest", [row]))
    synced.load(export(RECORDS), "--snapshot")
    assert synced.rows("student_id")[-1] == synced.query("SELECT max(student_id) FROM students")[0] == ("guest",)
    synced.load(export(RECORDS | {("guest", "B 9", COMING): ""}), "--snapshot")
    synced.load(export(RECORDS), "--snapshot")
    assert synced.query("SELECT max(student_id) FROM students") == [("0020",)]
    assert synced.query("SELECT max(course_id) FROM courses") == [("A 3",)]


def test_part_of_a_pass_fail_log_cannot_overwrite_a_first_attempt(any_site):
    header = "student,course,term,grade\n"
    any_site.load(header + "1,Q1,Fall 2020,NP\n1,Q2,Fall 2020,P\n")
    with pytest.raises(CommandError, match="whole log"):
        any_site.load(header + "1,Q1,Fall 2020,P\n")
    any_site.load(header + "1,Q1,Fall 2020,NP\n1,Q2,Fall 2020,P\n1,Q1,Fall 2020,P\n")
    assert any_site.rows("grade") == [("NP",), ("P",), ("P",)]

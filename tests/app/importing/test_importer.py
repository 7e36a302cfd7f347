"""Change over time, on both databases."""

import os
import pty

import pytest

from tests.support import CommandError, read_rows

HEADER = "student_id,course_id,term,grade\n"
FIRST = HEADER + "1,A 1,Fall 2020,F\n1,A 1,Spring 2021,\n2,A 1,Fall 2020,B\n2,B 1,,TR\n"
GRADES = "student_id, course_id, grade"


def test_importing_twice_changes_nothing(any_site):
    assert "4 added, 0 changed, 0 unchanged" in any_site.load(FIRST)
    before = any_site.rows("*"), any_site.query("SELECT revision FROM institution")
    assert "0 added, 0 changed, 4 unchanged" in any_site.load(FIRST)
    assert (any_site.rows("*"), any_site.query("SELECT revision FROM institution")) == before


def test_a_later_import_updates_and_keeps_retakes(any_site):
    any_site.load(FIRST)
    assert "1 added, 1 changed" in any_site.load(HEADER + "1,A 1,2021SP,C\n3,A 1,Fall 2021,A\n")
    assert any_site.rows(GRADES) == [
        ("1", "A 1", "F"),
        ("1", "A 1", "C"),
        ("2", "B 1", "TR"),
        ("2", "A 1", "B"),
        ("3", "A 1", "A"),
    ]


def test_a_snapshot_removes_much_only_when_confirmed(any_site):
    any_site.load(FIRST)
    with pytest.raises(CommandError, match="--yes"):
        any_site.load(HEADER + "2,A 1,Fall 2020,B\n", "--snapshot")
    assert len(any_site.rows()) == 4
    assert "3 removed" in any_site.load(HEADER + "2,A 1,Fall 2020,B\n", "--snapshot", "--yes")
    assert any_site.query("SELECT * FROM students") == [("2",)]


def test_a_dry_run_shows_the_summary_and_writes_nothing(any_site):
    summary = any_site.load(FIRST, "--dry-run")
    assert "Students: 2\nCourses: 2\n" in summary
    assert "in this order: Fall 2020, Spring 2021" in summary
    assert any_site.rows() == any_site.query("SELECT * FROM courses") == []


def test_a_late_failure_undoes_the_whole_import(any_site):
    catalogue = any_site.write("catalogue.csv", "course_id,equivalent_to\nA 1,Z 9\n")
    with pytest.raises(CommandError, match="'Z 9' is no known course"):
        any_site.load(FIRST, "--catalogue", catalogue)
    assert any_site.rows() == []


def test_awkward_text_is_stored_as_it_is(any_site):
    any_site.load(HEADER + '"a,""b",\\N,Fall 2020,A\nNULL,x\'); --,Fall 2020,\n')
    assert any_site.rows(GRADES) == [("NULL", "x'); --", None), ('a,"b', "\\N", "A")]


@pytest.mark.parametrize(
    ("content", "options", "settings", "cause"),
    [
        (HEADER + "3,A 1,Fall 2020,87\n", ["--scale=0..100", "--pass-mark=50"], None, "One database holds one scale"),
        (HEADER + "3,A 1,Fall 2020,87\n", [], None, "scale is letters"),
        (HEADER + "3,A 1,202010,A\n", [], None, "cannot be put in order"),
        ("student,course,grade\n1,A 1,A\n", [], None, "no terms, unlike the stored rows"),
        (FIRST, [], "[grades]\nB = 3.5", "change the meaning of the stored grade 'B'"),
        (FIRST, [], "grade = 1", "the setting grade"),
    ],
)
def test_a_file_that_contradicts_the_stored_rules_is_refused(site, content, options, settings, cause):
    site.load(FIRST)
    with pytest.raises(CommandError, match=cause):
        site.load(content, *options, settings=settings)


def test_settings_are_remembered(site):
    settings = '[columns]\ngrade = "Nota"\n[grades]\nAB = 3.5\nX = "skip"\n[terms.seasons]\nLent = 1\n'
    site.load("student,course,term,Nota\n1,A 1,Lent 2020,AB\n1,A 2,Lent 2020,X\n", settings=settings)
    site.load(HEADER + "2,A 1,Lent 2021,ab\n")
    assert site.rows("term_order, points") == [(2020010, 3.5), (2021010, 3.5)]


def test_an_outcome_column_overrules_the_grade(site):
    content = "student,course,grade,outcome\n1,A,7,absent\n1,B,7,dropped\n1,C,7,ok\n"
    settings = 'scale = "0..10"\npass_mark = 5\n[outcomes]\nabsent = "failed"\ndropped = "withdrawn"\nok = "grade"'
    site.load(content, settings=settings)
    assert site.rows("points, status") == [(7, "failed"), (None, "withdrawn"), (7, "passed")]


@pytest.mark.parametrize(("policy", "grades"), [("keep", ["C", "A"]), ("first", ["C"]), ("last", ["A"])])
def test_conflicts_are_settled_only_as_asked(site, policy, grades):
    site.load(HEADER + "1,A 1,Fall 2020,C\n1,A 1,Fall 2020,A\n", "--duplicates", policy)
    assert [grade for (grade,) in site.rows("grade")] == grades


@pytest.mark.parametrize(("policy", "ids"), [("merge", ["P 1", "P 1", "P 1"]), ("keep", ["P 1", "P 1", "p1"])])
def test_similar_ids_are_merged_or_kept(site, policy, ids):
    site.load(HEADER + "1,P 1,Fall 2020,C\n2,P 1,Fall 2020,A\n3,p1,Fall 2020,A\n", "--similar-courses", policy)
    assert [course for (course,) in site.rows("course_id")] == ids


@pytest.mark.parametrize("new_students", [1, 5])
def test_a_renumbering_is_offered_ready_to_accept(site, new_students):
    runs = [("OLD 1", 2018, "Logic"), ("OLD 1", 2019, "Logic"), ("ART 1", 2020, "Art")]
    rows = "".join(f"{year}{n},{course},Fall {year},A,{title}\n" for course, year, title in runs for n in range(5))
    rows += "".join(f"2020{n},NEW 1,Fall 2020,A,LOGIC\n" for n in range(new_students))
    site.load("student,course,term,grade,title\n" + rows)
    offered = read_rows(site.folder / "renumberings.csv")
    assert [(row["course_id"], row["equivalent_to"]) for row in offered] == [("OLD 1", "NEW 1")]
    successors = "SELECT course_id, probable_successor FROM courses WHERE probable_successor IS NOT NULL"
    assert site.query(successors) == [("OLD 1", "NEW 1")]
    assert "renumbered" not in site.run("import", "--catalogue", "renumberings.csv")
    assert site.query(successors) == []
    assert site.query("SELECT title, equivalent_to FROM courses WHERE course_id = 'OLD 1'") == [("Logic", "NEW 1")]


def test_part_of_a_log_cannot_overwrite_first_attempts(any_site):
    any_site.load("student,course,grade\n1,Q1,NP\n")
    with pytest.raises(CommandError, match="new attempts or corrections"):
        any_site.load("student,course,grade\n1,Q1,P\n")
    assert "1 added, 0 changed" in any_site.load("student,course,grade\n1,Q1,NP\n1,Q1,P\n")


@pytest.mark.parametrize("fail", ["NP", "F"])
def test_a_log_with_terms_keeps_its_first_attempts_too(any_site, fail):
    any_site.load(HEADER + f"1,Q1,Fall 2020,{fail}\n2,Q1,Fall 2020,{fail}\n2,Q1,Fall 2020,P\n")
    with pytest.raises(CommandError, match="new attempts or corrections"):
        any_site.load(HEADER + "1,Q1,Fall 2020,P\n")


@pytest.mark.parametrize(
    ("header", "before", "after"),
    [(HEADER, "1,A 1,Fall 2020,NP", "1,A 1,Fall 2020,P"), ("student,course,grade\n", "1,A 1,F", "1,A 1,B")],
)
def test_a_transcript_with_no_repeats_can_be_corrected(site, header, before, after):
    site.load(header + before)
    assert "0 added, 1 changed" in site.load(header + after)


def test_a_snapshot_can_correct_the_scale(site):
    site.load(HEADER + "1,A 1,Fall 2020,55\n", "--scale=0..100", "--pass-mark=50")
    site.load(HEADER + "1,A 1,Fall 2020,55\n", "--pass-mark=60", "--snapshot")
    assert site.rows("status") == [("failed",)]


@pytest.mark.parametrize(
    ("meanwhile", "status", "rows"), [("2,A 1,Fall 2020,B\n", 0, 1), ("9,A 1,Fall 2020,B\n", 1, 5)]
)
def test_a_large_removal_is_confirmed_with_no_lock_held_and_cannot_grow(site, meanwhile, status, rows):
    site.load(FIRST)
    keyboard, terminal = pty.openpty()
    importer = site.start("import", site.write("few.csv", HEADER + "2,A 1,Fall 2020,B\n"), "--snapshot", stdin=terminal)
    asked = ""
    while "anyway?" not in asked:
        asked += importer.stderr.read(1) or pytest.fail(asked)
    assert len(site.rows()) == 4
    site.load(HEADER + meanwhile)
    os.write(keyboard, b"y\n")
    assert (importer.wait(), len(site.rows())) == (status, rows)


def test_one_institutions_file_matches_the_rows_of_a_shared_import(site):
    header, options = "student,course,term,grade,school\n", ["--column", "institution=school"]
    site.load(header + "1,A 1,Fall 2020,A,North\n2,A 1,Fall 2020,B,South\n", *options)
    assert "0 added" in site.load(header + "1,A 1,Fall 2020,A,North\n", *options)


def test_an_equivalence_must_point_to_the_code_in_use(site):
    catalogue = site.write("catalogue.csv", "course_id,equivalent_to,retired\nOLD 1,,yes\nZED 1,OLD 1,no\n")
    with pytest.raises(CommandError, match="on the old code's row"):
        site.run("import", "--catalogue", catalogue)
    site.write("catalogue.csv", "course_id,equivalent_to,retired\nOLD 1,ZED 1,yes\nZED 1,OLD 1,no\n")
    assert "2 are new" in site.run("import", "--catalogue", catalogue)


def test_a_title_follows_the_latest_term_but_not_over_a_catalogues(any_site):
    def title_after(term, title):
        any_site.load(f"student,course,term,grade,title\n1,A 1,{term},B,{title}\n")
        return any_site.query("SELECT title FROM courses")[0][0]

    assert title_after("Fall 2020", "First") == "First"
    assert title_after("Fall 2021", "Second") == title_after("Fall 2020", "First") == "Second"
    assert title_after("Fall 2021", "Corrected") == title_after("Spring 2022", "") == "Corrected"
    any_site.run("import", "--catalogue", any_site.write("catalogue.csv", "course_id,title\nA 1,Listed\n"))
    assert title_after("Fall 2022", "Third") == "Listed"


def test_a_fall_that_starts_a_week_earlier_is_the_same_season(any_site):
    any_site.load(HEADER + "1,A 1,2023-09-04,B\n1,A 2,2024-01-15,B\n")
    assert "Coming term: 2025-01-01" in any_site.load(HEADER + "1,A 3,2024-08-26,B\n")
    any_site.run("import", "--completions", any_site.write("degrees.csv", "student,graduation date\n1,2024-12-18\n"))
    assert any_site.rows("term_order") == [(2023090,), (2024010,), (2024090,)]
    assert any_site.query("SELECT term_order FROM completions") == [(2024090,)]


def test_a_resit_in_the_same_term_is_a_second_attempt(any_site):
    first, resit = "1,A 1,2024-05-20,F\n", "1,A 1,2024-06-25,C\n"
    any_site.load(HEADER + resit + first + "1,A 2,2024-12-10,B\n")
    any_site.load(HEADER + first + resit, settings="[terms]\nper_year = 2")
    assert any_site.rows("term_order, attempt, grade")[:2] == [(2024050, 1, "F"), (2024050, 2, "C")]
    with pytest.raises(CommandError, match="new attempts or corrections"):
        any_site.load(HEADER + resit)


@pytest.mark.parametrize(
    ("years", "students", "found"),
    [((2019, 2020), 1, 1), ((2010, 2020), 5, 1), (range(2015, 2020), 5, 0), (range(2015, 2020), 1, 0)],
    ids=["a small course", "after a long pause", "a heading", "a heading of small courses"],
)
def test_a_title_that_few_codes_share_in_turn_is_a_renumbering(site, years, students, found):
    rows = "".join(f"{year}{n},TOP {year},Fall {year},A,Logic\n" for year in years for n in range(students))
    site.load("student,course,term,grade,title\n" + rows)
    assert len(site.query("SELECT course_id FROM courses WHERE probable_successor IS NOT NULL")) == found


@pytest.mark.parametrize(
    ("years", "successors"),
    [([[2010], [2014], [2018]], [("L 0", "L 1"), ("L 1", "L 2")]), ([[2010], [2014, 2018], [2014, 2018]], [])],
    ids=["renumbered twice", "split in two"],
)
def test_each_code_of_a_chain_is_succeeded_by_the_next(site, years, successors):
    rows = [
        f"{year}{n},L {code},Fall {year},A,Logic\n" for code, own in enumerate(years) for year in own for n in "abcde"
    ]
    site.load("student,course,term,grade,title\n" + "".join(rows), "--yes")
    found = site.query("SELECT course_id, probable_successor FROM courses WHERE probable_successor IS NOT NULL")
    assert sorted(found) == successors

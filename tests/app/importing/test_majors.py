"""Declared majors and degrees, on both databases."""

import pytest

from tests.support import CommandError

HEADER = "student,course,term,grade,major\n"
TERMS = ["Fall 2020", "Spring 2021", "Fall 2021", "Spring 2022"]
FALL_20, SPRING_21, FALL_21, SPRING_22, FALL_22 = 2020090, 2021020, 2021090, 2022020, 2022090


def career(*majors, student="1"):
    return "".join(f"{student},A {n},{TERMS[n]},B,{major}\n" for n, major in enumerate(majors) if major is not None)


def stored(site, table="declarations"):
    return site.query(f"SELECT term_order, major FROM {table} ORDER BY student_id, term_order, major")


def revision(site):
    return site.query("SELECT revision FROM institution")[0][0]


def give(site, option, content, *options):
    return site.run("import", option, site.write("other.csv", content), *options)


def test_only_changes_are_stored_and_a_blank_says_nothing(any_site):
    any_site.load(HEADER + career("Art", "", "art; Law", "Undeclared"))
    assert stored(any_site) == [(FALL_20, "Art"), (FALL_21, "Art"), (FALL_21, "Law"), (SPRING_22, "")]


@pytest.mark.parametrize(
    ("later", "changes"),
    [
        (("Art", "Art", "Art", "Art"), [(FALL_20, "Art")]),
        (("Art", "Law", "Law"), [(FALL_20, "Art"), (SPRING_21, "Law")]),
        (("Art", "Art", "", "Law"), [(FALL_20, "Art"), (FALL_21, "Law")]),
        (("Music",), [(FALL_20, "Music"), (SPRING_21, "Art"), (FALL_21, "Law")]),
        ((None, None, None, "Undecided"), [(FALL_20, "Art"), (FALL_21, "Law"), (SPRING_22, "")]),
    ],
)
def test_a_later_import_corrects_the_terms_that_it_covers(any_site, later, changes):
    any_site.load(HEADER + career("Art", "Art", "Law", "Law"))
    any_site.load(HEADER + career(*later))
    assert stored(any_site) == changes


@pytest.mark.parametrize(
    ("majors", "changes"),
    [
        (("", "", ""), [(FALL_21, "Law")]),
        (("Art", "Art", "Art"), [(FALL_20, "Art"), (FALL_21, "Law")]),
        (("Art", "Art", "Music"), [(FALL_20, "Art"), (FALL_21, "Music"), (SPRING_22, "Law")]),
        (("Art", "Law", "Law"), [(FALL_20, "Art"), (SPRING_21, "Law")]),
    ],
)
def test_a_major_with_no_term_is_the_current_one_and_leaves_history_alone(any_site, majors, changes):
    current = any_site.write("majors.csv", "student,major\n1,Law\n9,Art\n")
    assert "1 have no transcript" in any_site.load(HEADER + career(*majors), "--majors", current)
    before = revision(any_site)
    any_site.load(HEADER + career(*majors), "--majors", current)
    assert (stored(any_site), revision(any_site)) == (changes, before)


@pytest.mark.parametrize(("column", "kept"), [("major", []), ("note", [(SPRING_21, "Law")])])
def test_a_snapshot_takes_a_major_away_with_its_term(any_site, column, kept):
    any_site.load(HEADER + career("Art", "Law"))
    give(any_site, "--majors", "student,term,major\n1,Fall 2022,Music\n")
    any_site.load(HEADER.replace("major", column) + career("Art"), "--snapshot", "--yes")
    assert stored(any_site) == [(FALL_20, "Art"), *kept, (FALL_22, "Music")]


def test_degrees_are_added_and_corrected(any_site):
    any_site.load(HEADER + career("Art") + career("Law", student="2"))
    summary = give(any_site, "--completions", "student_id,term,major\n1,Fall 2021,ART\n2,Fall 2021,\n9,Fall 2021,\n")
    assert "2 students have a degree; 2 are new or changed. 1 have no transcript" in summary
    assert stored(any_site, "completions") == [(FALL_21, "Art"), (FALL_21, "")]
    give(any_site, "--completions", "student_id,term\n1,Fall 2021\n1,Spring 2022\n")
    assert stored(any_site, "completions") == [(FALL_21, "Art"), (SPRING_22, ""), (FALL_21, "")]


def test_a_snapshot_removes_degrees_when_confirmed(any_site):
    any_site.load(HEADER + career("Art") + career("Law", student="2"))
    give(any_site, "--completions", "student_id,term\n1,Fall 2021\n2,Spring 2022\n")
    with pytest.raises(CommandError, match="removes 1 of 2 degrees"):
        give(any_site, "--completions", "student_id,term\n2,Spring 2022\n", "--snapshot")
    give(any_site, "--completions", "student_id,term\n2,Spring 2022\n", "--snapshot", "--yes")
    assert stored(any_site, "completions") == [(SPRING_22, "")]
    any_site.load(HEADER + career("Art"), "--snapshot", "--yes")
    assert (stored(any_site, "completions"), stored(any_site)) == ([], [(FALL_20, "Art")])


def test_degrees_that_name_majors_another_way_are_asked_about_once(any_site):
    def degrees(major, students):
        return "student_id,term,major\n" + "".join(f"{n},Fall 2021,{major}\n" for n in range(students))

    any_site.load(HEADER + "".join(career("ART", student=str(n)) for n in range(12)))
    with pytest.raises(CommandError, match="declared 'ART' has a degree in 'Fine Art'"):
        give(any_site, "--completions", degrees("Fine Art", 10))
    assert stored(any_site, "completions") == []
    give(any_site, "--completions", degrees("Fine Art", 10) + "10,Fall 2021,ART\n")
    give(any_site, "--completions", degrees("Fine Art", 11), "--yes")
    give(any_site, "--completions", degrees("Fine Art", 12))
    assert stored(any_site, "completions") == [(FALL_21, "Fine Art")] * 12


def test_midfields_degree_table(site):
    site.load("mcid,term_course,abbrev,number,institution,grade\nM1,19881,MATH,1215,J,B\n")
    give(site, "--completions", "mcid,term_degree,cip6,institution,degree\nM1,19913,141001,J,Electrical\n")
    assert stored(site, "completions") == [(1991003, "141001")]


@pytest.mark.parametrize(
    ("option", "content"),
    [
        ("--majors", "student,term,major\n1,Fall 2021,Law\n"),
        ("--completions", "student,term\n1,Fall 2021\n"),
        ("--", "student,course,term,grade\n1,A 0,Fall 2020,C\n"),
    ],
)
def test_the_revision_rises_only_when_something_changes(site, option, content):
    site.load(HEADER + career("Art"))
    first = revision(site)
    give(site, option, content)
    second = revision(site)
    give(site, option, content)
    assert first < second == revision(site)

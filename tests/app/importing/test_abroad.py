"""Exports from outside the US: other spellings of years, other seasons, resits and reversed scales."""

import pytest

from app.institution.terms import TermRules
from tests.support import CommandError

HEADER = "student,course,term,grade\n"
PERCENT = "--scale=0..100", "--pass-mark=40"


@pytest.mark.parametrize(
    "years", [["2028/9", "2029/0", "2030/1"], ["202829", "202930", "203031"], ["2005/6", "2006/7"]]
)
def test_terse_academic_years_are_one_term_a_year(years):
    rules = TermRules().settle(years)
    assert [rules.place(year) for year in years] == [int(year[:4]) * 1000 for year in years]


def test_semesters_of_terse_academic_years_keep_their_places():
    labels = ["2028/9 SEM1", "2028/9 SEM2", "2029/0 SEM1"]
    assert list(map(TermRules().settle(labels).place, labels)) == [2028001, 2028002, 2029001]


@pytest.mark.parametrize("labels", [["2020/1", "2020/2", "2021/1", "2021/2"], ["201920"], ["201920", "202020"]])
def test_a_year_and_a_term_are_not_taken_for_an_academic_year(labels):
    assert TermRules().settle(labels).style == "numbered"


def test_a_decade_spelled_out_among_terse_years_is_one_of_them():
    years = ["2018/9", "2019/20", "2020/1"]
    assert list(map(TermRules().settle(years).place, years)) == [2018000, 2019000, 2020000]


def test_a_stated_style_reads_terse_years_that_were_stored_as_numbered_terms(site):
    site.load(export := HEADER + "1,A 1,2026/7,A\n")
    site.load(export, "--snapshot", "--settings", site.write("own.toml", '[terms]\nstyle = "academic_years"\n'))
    assert site.query("SELECT term_order FROM attempts") == [(2026000,)]


def places(site, labels, seasons):
    export = HEADER + "".join(f"1,A {number},{label},A\n" for number, label in enumerate(labels))
    site.load(export, "--settings", site.write("own.toml", f"[terms.seasons]\n{seasons}"))
    return [place for (place,) in site.query("SELECT term_order FROM attempts ORDER BY course_id")]


def test_numbered_semesters_can_be_given_months_beside_a_summer(site):
    labels = ["Semester 1 2024", "Semester 2 2024", "Summer Semester 2024", "Semester 1 2025"]
    seasons = '"Semester 1" = 3\n"Semester 2" = 7\nSummer = 11'
    assert places(site, labels, seasons) == [2024030, 2024070, 2024110, 2025030]
    assert "Semester 2 2025" in site.run("term")


def test_a_season_named_with_a_filler_word_gets_its_month(site):
    seasons = '"Autumn Session" = 3\n"Spring Session" = 8'
    assert places(site, ["Autumn Session 2024", "Spring Session 2024"], seasons) == [2024030, 2024080]


def test_seasons_that_differ_only_in_a_filler_word_are_refused(site):
    with pytest.raises(CommandError, match="cannot be told apart"):
        places(site, ["Semester 2 2024", "Trimester 2 2024"], '"Semester 2" = 7\n"Trimester 2" = 5')


def test_sessions_beside_a_whole_fall_are_questioned_once_and_a_summers_never(site):
    site.load(HEADER + "1,A 1,Fall I 2024,B\n1,A 2,Summer II 2024,A\n1,A 3,Summer 2024,A\n")
    with pytest.raises(CommandError, match="Fall 1 2024 would be a term of its own, beside Fall 2024"):
        site.load(whole := HEADER + "1,A 4,Fall 2024,A\n")
    site.load(whole, "--yes")
    assert "Check" not in site.load(HEADER + "1,A 5,Fall II 2024,A\n")


def cohorts(first, second, years_later):
    """Each year's thirty students stay for two terms."""
    return HEADER + "".join(
        f"{year}{n},A 1,{first} {year},A\n{year}{n},A 2,{second} {year + years_later},B\n"
        f"{year}{n},A 3,{first} {year + 1},B\n"
        for year in range(2020, 2024)
        for n in range(30)
    )


def test_seasons_in_the_usual_order_are_not_questioned(site):
    assert "Check" not in site.load(cohorts("Fall", "Spring", 1))


def test_southern_seasons_are_questioned_until_they_have_months(site):
    export = cohorts("Autumn", "Spring", 0)
    with pytest.raises(CommandError, match="Does Fall come first in its year"):
        site.load(export)
    settings = site.write("settings.toml", "[terms.seasons]\nAutumn = 3\nSpring = 8\n")
    assert "Autumn 2020, Spring 2020, Autumn 2021" in site.load(export, "--settings", settings)


def test_seasons_that_were_confirmed_are_not_questioned_again(site):
    site.load(export := cohorts("Autumn", "Spring", 0), "--yes")
    assert "Check" not in site.load(export)


def resits(header, *sittings, students=12):
    rows = (f"{n},A 1,2024-25,{sitting}\n" for n in range(students) for sitting in sittings)
    return header + "".join(rows)


@pytest.mark.parametrize("options", [(), ("--duplicates", "keep")])
def test_numbered_attempts_are_stored_in_their_order(site, options):
    site.load(resits("student,course,term,grade,Attempt\n", "40,10", "30,2", "30,1"), *PERCENT, *options)
    stored = site.query("SELECT attempt, points FROM attempts WHERE student_id = '0' ORDER BY attempt")
    assert stored == [(1, 30), (2, 30), (3, 40)]


def test_the_last_attempt_goes_by_its_number(site):
    site.load(resits("student,course,term,grade,Versuch\n", "40,2", "30,1"), *PERCENT, "--duplicates", "last")
    assert site.query("SELECT DISTINCT points FROM attempts") == [(40,)]


def test_a_course_with_a_blank_attempt_keeps_the_files_order(site):
    site.load(resits("student,course,term,grade,Attempt\n", "30,", "55,2"), *PERCENT, "--duplicates", "last")
    assert site.query("SELECT DISTINCT points FROM attempts") == [(55,)]


def test_numbers_go_before_titles_and_a_copied_row_is_stored_once(site):
    header = "student,course,term,grade,Attempt,title\n"
    site.load(resits(header, "30,1,Statistics", "30,1,Statistics", "55,2,Resit Statistics", students=1), *PERCENT)
    assert site.query("SELECT points FROM attempts ORDER BY attempt") == [(30,), (55,)]


def test_a_few_fails_after_a_pass_are_no_sign_of_a_reversed_file(site):
    site.load(resits(HEADER, "40", "30", students=9), *PERCENT, "--duplicates", "keep")
    assert site.query("SELECT DISTINCT points FROM attempts WHERE attempt = 2") == [(30,)]


def test_attempts_listed_newest_first_with_no_number_are_refused(site):
    with pytest.raises(CommandError, match="newest first: 12 fails follow a pass"):
        site.load(resits(HEADER, "40", "30"), *PERCENT, "--duplicates", "keep")
    site.load(resits(HEADER, "30", "40"), *PERCENT, "--duplicates", "keep")
    assert site.query("SELECT count(*) FROM attempts") == [(24,)]


def test_a_scale_given_the_wrong_way_round_is_questioned(site):
    export = HEADER + "".join(f"{n},A 1,WS 2024/25,{[1, 2, 2.3, 3, 3.7, 5][n % 6]}\n" for n in range(60))
    with pytest.raises(CommandError, match=r"50 of 60 grades fail .* is it 5\.\.1"):
        site.load(export, "--scale=1..5", "--pass-mark=4")
    assert "Check" not in site.load(export, "--scale=5..1", "--pass-mark=4")

from contextlib import nullcontext

import pytest

from tests.support import CommandError

HEADER = "student,course,term,grade\n"


def rows(term, grade, count=20):
    return "".join(f"{n},A 1,{term},{grade}\n" for n in range(count))


LIVE = HEADER + rows("Fall 2024", "B") + rows("Spring 2025", "B") + rows("Fall 2025", "") + rows("Spring 2026", "", 8)


def test_the_summary_shows_the_coming_term(site):
    assert "Coming term: Spring 2026 (from the records); Fall 2025 is running" in site.load(LIVE)


def test_a_term_that_is_set_survives_imports(any_site):
    any_site.load(LIVE)
    assert "Fall 2026 (as set)" in any_site.run("term", "2026FA")
    assert "Fall 2026 (as set)" in any_site.load(LIVE + "1,B 1,Fall 2025,\n")
    assert "Fall 2026 (as set)" in any_site.run("term")
    assert "Spring 2026 (from the records)" in any_site.run("term", "--auto")


@pytest.mark.parametrize(
    ("term", "cause"),
    [("Spring 2025", "is past"), ("Fall 2052", "years ahead"), ("Winter 2026", "season"), ("soon", "not a term")],
)
def test_a_term_that_cannot_be_the_coming_one_is_refused(site, term, cause):
    site.load(LIVE)
    with pytest.raises(CommandError, match=cause):
        site.run("term", term)


@pytest.mark.parametrize("stored", [False, True])
def test_a_stray_term_is_questioned_once_and_moves_nothing(site, stored):
    if stored:
        site.load(LIVE)
    export = (HEADER if stored else LIVE) + rows("Fall 2052", "A", 5)
    with pytest.raises(CommandError, match=r"5 rows are in Fall 2052.*--yes"):
        site.load(export)
    assert "Coming term: Spring 2026" in site.load(export, "--yes")
    assert "0 added" in site.load(export)


@pytest.mark.parametrize("option", ["--majors", "--completions"])
def test_a_major_or_degree_dated_years_ahead_is_questioned_once(any_site, option):
    any_site.load(LIVE)
    mistyped = any_site.write("own.csv", "student,term,major\n1,Fall 2062,Art\n")
    with pytest.raises(CommandError, match=r"1 majors or degrees are dated after Spring 20.*--yes"):
        any_site.run("import", option, mistyped)
    any_site.run("import", option, mistyped, "--yes")
    any_site.load(LIVE, option, mistyped, "--snapshot")
    any_site.load(LIVE, option, any_site.write("own.csv", "student,term,major\n1,Fall 2025,Art\n"), "--snapshot")
    assert any_site.query("SELECT term_order FROM declarations UNION SELECT term_order FROM completions") == [
        (2025090,)
    ]


@pytest.mark.parametrize("ungraded", [0, 40])
def test_a_term_on_another_scale_is_questioned_once_but_early_fails_are_not(site, ungraded):
    export = HEADER + "".join(f"{n},A 1,Fall 2024,{60 + n}\n{n},A 2,Spring 2025,{5 + n % 5}\n" for n in range(30))
    export += "".join(f"{n},A 3,Spring 2025,\n" for n in range(ungraded))
    scale = "--scale=0..100", "--pass-mark=50"
    if not ungraded:
        with pytest.raises(CommandError, match="None of 30 grades in Spring 2025"):
            site.load(export, *scale)
        site.load(export, *scale, "--yes")
    assert "Imported" in site.load(export, *scale)


def test_an_award_after_which_most_study_on_is_questioned_once(any_site):
    any_site.load(LIVE)

    def awards(count):
        return any_site.write(
            "awards.csv", "student,term,major\n" + "".join(f"{n},Fall 2024,Basics\n" for n in range(count))
        )

    with pytest.raises(CommandError, match="completed 'Basics' studied on"):
        any_site.run("import", "--completions", awards(12))
    any_site.run("import", "--completions", awards(12), "--yes")
    assert "Imported" in any_site.run("import", "--completions", awards(13))


@pytest.mark.parametrize("grade", ["", "TR"])
def test_an_award_is_questioned_once_its_holders_are_seen_to_study_on(site, grade):
    awards = site.write("awards.csv", "student,term\n" + "".join(f"{n},Fall 2024\n" for n in range(12)))
    site.load(HEADER + rows("Fall 2024", "B"), "--completions", awards)
    with pytest.raises(CommandError, match="studied on") if grade != "TR" else nullcontext():
        assert "Imported" in site.load(HEADER + rows("Spring 2025", grade), "--completions", awards)


def test_a_file_of_a_terms_first_fails_is_not_questioned(site):
    site.load(HEADER + rows("Fall 2024", "8", 100) + rows("Spring 2025", "", 100), "--scale=0..10", "--pass-mark=5")
    assert "25 changed" in site.load(HEADER + "".join(f"{n},A 1,Spring 2025,{n % 5}\n" for n in range(25)))

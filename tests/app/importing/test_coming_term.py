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

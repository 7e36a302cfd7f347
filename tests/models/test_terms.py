import pytest

from models.data.terms import Present, TermSize, has_started

SPRING, SUMMER, FALL = 20, 60, 90
GRADED = {year * 1000 + season: TermSize(1000, 990) for year in (2023, 2024, 2025) for season in (SPRING, FALL)}
GRADED |= {2024060: TermSize(200, 200), 2025060: TermSize(250, 250)}


@pytest.mark.parametrize(
    ("later", "coming", "latest", "running", "last_full"),
    [
        ({}, 2026020, 2025090, False, 2025090),
        ({2026020: (1, 0)}, 2026020, 2025090, False, 2025090),
        ({2026020: (500, 0)}, 2026020, 2025090, False, 2025090),
        ({2026020: (950, 20)}, 2026090, 2026020, True, 2026020),
        ({2026020: (950, 20), 2026060: (100, 0), 2026090: (500, 0)}, 2026090, 2026020, True, 2026020),
        ({2026020: (950, 20), 2026090: (990, 0)}, 2026090, 2026020, True, 2026020),
        ({2025090: (1000, 550), 2026020: (950, 0), 2026060: (100, 0)}, 2026020, 2025090, False, 2025090),
        ({2025090: (1000, 550), 2026020: (950, 20)}, 2026090, 2026020, True, 2026020),
        ({2026020: (750, 0), 2026090: (300, 0)}, 2026090, 2026020, True, 2026020),
        ({2026020: (330, 330)}, 2026090, 2026020, False, 2025090),
        ({2052090: (25, 25)}, 2026020, 2025090, False, 2025090),
        ({2027090: (25, 25)}, 2026020, 2025090, False, 2025090),
    ],
    ids=[
        "over",
        "one early",
        "half registered",
        "running",
        "registration week",
        "both full",
        "grades coming in",
        "grades late",
        "a smaller term running",
        "half loaded",
        "mistyped",
        "mistyped nearby",
    ],
)
def test_the_coming_term(later, coming, latest, running, last_full):
    present = Present.of(GRADED | {term: TermSize(*size) for term, size in later.items()})
    assert (present.coming, present.latest, present.running, present.last_full) == (coming, latest, running, last_full)
    assert present.main_seasons == (SPRING, FALL)


@pytest.mark.parametrize(
    ("later", "started"),
    [({2026060: (100, 0)}, False), ({2026090: (5, 0)}, False), ({2026090: (50, 0)}, True), ({2026060: (99, 50)}, True)],
    ids=["summer registrations", "a few for fall", "many for fall", "summer grades"],
)
def test_what_shows_that_a_fully_registered_term_has_started(later, started):
    sizes = GRADED | {term: TermSize(*size) for term, size in ({2026020: (950, 0)} | later).items()}
    assert has_started(2026020, sizes, (SPRING, FALL)) == started


def test_the_operators_choice_holds_until_that_term_has_its_grades():
    assert Present.of(GRADED | {2026020: TermSize(950, 0)}, coming=2026020).coming == 2026020
    assert Present.of(GRADED | {2026020: TermSize(950, 950)}, coming=2026020).coming == 2026090


def test_a_term_that_was_once_moved_to_another_season_does_not_make_that_a_main_one():
    sizes = {year * 1000 + number: TermSize(600, 600) for year in range(2016, 2022) for number in (1, 2)}
    sizes[2020006] = sizes.pop(2020001)
    assert Present.of(sizes).coming == 2022001


def test_registrations_after_a_first_term_show_the_next_season():
    assert Present.of({2025090: TermSize(1000, 1000), 2026020: TermSize(300, 0)}).coming == 2026020


@pytest.mark.parametrize("later", [{}, {2026020: TermSize(1200, 0)}])
def test_a_merger_takes_no_season_out_of_the_calendar(later):
    present = Present.of(GRADED | {2025090: TermSize(3500, 3500)} | later)
    assert (present.coming, present.main_seasons) == (2026020, (SPRING, FALL))


@pytest.mark.parametrize(("later", "coming"), [({}, 2026020), ({2026010: TermSize(20, 0)}, 2026010)])
def test_a_quarter_that_was_passed_over_is_not_expected_again_unless_it_has_rows(later, coming):
    winters = dict.fromkeys([2023010, 2024010], TermSize(1000, 1000))
    assert Present.of(GRADED | winters | later).coming == coming


def test_one_missing_semester_does_not_leave_a_single_season():
    assert Present.of({term: size for term, size in GRADED.items() if term != 2025020}).coming == 2026020

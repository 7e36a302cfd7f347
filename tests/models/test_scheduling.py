"""How a path is laid out, from a programme that is written by hand."""

from dataclasses import replace

import numpy as np
import pytest

from models.data.calendar import Calendar
from models.data.records import YEAR
from models.estimators.course_pairs import MOST_SEQUELS, NO_COURSE, sequels
from models.estimators.scheduling import Programme, Rules, Start
from tests.models.planted import COMING, NOW, PRESENT, dataset_of, planted_records, row

# Two courses that all graduates took, two that most did, two options, and a rare one.
SHARES = np.array([1, 1, 0.6, 0.6, 0.3, 0.3, 0])
PROGRAMME = Programme(
    calendar=Calendar.build(PRESENT, np.array([NOW - YEAR, NOW, COMING])),
    credits=np.ones(7),
    repeatable=np.arange(7) == 5,
    share=SHARES,
    position=np.linspace(0, 1, 7),
    alternative=np.full(7, NO_COURSE),
    sequels=np.full((7, MOST_SEQUELS), NO_COURSE),
    runs=np.ones((2, 7), bool),
    total=4,
    free=0,
    load=2,
)


def terms(held, registered=(), owed=(), **changes):
    held, owed = (np.isin(np.arange(7), own) for own in (held, owed))
    programme = replace(PROGRAMME, **changes)
    path = programme.path(Start(held, held * programme.credits, owed, list(registered)), COMING, Rules())
    assert path.unplaced == []
    return [(sorted(courses), free) for _, courses, free in path.terms]


@pytest.mark.parametrize("registered", [[4, 5], [5, 6]])
def test_registered_options_take_the_place_of_commoner_ones(registered):
    assert terms([0, 1], registered) == [(registered, 0)]


def test_with_enough_credits_only_what_nearly_all_took_or_a_failed_core_course_is_left():
    assert terms([0, 1, 4, 5]) == []
    assert terms([0, 2, 4, 5]) == [([1], 0)]
    assert terms([0, 1, 4, 5], owed=[2]) == [([2], 0)]


def test_a_last_term_takes_an_elective_for_an_option_that_does_not_run_then():
    runs = np.ones((2, 7), bool)
    runs[1, 3] = False
    assert terms([0, 1], runs=runs) == [([2], 1)]


def test_a_course_is_left_out_after_its_sequel_and_comes_a_term_before_it():
    table = PROGRAMME.sequels.copy()
    table[2, 0] = 1
    assert terms([0, 1], sequels=table) == [([3, 4], 0)]
    position = np.array([1, 0.5, 0, 1, 1, 1, 1])
    assert terms([], sequels=table, position=position)[0] == ([0, 2], 0)
    assert terms([], position=position)[0] == ([1, 2], 0)


def test_sequels_are_the_departments_courses_that_nearly_all_took_later():
    records = planted_records()
    for number, record in enumerate(records.values()):
        first = record.attempts[0].term
        record.attempts += [row("MATH 100", term=first), row("MATH 200", term=min(first + YEAR, NOW))]
        record.attempts += [row("MATH 150", term=first + YEAR * (number % 2))]
        record.attempts.sort(key=lambda own: own.term)
    data = dataset_of(records)
    found = sequels(data.rows, data.vocabulary.department_index)[data.vocabulary.index["MATH 100"]]
    assert [data.vocabulary.course_ids[own] for own in found if own != NO_COURSE] == ["MATH 200"]


def test_a_registration_earns_its_credits_again_only_if_the_course_is_repeatable():
    assert terms([0, 5], [5]) == [([1, 5], 0)]
    assert terms([0, 4], [4]) == [([1, 4], 0), ([2], 0)]


def test_a_required_course_holds_its_sequel_back_unless_the_student_has_gone_on_without_it():
    table = PROGRAMME.sequels.copy()
    table[0, :2] = 1, 5
    assert terms([], sequels=table)[0] == ([0, 2], 0)
    assert terms([5], sequels=table)[0] == ([0, 1], 0)


def test_a_remedial_course_is_only_for_those_on_their_way_to_it_and_goes_before_its_sequel():
    table, credits = PROGRAMME.sequels.copy(), np.array([1, 1, 1, 1, 0, 0, 1.0])
    table[4, 0], table[5, 0] = 5, 0
    placed_out, placed_in = (terms(held, sequels=table, credits=credits) for held in ([], [4]))
    assert placed_out == [([0, 1], 0), ([2, 3], 0)]
    assert placed_in == [([1, 2, 5], 0), ([0, 3], 0)]

"""Courses that students take again after passing: for more credit, or because their grade was too low to go on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.data.records import FEWEST_GRADED, Course
from models.data.transcripts import IN_PROGRESS, PASSED, Transcripts
from models.data.vocabulary import GRADE_STEPS, grade_step

# A course, or a grade in it, is repeated if this share of those who passed took it again. A few do so anywhere.
REPEATING_SHARE = 0.2


class Repeats(NamedTuple):
    # As in the vocabulary.
    repeatable: list[str]
    retaken_below: dict[str, int]


def find_repeats(rows: Transcripts, course_ids: list[str], catalogue: Mapping[str, Course]) -> Repeats:
    courses, again = len(course_ids), _taken_again(rows)
    repeaters = rows.where(again).students_by_course(courses)
    passers = rows.where(rows.status == PASSED).students_by_course(courses)
    is_repeated = repeaters >= np.maximum(FEWEST_GRADED, REPEATING_SHARE * passers)

    # Courses x grade steps.
    graded = (rows.status == PASSED) & np.isfinite(rows.grade)
    cell = rows.course[graded] * (GRADE_STEPS + 1) + grade_step(rows.grade[graded]).astype(np.int64)
    passes, retaken = (
        np.bincount(cell, weights, courses * (GRADE_STEPS + 1)).reshape(courses, -1)
        for weights in (None, again[graded])
    )
    in_better_half = 2 * passes.cumsum(1) > passes.sum(1, keepdims=True)
    only_when_low = (retaken * in_better_half).sum(1) < REPEATING_SHARE / 2 * (passes * in_better_half).sum(1)
    # The sum rises over the grades that are repeated, and falls from there on.
    surplus = (retaken - REPEATING_SHARE * passes).cumsum(1)
    highest = surplus.argmax(1)
    low_repeaters = retaken.cumsum(1)[np.arange(courses), highest]
    has_bar = only_when_low & (surplus.max(1) > 0) & (low_repeaters >= FEWEST_GRADED)

    seen = zip(course_ids, is_repeated & ~has_bar, strict=True)
    repeatable = [key for key, own in seen if catalogue.get(key, Course(key)).can_repeat(own)]
    return Repeats(repeatable, {course_ids[index]: int(highest[index]) + 1 for index in np.flatnonzero(has_bar)})


def _taken_again(rows: Transcripts) -> Array:
    """True where a row needed no retake, and its course comes again in a later term."""
    pair = (rows.student << 32) + rows.course
    order = pair.argsort(kind="stable")
    earlier, later = order[:-1], order[1:]
    again = np.zeros(len(rows), bool)
    again[earlier] = (pair[earlier] == pair[later]) & (rows.term[earlier] < rows.term[later])
    # The first half of a year-long course often stays in progress for good.
    return np.asarray(again & np.isin(rows.status, [PASSED, IN_PROGRESS]))

"""What an export has left out. No backtest can show it, since the test rows lack the same."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from models.arrays import Array
from models.data.records import NO_TERM, SMALLEST_GROUP, YEAR
from models.data.terms import BEGUN_SHARE
from models.data.transcripts import FAILED, FIRST, Transcripts

# Records were cut by date if their first term has this many times the newcomers of the year after it.
# Beyond the upper bound they hold one cohort, and no others.
CUT_NEWCOMERS = (2, 10)
# In records shorter than a degree, a few graduates still look whole, such as those who were away in the first term.
WHOLE_GRADUATES_SHARE = 0.1
# Those who left with this share of graduates' median credits should have a degree.
DEGREE_CREDITS_SHARE = 0.95
# A major's degrees are missing if this share of such students have none.
UNRECORDED_SHARE = 0.95
# So small a share of all such students is no gap in the export.
ODD_SHARE = 0.1
# Of so many fails that are a year old, at least this share is tried again. About half is usual.
FEWEST_OLD_FAILS, FEWEST_RETAKEN = 50, 0.05


class DegreeGaps(NamedTuple):
    # For each student, whether they seem to have graduated before the degrees on record begin.
    early: Array
    # The majors whose degrees are missing; "" stands for students with none.
    majors: list[str]
    # For each student, whether a degree of theirs would be on record.
    covered: Array

    @classmethod
    def find(cls, last_term: Array, credits: Array, degree_term: Array, majors: Sequence[Sequence[str]]) -> Self:
        """Each argument has an entry for every student."""
        graduated = degree_term != NO_TERM
        if not graduated.any():
            return cls(np.zeros(len(graduated), bool), [], np.ones(len(graduated), bool))
        due = credits >= DEGREE_CREDITS_SHARE * np.median(credits[graduated])
        due &= last_term <= degree_term.max()
        early = due & ~graduated & (last_term < degree_term[graduated].min())
        names, major = np.unique([own[0] if own else "" for own in majors], return_inverse=True)
        students, without = (np.bincount(major, due & ~early & own) for own in (True, ~graduated))
        lacking = (students > 0) & (without >= UNRECORDED_SHARE * students)
        notable = max(SMALLEST_GROUP, ODD_SHARE * due.sum())
        lacking &= students[lacking].sum() >= notable
        return cls(early & (early.sum() >= SMALLEST_GROUP), names[lacking].tolist(), ~lacking[major])


def truncated_at(rows: Transcripts) -> int:
    """The first term, if those enrolled in it were mostly not new. Otherwise NO_TERM."""
    terms, sizes = np.unique(rows.term[rows.term != NO_TERM], return_counts=True)
    if not len(terms):
        return NO_TERM
    first = int(terms[sizes >= BEGUN_SHARE * np.median(sizes)][0])
    began = rows.first_term[rows.first_term != NO_TERM]
    at_first, newcomers = np.sum(began <= first), np.sum((began > first) & (began <= first + YEAR))
    is_cut = newcomers >= SMALLEST_GROUP and CUT_NEWCOMERS[0] <= at_first / newcomers <= CUT_NEWCOMERS[1]
    return first if is_cut else NO_TERM


def whole_careers(rows: Transcripts, truncated: int, graduated: Array) -> Array:
    """For each student, whether the way to a degree can be learned from their record."""
    is_whole = (rows.first_term > truncated) | (truncated == NO_TERM)
    return np.asarray(is_whole & (np.sum(graduated & is_whole) >= WHOLE_GRADUATES_SHARE * graduated.sum()))


def lacks_earlier_attempts(rows: Transcripts) -> bool:
    """Where a retake replaces a fail, the fails that are left belong mostly to students who went on to leave."""
    old_fails = (rows.status == FAILED) & (rows.term + YEAR <= rows.term.max(initial=NO_TERM))
    # Records with a row for each term have no courses to take again.
    has_courses = len(rows) > rows.terms_enrolled.sum()
    retaken = rows.has_course(rows.student[old_fails], rows.course[old_fails], among=rows.attempt != FIRST)
    return bool(has_courses and len(retaken) >= FEWEST_OLD_FAILS and retaken.mean() < FEWEST_RETAKEN)

"""What an export has left out. No backtest can show it, since the test rows lack the same."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from models.arrays import Array
from models.data.records import NO_TERM, SMALLEST_GROUP, YEAR
from models.data.terms import BEGUN_SHARE, POSTED_SHARE
from models.data.transcripts import FAILED, FIRST, Transcripts

# Even the most selective colleges lose a larger share of their students without a degree.
FEWEST_LEAVERS, FEWEST_LEAVING_SHARE = 5, 0.01
# An export of current students can hold those who have been away for up to so long.
LONGEST_LEAVE_YEARS = 2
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
# One group's rate differs from another's by more than chance at this ratio.
CLEARLY_MORE = 2
# A count can fall short of the year before's by so many Poisson deviations by chance.
CHANCE_DEVIATIONS = 3
# Of so many fails that are a year old, at least this share is tried again. About half is usual.
FEWEST_OLD_FAILS, FEWEST_RETAKEN = 50, 0.05


def degrees_posted_until(counts: Mapping[int, int]) -> int:
    """The last term whose degrees are all there, from the number in each. A registrar posts them over weeks."""
    newest = max(counts, default=NO_TERM)
    sizeable = [term for term in counts if term > newest - YEAR and counts.get(term - YEAR, 0) >= SMALLEST_GROUP]
    if not sizeable:
        return newest
    last, usual = max(sizeable), counts[max(sizeable) - YEAR]
    is_short = counts[last] < min(POSTED_SHARE * usual, usual - CHANCE_DEVIATIONS * usual**0.5)
    return max(term for term in counts if term < last) if is_short else newest


class DegreeGaps(NamedTuple):
    # For each student, whether they seem to have graduated before the degrees on record begin.
    early: Array
    # For each student, whether their major's degrees are on record.
    covered: Array
    unrecorded_majors: list[str]

    @classmethod
    def find(cls, last_term: Array, credits: Array, degree_term: Array, declared: Sequence[Sequence[str]]) -> Self:
        """Each argument has an entry for every student. Only graduates have a degree's major, so it is not used."""
        graduated = degree_term != NO_TERM
        if not graduated.any():
            return cls(np.zeros(len(graduated), bool), np.ones(len(graduated), bool), [])
        gone = graduated | (last_term < min(degree_term.max() + 1, last_term.max()))
        due = gone & (credits >= DEGREE_CREDITS_SHARE * np.median(credits[graduated]))
        early = due & ~graduated & (last_term < degree_term[graduated].min())
        names, major = np.unique(list(map(first_major, declared)), return_inverse=True)
        students, without = (np.bincount(major, due & ~early & own) for own in (True, ~graduated))
        lacking = (students > 0) & (without >= UNRECORDED_SHARE * students)
        covered = ~lacking[major]
        is_notable = students[lacking].sum() >= max(SMALLEST_GROUP, ODD_SHARE * due.sum())
        # A code for those who dropped out has no degrees either, but few under it came far.
        came_far = _share(due, gone & ~covered) >= _share(due, gone & covered) / CLEARLY_MORE
        lacking &= is_notable and came_far
        return cls(early & (early.sum() >= SMALLEST_GROUP), ~lacking[major], names[lacking].tolist())


def first_major(declared: Sequence[str]) -> str:
    return declared[0] if declared else ""


def first_full_term(rows: Transcripts) -> int:
    """A few rows can lie years before the others."""
    terms, sizes = np.unique(rows.term[rows.term != NO_TERM], return_counts=True)
    return int(terms[sizes >= BEGUN_SHARE * np.median(sizes)][0]) if len(terms) else NO_TERM


def truncated_at(rows: Transcripts, degree_term: Array) -> int:
    """The first term, if those enrolled in it were mostly not new. Otherwise NO_TERM."""
    first, began = first_full_term(rows), rows.first_term
    at_first, newcomers = (began != NO_TERM) & (began <= first), (began > first) & (began <= first + YEAR)
    if newcomers.sum() < SMALLEST_GROUP or not CUT_NEWCOMERS[0] <= at_first.sum() / newcomers.sum() <= CUT_NEWCOMERS[1]:
        return NO_TERM
    # A new programme can open with a large intake, but then nobody graduates sooner than usual.
    quick = (degree_term != NO_TERM) & (degree_term < np.maximum(began, first) + YEAR)
    has_seniors = _share(quick, at_first) > CLEARLY_MORE * _share(quick, newcomers)
    return first if has_seniors or not degree_term.any() else NO_TERM


def whole_careers(rows: Transcripts, truncated: int, graduated: Array) -> Array:
    """For each student, whether the way to a degree can be learned from their record."""
    is_whole = (rows.first_term > truncated) | (truncated == NO_TERM)
    return np.asarray(is_whole & (np.sum(graduated & is_whole) >= WHOLE_GRADUATES_SHARE * graduated.sum()))


def lacks_leavers(rows: Transcripts, degree_term: Array, last_full: int) -> bool:
    """Records of current students alone would teach that everyone returns."""
    years = (last_full - first_full_term(rows)) // YEAR
    last_seen = last_full - min(LONGEST_LEAVE_YEARS, years // 2) * YEAR
    could_have_left = (rows.first_term != NO_TERM) & (rows.first_term < last_seen)
    left = could_have_left & (rows.last_term < last_seen) & (degree_term == NO_TERM)
    return bool(left.sum() < max(FEWEST_LEAVERS, FEWEST_LEAVING_SHARE * could_have_left.sum()))


def lacks_earlier_attempts(rows: Transcripts) -> bool:
    """Where a retake replaces a fail, the fails that are left belong mostly to students who went on to leave."""
    old_fails = (rows.status == FAILED) & (rows.term + YEAR <= rows.term.max(initial=NO_TERM))
    # Nothing is retaken in records with a row for each term, and little in a one-year programme.
    has_courses = len(rows) > rows.terms_enrolled.sum()
    has_time = np.median(rows.last_term - rows.first_term) >= YEAR
    retaken = rows.has_course(rows.student[old_fails], rows.course[old_fails], among=rows.attempt != FIRST)
    return bool(has_courses and has_time and len(retaken) >= FEWEST_OLD_FAILS and retaken.mean() < FEWEST_RETAKEN)


def _share(counted: Array, among: Array) -> float:
    return float((counted & among).sum() / max(among.sum(), 1))

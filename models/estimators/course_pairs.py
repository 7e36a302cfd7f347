"""Pairs of courses in one department, as graduates took them: one instead of the other, or one before the other."""

from dataclasses import replace

import numpy as np

from models.arrays import Array
from models.data.records import SMALLEST_GROUP
from models.data.transcripts import FIRST, Transcripts

NO_COURSE = -1
# Two courses of a department are alternatives if this share of graduates took one or the other, and hardly any took
# both: at most that share of those whom chance would give, who must be so many.
EITHER_SHARE, BOTH_OVER_CHANCE, FEWEST_BY_CHANCE = 0.8, 0.1, 5
# A course is a sequel of another if this share of those who took both took it in a later term.
SEQUEL_SHARE, MOST_SEQUELS = 0.95, 4


def alternatives(done: Transcripts, department: Array) -> Array:
    """For each course, the one that best stands in for it, such as an honours section for the usual one."""
    takers = done.students_by_course(len(department))
    courses = np.flatnonzero(takers >= FEWEST_BY_CHANCE)
    own = done.where(takers[done.course] >= FEWEST_BY_CHANCE)
    took = replace(own, course=courses.searchsorted(own.course)).marks(len(courses)).astype(np.float32)
    # Of two that cover most graduates, one is common.
    common = np.flatnonzero(takers[courses] >= EITHER_SHARE / 2 * done.count)
    both, each = took[:, common].T @ took, takers[courses]
    by_chance, either = np.outer(each[common], each) / done.count, each[common, None] + each - both
    is_pair = (by_chance >= FEWEST_BY_CHANCE) & (both <= BOTH_OVER_CHANCE * by_chance)
    is_pair &= (either >= EITHER_SHARE * done.count) & (department[courses[common], None] == department[courses])
    alternative = np.full(len(department), NO_COURSE)
    for row, column in np.argwhere(is_pair)[either[is_pair].argsort(kind="stable")]:
        one, other = courses[common[row]], courses[column]
        alternative[one], alternative[other] = other, one
    return alternative


def borne_out(done: Transcripts, alternative: Array) -> Array:
    """Those of all graduates' pairs that a major's own bear out: some took each course, and hardly any took both.

    A major can be too small to show a pair by itself. But a pair may also be two majors' different requirements.
    """
    takers, paired = done.students_by_course(len(alternative)), done.where(alternative[done.course] != NO_COURSE)
    has_other = done.has_course(paired.student, alternative[paired.course], among=done.done)
    both, fewer = np.bincount(paired.course, has_other, len(alternative)), np.minimum(takers, takers[alternative])
    return np.where((fewer > 0) & (both <= BOTH_OVER_CHANCE * fewer), alternative, NO_COURSE)


def sequels(rows: Transcripts, department: Array) -> Array:
    """Courses x MOST_SEQUELS: the commonest that come after each, as calculus does after precalculus."""
    found = np.full((len(department), MOST_SEQUELS), NO_COURSE)
    first = rows.where(rows.attended & (rows.attempt == FIRST))
    is_common = first.students_by_course(len(department)) >= SMALLEST_GROUP
    for group in np.unique(department[is_common]):
        courses = np.flatnonzero(is_common & (department == group))
        own = first.where(np.isin(first.course, courses))
        students, student = np.unique(own.student, return_inverse=True)
        term = np.full((len(students), len(courses)), np.nan, np.float32)
        term[student, courses.searchsorted(own.course)] = own.term
        for column, course in enumerate(courses):
            gaps = term[np.isfinite(term[:, column])]
            gaps -= gaps[:, [column]]
            both, later = np.isfinite(gaps).sum(0), (gaps > 0).sum(0)
            following = np.flatnonzero((both >= SMALLEST_GROUP) & (later >= SEQUEL_SHARE * both))
            commonest = following[(-both[following]).argsort(kind="stable")][:MOST_SEQUELS]
            found[course, : len(commonest)] = courses[commonest]
    return found

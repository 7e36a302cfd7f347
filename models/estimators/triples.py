"""Pairs of a student's courses for BPR, one preferred to the other (Drumond et al.)."""

from typing import Literal, NamedTuple

import numpy as np

from models.arrays import Array
from models.data.transcripts import Transcripts

Objective = Literal["squared", "hinge", "bpr+", "bpr+-", "bpr+-?"]
# Once a student's vector is folded in, another pair costs little, and steadies the gradient.
PAIRS_PER_ROW = 8


class Triples(NamedTuple):
    # What must be scored.
    student: Array
    course: Array
    # Positions in those two.
    preferred: Array
    other: Array


def sample_triples(
    objective: Objective, rows: Transcripts, shown: Transcripts, courses: int, rng: np.random.Generator
) -> Triples:
    """Each of `rows` against others. The `shown` rows count as tried."""
    passed = rows.passed == 1
    if objective == "bpr+-":
        return Triples(rows.student, rows.course, *ordered_pairs(rows.student, passed, rng))
    # Failed is 0, untried 1 and passed 2. A course passed at a retake counts as passed.
    rank = np.ones((rows.count, courses), np.int8)
    for side in (shown, rows):
        rank[side.student, side.course] = 0
    for side in (shown.where(shown.passed == 1), rows.where(passed)):
        rank[side.student, side.course] = 2
    own = np.tile(np.flatnonzero(passed | (objective == "bpr+-?")), PAIRS_PER_ROW)
    student = np.append(rows.student, rows.student[own])
    course = np.append(rows.course, rng.integers(courses, size=len(own)))
    drawn, ranks = np.arange(len(rows), len(student)), rank[student, course]
    above, below = ranks[own] > ranks[drawn], ranks[own] < ranks[drawn]
    return Triples(student, course, np.append(own[above], drawn[below]), np.append(drawn[above], own[below]))


def ordered_pairs(student: Array, passed: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows passed and rows failed: each row with random ones of its student's that went the other way."""
    side = student * 2 + passed
    order, sizes = side.argsort(kind="stable"), np.bincount(side, minlength=2 * int(student.max(initial=0)) + 2)
    passes, fails = (np.flatnonzero((sizes[side ^ 1] > 0) & (passed == outcome)) for outcome in (True, False))

    def partners(own: Array) -> Array:
        opposite, draws = side[own] ^ 1, rng.integers(1 << 32, size=(PAIRS_PER_ROW, len(own)), dtype=np.uint32)
        return np.asarray(order.take((np.cumsum(sizes) - sizes)[opposite] + (draws * sizes[opposite] >> 32)).ravel())

    preferred = np.append(np.tile(passes, PAIRS_PER_ROW), partners(fails))
    return preferred, np.append(partners(passes), np.tile(fails, PAIRS_PER_ROW))

"""Pairs of courses for BPR, one preferred to the other (Drumond et al.).

A cell is student * courses + course: a position in a batch's matrix of scores.
"""

import numpy as np

from models.arrays import Array
from models.config import Objective
from models.transcripts import Transcripts


def sample_pairs(
    objective: Objective, rows: Transcripts, shown: Transcripts, courses: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The cells of preferred and of other courses: up to a pair for each of `rows`. `shown` rows count as tried."""
    cell, passed = rows.student * courses + rows.course, rows.passed == 1
    if objective == "bpr+-":
        preferred, other = (cell[side] for side in ordered_pairs(rows.student, passed, rng))
        return preferred[preferred != other], other[preferred != other]
    good, bad = cell[passed], cell[~passed]
    rank, earlier = np.ones(rows.count * courses, np.int8), shown.student * courses + shown.course
    # Failed is 0, untried 1 and passed 2. A course passed at a retake counts as passed.
    rank[earlier], rank[bad] = 0, 0
    rank[earlier[shown.passed == 1]], rank[good] = 2, 2
    own = good if objective == "bpr+" else cell
    drawn = own - own % courses + rng.integers(courses, size=len(own))
    lead = rank[own] - rank[drawn]
    return np.where(lead > 0, own, drawn)[lead != 0], np.where(lead > 0, drawn, own)[lead != 0]


def ordered_pairs(student: Array, passed: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows passed and rows failed: each row with a random one of its student's that went the other way."""
    side = student * 2 + passed
    order, sizes = side.argsort(kind="stable"), np.bincount(side, minlength=2 * int(student.max(initial=0)) + 2)
    own = np.flatnonzero(sizes[side ^ 1])
    opposite = side[own] ^ 1
    partner = order[(np.cumsum(sizes) - sizes)[opposite] + (rng.random(len(own)) * sizes[opposite]).astype(np.int64)]
    return np.where(passed[own], own, partner), np.where(passed[own], partner, own)

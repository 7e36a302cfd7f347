"""A backtest's results for everyone, by year of study, by record and by group, each with its margin of error."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.data.records import NO_TERM, SMALLEST_GROUP, YEAR
from models.data.transcripts import Transcripts
from models.evaluation.backtest import BEYOND_CHANCE, Backtest, Tested
from models.evaluation.metrics import gain_over, ratio_of_sums

# Many groups and errors are compared, so a gap must be this many standard errors, and this large, to be flagged.
GAP_ERRORS, SMALLEST_GAP = 3.0, 0.02
LAST_YEAR_SHOWN = 5
NO_GROUP = "No group given"


class Estimate(NamedTuple):
    value: float
    standard_error: float

    @property
    def margin(self) -> float:
        return BEYOND_CHANCE * self.standard_error

    def is_above(self, bound: float) -> bool:
        return self.value - self.margin > bound

    def is_below(self, bound: float) -> bool:
        return self.value + self.margin < bound


class Slice(NamedTuple):
    name: str
    students: int
    right: Estimate
    gain: Estimate


class Rate(NamedTuple):
    estimate: Estimate
    # Whether it is clearly higher than for the other students.
    flagged: bool


class GroupRow(NamedTuple):
    name: str
    students: int
    # For each kind of error. None where too few students stand behind it.
    rates: list[Rate | None]


class Audit(NamedTuple):
    rows: list[GroupRow]
    # Groups that are too small to name.
    suppressed: int

    @property
    def flagged(self) -> list[str]:
        return [row.name for row in self.rows if any(rate and rate.flagged for rate in row.rates)]


def slice_of(name: str, tested: Tested, chosen: Array | slice = slice(None)) -> Slice:
    student = tested.student[chosen]
    gain = gain_over(student, tested.loss["blend"][chosen], tested.loss["base"][chosen])
    return Slice(name, len(np.unique(student)), _share(student, tested.right[chosen]), Estimate(*gain))


def slices(tested: Tested, rows: Transcripts) -> Iterator[Slice]:
    """By what was known of each student when the question was asked. Without terms, nothing was known before."""
    if (tested.term == NO_TERM).all():
        return
    pairs, pair = np.unique((tested.student << 32) + tested.term, return_inverse=True)
    students, terms = pairs >> 32, pairs & 0xFFFFFFFF
    year = ((terms - rows.first_term[students]) // YEAR + 1).clip(1, LAST_YEAR_SHOWN)
    groups = {f"Year {n}{' or later' * (n == LAST_YEAR_SHOWN)}": year == n for n in range(1, LAST_YEAR_SHOWN + 1)}
    history = rows.take(students).before(terms)
    results = history.grade if np.isfinite(history.grade).any() else history.passed
    counts = history.total(np.isfinite(results))
    average = history.total(np.nan_to_num(results)) / np.where(counts, counts, np.nan)
    if counts.any():
        weak, strong = np.nanquantile(average, [1 / 3, 2 / 3])
        groups |= {"Weakest third": average <= weak, "Middle third": (average > weak) & (average <= strong)}
        groups |= {"Strongest third": average > strong, "No results yet": counts == 0}
    for name, chosen in groups.items():
        if len(np.unique(students[chosen])) >= SMALLEST_GROUP:
            yield slice_of(name, tested, chosen[pair])


def audit(backtest: Backtest, groups: Array) -> Audit:
    """`groups` has every student's group, or "" for none."""
    tested = np.unique(backtest.tested.student)
    names, sizes = np.unique(groups[tested], return_counts=True)

    def rates(members: Array) -> list[Rate | None]:
        return [_rate(student, happened, members[student]) for student, happened in backtest.errors.values()]

    rows = [GroupRow("Everyone", len(tested), rates(np.ones(len(groups), bool)))]
    for name, size in sorted(zip(names, sizes.tolist(), strict=True), key=lambda group: not group[0]):
        if size >= SMALLEST_GROUP or not name:
            rows.append(GroupRow(name or NO_GROUP, size, rates(groups == name)))
    return Audit(rows, int(((sizes < SMALLEST_GROUP) & (names != "")).sum()))


def _rate(student: Array, happened: Array, own: Array) -> Rate | None:
    if len(np.unique(student[own])) < SMALLEST_GROUP:
        return None
    rate = _share(student[own], happened[own])
    if len(np.unique(student[~own])) < SMALLEST_GROUP:
        return Rate(rate, False)
    others = _share(student[~own], happened[~own])
    # A small group's own spread can be zero by chance, so it counts as no less than the others' would at its size.
    own_error = max(rate.standard_error, others.standard_error * np.sqrt((~own).sum() / own.sum()))
    gap = rate.value - others.value
    return Rate(rate, bool(gap > max(SMALLEST_GAP, GAP_ERRORS * np.hypot(own_error, others.standard_error))))


def _share(student: Array, happened: Array) -> Estimate:
    return Estimate(*ratio_of_sums(student, happened, np.ones(len(student))))

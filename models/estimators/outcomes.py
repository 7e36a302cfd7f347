"""What the models of grades and passes read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Array, runs
from models.data.records import YEAR
from models.data.transcripts import Transcripts
from models.estimators.baseline import Baseline, labelled
from models.estimators.member import Blueprint, Member
from models.training.trainer import Trainer


@dataclass
class Evidence:
    """The rows of a history that have the outcome. Figures are in standard units."""

    rows: Transcripts
    # Each row's outcome above the level of its course in its term.
    above_level: Array
    shrinkage: float

    @classmethod
    def of(cls, history: Transcripts, baseline: Baseline) -> Evidence:
        rows = labelled(history, baseline.outcome)
        return cls(rows, baseline.standardised(rows) - baseline(rows), baseline.shrinkage.item())

    @cached_property
    def ability(self) -> Array:
        return np.asarray(self.rows.total(self.above_level) / (self.rows.lengths + self.shrinkage), np.float32)

    @cached_property
    def residual(self) -> Array:
        """What the baseline leaves unexplained in each row."""
        return np.asarray(self.above_level - self.ability[self.rows.student])

    @cached_property
    def fold_in_scale(self) -> Array:
        """Keeps a sum over a student's rows about as large for long records as for short ones."""
        return np.asarray((self.rows.lengths + 2.0) ** -0.5, np.float32)

    def where(self, keep: Array) -> Evidence:
        return Evidence(self.rows.where(keep), self.above_level.compress(keep), self.shrinkage)

    def take(self, students: Array) -> Evidence:
        rows = runs(self.rows.offsets[students], self.rows.lengths[students])
        return Evidence(self.rows.take(students), self.above_level[rows], self.shrinkage)

    def hide(self, share: float, rng: np.random.Generator) -> tuple[Evidence, Evidence]:
        """Rows to show and rows to forecast: a random `share` or, with terms, a random term and what follows it."""
        rows = self.rows
        cut = rows.term[rows.offsets[:-1] + rng.integers(rows.lengths)][rows.student]
        timed = (rows.first_term < rows.last_term)[rows.student]
        hidden = (rng.random(len(rows)) < share) | (timed & (rows.term >= cut))
        return self.where(~hidden), self.where(hidden & (~timed | (rows.term < cut + YEAR)))


@dataclass
class OutcomeQuery:
    """The `asked` rows are to be forecast from the `evidence`. In training, they are the same rows."""

    baseline: Baseline
    evidence: Evidence
    asked: Transcripts

    @classmethod
    def of(cls, baseline: Baseline, history: Transcripts, asked: Transcripts) -> OutcomeQuery:
        return cls(baseline, Evidence.of(history, baseline), asked)

    def take(self, students: Array) -> OutcomeQuery:
        return OutcomeQuery(self.baseline, self.evidence.take(students), self.asked.take(students))


class OutcomeMember(Member[OutcomeQuery, OutcomeQuery]):
    """Gives a score for each asked row. For a grade, that is how far above its course's level it will be."""

    def squared_error(self, validation: OutcomeQuery | None) -> Callable[[], float] | None:
        """For early stopping to watch."""
        if validation is None:
            return None
        truth = Evidence.of(validation.asked, validation.baseline).above_level
        return lambda: float(np.mean((self(validation) - truth) ** 2))


class Ability(OutcomeMember):
    """The base: a student does as much better than each course's level as they have so far."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()

    def forward(self, query: OutcomeQuery) -> Array:
        return np.asarray(query.evidence.ability[query.asked.student])

    def fit(self, training: OutcomeQuery, trainer: Trainer, validation: OutcomeQuery | None) -> None:
        """The baseline holds all that there is to learn."""

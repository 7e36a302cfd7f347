"""The baseline: a level for each course, adjusted for who takes it, plus the student's ability."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.records import FEWEST_GRADED
from models.data.transcripts import REPEAT, RETAKE, Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.drift import Drift, Levels

Outcome = Literal["grade", "passed"]
# Earlier terms than these share one level.
MOST_TERMS = 32
# Levels and abilities are fitted in turn. The drift's kernel costs most, so it is tuned on two sweeps only.
SWEEPS, TUNING_SWEEPS = 16, (3, 8)
# The retake offset is shrunk to zero as if there were so many more retakes.
RETAKE_PRIOR_ROWS = 20
# The prior precision of the overall level and of its slope with a course's size.
TREND_PRECISION = (1.0, 100.0)


def labelled(rows: Transcripts, outcome: Outcome) -> Transcripts:
    """The rows that have `outcome`. Of repeated tries in a term or log, only the first is a label."""
    return rows.where(np.isfinite(getattr(rows, outcome)) & (rows.attempt != REPEAT))


class Baseline(nn.Module):
    """outcome = department + course + drift over terms + one term's offering + retake + ability + noise.

    Every variance is estimated from the data, so a rare course shrinks to its department by as much as it should,
    and recent terms count for more only where levels do drift. Levels are in standard units of the outcome.
    """

    terms: Tensor
    # Courses x terms, with a last column for terms to come.
    level: Tensor
    coming_variance: Tensor
    # Over the terms in which the course was taken.
    mean_level: Tensor
    mean_level_variance: Tensor
    outcome_mean: Tensor
    outcome_std: Tensor
    retake_offset: Tensor
    # Noise variance over ability variance: the rows at which a student's own mean counts half.
    shrinkage: Tensor

    def __init__(self, vocabulary: Vocabulary, outcome: Outcome) -> None:
        super().__init__()
        self.outcome, self.department = outcome, vocabulary.department_index
        self.register_buffer("terms", torch.empty(0, dtype=torch.int64))
        for name in ("level", "coming_variance", "mean_level", "mean_level_variance"):
            self.register_buffer(name, torch.empty(0))
        for name in ("outcome_mean", "outcome_std", "retake_offset", "shrinkage"):
            self.register_buffer(name, torch.zeros(()))

    def forward(self, rows: Transcripts) -> Array:
        """The level that each row is measured against."""
        level = self.level.numpy()[rows.course, self.terms.numpy().searchsorted(rows.term)]
        return np.asarray(level + np.float32(self.retake_offset.item()) * (rows.attempt == RETAKE))

    @property
    def coming_level(self) -> Tensor:
        return self.level[:, -1]

    def standardised(self, rows: Transcripts) -> Array:
        return np.asarray((getattr(rows, self.outcome) - self.outcome_mean.item()) / self.outcome_std.item())

    def to_outcome(self, standardised: Array) -> Array:
        return np.asarray(standardised * self.outcome_std.item() + self.outcome_mean.item())

    def predictive_std(self, rows: Transcripts, variance: Array) -> Array:
        """On the outcome's scale, with the variance of the course's level added."""
        return np.asarray(np.sqrt(variance + self.coming_variance.numpy()[rows.course]) * self.outcome_std.item())

    def fit(self, history: Transcripts) -> None:
        rows = labelled(history, self.outcome)
        values = getattr(rows, self.outcome).astype(np.float64)
        mean, std = values.mean(), max(values.std(), 1e-3)
        effects = _Effects(rows, (values - mean) / std, self.department)
        for sweep in range(SWEEPS):
            levels = effects.fit_levels(tune=sweep in TUNING_SWEEPS, condition=sweep == 0)
            effects.fit_abilities(levels)
        self.terms = torch.tensor(effects.terms)
        self.level = _floats(np.column_stack([levels.by_term, levels.coming]))
        self.mean_level = _floats(levels.mean)
        self.coming_variance = _floats(effects.drift.variance.coming)
        self.mean_level_variance = _floats(effects.drift.variance.mean)
        self.outcome_mean, self.outcome_std = _floats(mean), _floats(std)
        self.retake_offset = _floats(effects.retake_offset)
        self.shrinkage = _floats(effects.noise_variance / effects.ability_variance)


class _Effects:
    """Expectation maximisation: the courses' levels given the abilities, then the abilities given the levels."""

    def __init__(self, rows: Transcripts, outcomes: Array, department: Array) -> None:
        self.rows, self.outcomes, self.department = rows, outcomes, department
        self.terms = np.unique(rows.term)[-MOST_TERMS:]
        self.cell = rows.course * len(self.terms) + self.terms.searchsorted(rows.term)
        self.counts = np.bincount(self.cell, minlength=len(department) * len(self.terms)).reshape(len(department), -1)
        self.retaken = rows.attempt == RETAKE
        students = np.bincount(self.cell[~self.retaken], minlength=self.counts.size).reshape(self.counts.shape)
        self.pool = _pool_small_terms(students)
        self.drift = Drift(self.terms)
        self.prior, self.ability = np.zeros(len(department)), np.zeros(rows.count)
        # Only where the search starts.
        self.retake_offset, self.noise_variance, self.ability_variance = 0.0, 0.6, 0.3

    def fit_levels(self, tune: bool, condition: bool) -> Levels:
        left = self.outcomes - self.ability[self.rows.student] - self.retake_offset * self.retaken
        totals = np.bincount(self.cell, left, self.counts.size).reshape(self.counts.shape)
        precision = self.counts / self.noise_variance
        if tune:
            self.drift.tune(totals / np.maximum(self.counts, 1) - self.prior[:, None], precision)
        means = self._pooled(totals) / np.maximum(self._pooled(self.counts), 1)
        if tune or condition:
            self.drift.condition(precision)
        self.prior = self._course_prior(*self.drift.course_means(means))
        return self.drift.posterior_mean(means, self.prior)

    def fit_abilities(self, levels: Levels) -> None:
        rows = self.rows
        above_level = self.outcomes - levels.by_term.ravel()[self.cell]
        precision = rows.lengths / self.noise_variance + 1 / self.ability_variance
        self.ability = rows.total(above_level - self.retake_offset * self.retaken) / self.noise_variance / precision
        residual = above_level - self.ability[rows.student]
        self.retake_offset = float(residual[self.retaken].sum() / (self.retaken.sum() + RETAKE_PRIOR_ROWS))
        self.ability_variance = max(float((self.ability**2 + 1 / precision)[rows.lengths > 0].mean()), 1e-3)
        squared_error = ((residual - self.retake_offset * self.retaken) ** 2).sum()
        posterior_variance = (rows.lengths / precision).sum() + (self.drift.variance.by_term * self.counts).sum()
        self.noise_variance = max(float(squared_error + posterior_variance) / len(rows), 1e-2)
        # A new student gets ability 0, so that must be the mean over students. Sweeps alone come to it too slowly.
        self.ability -= self.ability[rows.lengths > 0].mean()

    def _pooled(self, by_cell: Array) -> Array:
        return np.asarray(np.bincount(self.pool.ravel(), by_cell.ravel())[self.pool])

    def _course_prior(self, means: Array, precision: Array) -> Array:
        """What a course's department and size say of its level: small electives tend to be graded higher."""
        sizes = self.counts.sum(1)
        log_size = np.log1p(np.maximum(sizes, sizes[sizes > 0].min()))
        design = np.stack([np.ones(len(sizes)), log_size - log_size[sizes > 0].mean()], 1)
        weighted = design.T * precision
        trend = design @ np.linalg.solve(weighted @ design + np.diag(TREND_PRECISION), weighted @ means)
        total = np.bincount(self.department, precision * (means - trend))
        return np.asarray(trend + _shrunk_means(total, np.bincount(self.department, precision))[self.department])


def _pool_small_terms(students: Array) -> Array:
    """Courses x terms: a number that neighbouring terms share until they have FEWEST_GRADED students between them.

    Levels are stored by term, so the mean of a smaller group could be read back from them.
    """
    courses, terms = students.shape
    pool, still_to_come = np.zeros(students.shape, np.int64), students[:, ::-1].cumsum(1)[:, ::-1]
    number, size = np.arange(courses) * terms, np.zeros(courses, np.int64)
    for term in range(terms):
        begins = (size >= FEWEST_GRADED) & (students[:, term] > 0) & (still_to_come[:, term] >= FEWEST_GRADED)
        number, size = number + begins, size * ~begins + students[:, term]
        pool[:, term] = number
    return pool


def _shrunk_means(total: Array, precision: Array, variance: float = 0.05, rounds: int = 10) -> Array:
    """Empirical Bayes: each group's mean, under a prior whose variance is estimated from them all."""
    for _ in range(rounds):
        means = total / (precision + 1 / variance)
        variance = float((means**2 + 1 / (precision + 1 / variance)).mean())
    return np.asarray(means)


def _floats(values: Array | float) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)

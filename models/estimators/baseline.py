"""The base model: a level for each course, adjusted for who takes it, plus the student's ability."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array, runs, sum_by
from models.data.records import YEAR
from models.data.transcripts import REPEAT, RETAKE, Transcripts
from models.data.vocabulary import Vocabulary
from models.training.trainer import minimise

Outcome = Literal["grade", "passed"]
# Earlier terms than these share one level.
MOST_TERMS = 32


@dataclass
class Evidence:
    """A history as the outcome models read it. Figures are in deviations of the outcome."""

    rows: Transcripts
    # Each row's outcome above the level of its course in its term.
    deviation: Array
    shrinkage: float

    @cached_property
    def ability(self) -> Array:
        total = np.bincount(self.rows.student, self.deviation, self.rows.count)
        return np.asarray(total / (self.rows.lengths + self.shrinkage), np.float32)

    def where(self, keep: Array) -> "Evidence":
        return Evidence(self.rows.where(keep), self.deviation.compress(keep), self.shrinkage)

    def take(self, students: Array) -> "Evidence":
        rows = runs(self.rows.offsets[students], self.rows.lengths[students])
        return Evidence(self.rows.take(students), self.deviation[rows], self.shrinkage)

    @cached_property
    def residual(self) -> Array:
        """What the base model leaves unexplained in each row."""
        return np.asarray(self.deviation - self.ability[self.rows.student])

    def hide(self, share: float, rng: np.random.Generator) -> tuple["Evidence", "Evidence"]:
        """Rows to show and rows to forecast: a random `share` or, with terms, a random term and what follows it."""
        rows = self.rows
        cut = rows.term[rows.offsets[:-1] + rng.integers(rows.lengths)][rows.student]
        timed = (rows.first_term < rows.last_term)[rows.student]
        hidden = (rng.random(len(rows)) < share) | (timed & (rows.term >= cut))
        return self.where(~hidden), self.where(hidden & (~timed | (rows.term < cut + YEAR)))


def labelled(rows: Transcripts, outcome: Outcome) -> Transcripts:
    """The rows that have `outcome`. Of repeated tries in a term or log, only the first is a label."""
    return rows.where(np.isfinite(getattr(rows, outcome)) & (rows.attempt != REPEAT))


class Levels(nn.Module):
    """outcome = department + course + drift over terms + one term's offering + retake + ability + noise.

    Every variance is estimated from the data, so a rare course shrinks to its department by as much as it should,
    and recent terms count for more only where levels do drift.
    """

    terms: Tensor
    # A column per term, and a last one for terms to come.
    level: Tensor
    forecast_variance: Tensor
    lasting: Tensor
    lasting_variance: Tensor
    support: Tensor
    # The outcome's mean and deviation, the retake offset, and noise variance over ability variance.
    constants: Tensor

    def __init__(self, vocabulary: Vocabulary, outcome: Outcome) -> None:
        super().__init__()
        self.outcome, self.department = outcome, vocabulary.department_index
        for name in ("level", "forecast_variance", "lasting", "lasting_variance", "constants"):
            self.register_buffer(name, torch.empty(0))
        for name in ("terms", "support"):
            self.register_buffer(name, torch.empty(0, dtype=torch.int64))

    def forward(self, rows: Transcripts) -> Array:
        """The level that each row is measured against, in deviations."""
        column = self.terms.numpy().searchsorted(rows.term)
        retake = self.constants.tolist()[2]
        return np.asarray(self.level.numpy()[rows.course, column] + np.float32(retake) * (rows.attempt == RETAKE))

    def evidence(self, history: Transcripts) -> Evidence:
        rows = labelled(history, self.outcome)
        mean, spread, _, shrinkage = self.constants.tolist()
        return Evidence(rows, (getattr(rows, self.outcome) - mean) / spread - self.forward(rows), shrinkage)

    def to_outcome(self, standard: Array) -> Array:
        mean, spread, *_ = self.constants.tolist()
        return np.asarray(standard * spread + mean)

    def deviation(self, rows: Transcripts, variance: Array) -> Array:
        """A forecast's deviation on the outcome's scale, with the doubt about the course's level added."""
        return np.asarray(np.sqrt(variance + self.forecast_variance.numpy()[rows.course]) * self.constants.tolist()[1])

    @property
    def forecast(self) -> Tensor:
        return self.level[:, -1]

    def fit(self, history: Transcripts) -> None:
        rows = labelled(history, self.outcome)
        standard, courses = getattr(rows, self.outcome).astype(np.float64), len(self.department)
        mean, spread = standard.mean(), max(standard.std(), 1e-3)
        standard, retaken = (standard - mean) / spread, rows.attempt == RETAKE
        terms = np.unique(rows.term)[-MOST_TERMS:]
        cell = rows.course * len(terms) + terms.searchsorted(rows.term)
        counts = np.bincount(cell, minlength=courses * len(terms)).reshape(courses, -1)
        ability, retake, noise, ability_variance = np.zeros(rows.count), 0.0, 0.6, 0.3
        drift, prior = _Drift(terms), np.zeros(courses)
        for sweep in range(16):
            totals = np.bincount(cell, standard - ability[rows.student] - retake * retaken, counts.size)
            means = totals.reshape(counts.shape) / np.maximum(counts, 1)
            if sweep in (0, 3, 8):
                drift.fit(means - prior[:, None], counts / noise, tune=sweep > 0)
            prior = self._prior(*drift.course_means(means), counts.sum(1))
            level = prior[:, None] + drift.smooth(means - prior[:, None])
            own = standard - level[:, :-2].ravel()[cell]
            precision = rows.lengths / noise + 1 / ability_variance
            ability = sum_by(rows.student, own - retake * retaken, rows.count) / noise / precision
            retake = float((own - ability[rows.student])[retaken].sum() / (retaken.sum() + 20))
            ability_variance = max(float((ability**2 + 1 / precision)[rows.lengths > 0].mean()), 1e-3)
            doubt = (rows.lengths / precision).sum() + (drift.variance[:, :-2] * counts).sum()
            noise = max(float(((own - retake * retaken - ability[rows.student]) ** 2).sum() + doubt) / len(rows), 1e-2)
        self.terms = torch.tensor(terms)
        self.level, self.lasting = _floats(level[:, :-1]), _floats(level[:, -1])
        self.forecast_variance, self.lasting_variance = _floats(drift.variance[:, -2]), _floats(drift.variance[:, -1])
        self.support = torch.tensor(rows.students_by_course(courses))
        self.constants = _floats(np.array([mean, spread, retake, noise / ability_variance]))

    def _prior(self, means: Array, precision: Array, sizes: Array) -> Array:
        """What a course's department and size say of its level: small electives tend to be graded higher."""
        size = np.log1p(sizes)
        design = np.stack([np.ones(len(size)), size - size[sizes > 0].mean()], 1)
        slope = np.linalg.solve(design.T * precision @ design + np.diag([1.0, 100.0]), design.T * precision @ means)
        trend = design @ slope
        total = np.bincount(self.department, precision * (means - trend))
        weight, variance = np.bincount(self.department, precision), 0.05
        for _ in range(10):
            effect = total / (weight + 1 / variance)
            variance = float((effect**2 + 1 / (weight + 1 / variance)).mean())
        return np.asarray(trend + effect[self.department])


class _Drift:
    """A Gaussian process over terms, shared by all courses.

    Its outputs are a course's level in each term, in a term to come, and over the terms in which it was taken.
    """

    def __init__(self, terms: Array) -> None:
        per_year = len(terms) / max(1.0, (terms[-1] - terms[0]) / YEAR)
        years = torch.arange(len(terms) + 1, dtype=torch.float64) / max(per_year, 1.0)
        self.apart = (years[:, None] - years).abs()
        # Logarithms of the course, drift and offering variances, and of the drift's time constant in years.
        self.start = torch.tensor([0.08, 0.03, 0.02, 3.0] if len(terms) > 1 else [0.1, 1e-6, 1e-6, 1.0]).double().log()
        self.settings = self.start.clone().requires_grad_()

    def fit(self, means: Array, precision: Array, tune: bool) -> None:
        root = torch.tensor(precision).sqrt()
        if tune:
            taken = np.flatnonzero(precision.any(1))
            some = taken[:: 1 + len(taken) // 400]
            minimise(lambda: self._surprise(torch.tensor(means[some]), root[some]), [self.settings], steps=12)
        with torch.no_grad():
            kernel = self._kernel()
            inverse = root[:, :, None] * torch.cholesky_inverse(self._factor(kernel, root)) * root[:, None, :]
        self.inverse, self.kernel = inverse.numpy(), kernel.numpy()
        self.shares = precision / np.maximum(precision.sum(1, keepdims=True), 1e-9)
        by_term = self.kernel.diagonal() - ((self.inverse @ self.kernel[:-1]) * self.kernel[:-1]).sum(1)
        across = self.shares @ self.kernel[:-1, :-1]
        lasting = (across * (self.shares - self._solve(across))).sum(1)
        self.variance = np.column_stack([by_term, lasting]).clip(0)

    def smooth(self, means: Array) -> Array:
        by_term = self._solve(means) @ self.kernel[:-1]
        return np.column_stack([by_term, (by_term[:, :-1] * self.shares).sum(1)])

    def course_means(self, means: Array) -> tuple[Array, Array]:
        """Each course's generalised least-squares mean, and its precision."""
        weights = self.inverse.sum(2)
        return (weights * means).sum(1) / np.maximum(weights.sum(1), 1e-9), weights.sum(1)

    def _solve(self, values: Array) -> Array:
        return np.asarray((self.inverse @ values[:, :, None])[:, :, 0])

    def _kernel(self) -> Tensor:
        course, drift, offering, years = self.settings.clamp(-15, 4).exp()
        kernel: Tensor = course + drift * (-self.apart / years).exp() + offering * (self.apart == 0)
        return kernel

    def _factor(self, kernel: Tensor, root: Tensor) -> Tensor:
        factor: Tensor = torch.linalg.cholesky(
            root[:, :, None] * kernel[:-1, :-1] * root[:, None, :] + torch.eye(root.shape[1])
        )
        return factor

    def _surprise(self, means: Tensor, root: Tensor) -> Tensor:
        """Negative log marginal likelihood, with a weak pull to the starting values for tiny data."""
        factor = self._factor(self._kernel(), root)
        white: Tensor = torch.linalg.solve_triangular(factor, (root * means)[:, :, None], upper=False)
        fit = white.square().sum() / 2 + factor.diagonal(dim1=1, dim2=2).log().sum()
        surprise: Tensor = fit + (self.settings - self.start).square().sum() / 4
        return surprise / len(means)


def _floats(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)

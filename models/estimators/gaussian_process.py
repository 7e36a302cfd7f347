"""A Gaussian process over each student's rows, with its kernel learned by marginal likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from models.arrays import Array, sample
from models.data.transcripts import Transcripts
from models.estimators.layers import sum_rows
from models.estimators.member import Blueprint
from models.estimators.outcomes import Evidence, OutcomeMember, OutcomeQuery
from models.training.config import Fitting
from models.training.trainer import Trainer

# Any subset of a student's rows has a valid likelihood, so training samples long histories down to this.
TRAINING_ROWS = 48
# A batch is padded in so many groups of similar length, since a record costs the square of its padded length.
LENGTH_GROUPS = 2
COOCCURRENCE_RANK = 32
# Which courses go together is clear from so many students; more would only cost memory.
COOCCURRENCE_STUDENTS = 100_000
# Students are conditioned in groups whose covariance matrices hold at most so many numbers.
MOST_COVARIANCES = 8_000_000
# A student's noise ratio is shrunk to 1 as if they had so many more ordinary rows.
ORDINARY_ROWS = 4
# Keeps every covariance matrix well conditioned.
JITTER = 0.01


class ProcessConfig(Fitting):
    section = "process"
    rank: PositiveInt = Field(12, description="Latent factors for each course.")
    exact_rows: PositiveInt = Field(512, description="Rows before the latest of these count through the factors alone.")
    learning_rate: PositiveFloat = 0.04
    epochs: PositiveInt = 150
    max_steps: PositiveInt = 500


class _Kernel(NamedTuple):
    """The variances of the five local effects, and how fast two of them fall off."""

    drift: Tensor
    term: Tensor
    department: Tensor
    course: Tensor
    cooccurrence: Tensor
    drift_per_year: Tensor
    cooccurrence_sharpness: Tensor

    @property
    def local_variance(self) -> Tensor:
        return self.drift + self.term + self.department + self.course + self.cooccurrence


@dataclass
class Posterior:
    """For each asked row, in standard units."""

    mean: Array
    variance: Array
    # How erratic the student's outcomes are against what the model expects: 1 is ordinary.
    noise_ratio: Array


class _Padded(NamedTuple):
    """Rows padded to students x slots. Padding has no loading and unit noise, so it changes nothing."""

    filled: Array
    course: Tensor
    department: Tensor
    years: Tensor
    loading: Tensor
    noise: Tensor
    factors: Tensor
    cooccurrence: Tensor


class GaussianProcess(OutcomeMember):
    """cov(i, j) = f_i . f_j + s_i s_j (drift + same term + same department + same course + co-occurrence) + noise_i.

    f holds a course's loading s on general ability, and its low-rank factors. Co-occurrence is high for courses that
    the same students take, which finds topics that no id or department shows.
    """

    config_type = ProcessConfig
    # Per course, and a last row for padding: loading, noise variance, factors.
    embedding: Tensor
    cooccurrence: Tensor
    # In the order of _Kernel.
    kernel: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config, self.calendar = blueprint.settings(ProcessConfig), blueprint.calendar
        self.department = np.append(blueprint.vocabulary.department_index, -1)
        for name in ("embedding", "cooccurrence", "kernel"):
            self.register_buffer(name, torch.empty(0))

    def forward(self, query: OutcomeQuery) -> Array:
        return self.posterior(query).mean

    def posterior(self, query: OutcomeQuery) -> Posterior:
        evidence, asked = query.evidence, query.asked
        slots = min(int(evidence.rows.lengths.max()), self.config.exact_rows)
        if asked.count > 1 and asked.count * slots**2 > MOST_COVARIANCES:
            halves = [self.posterior(query.take(half)) for half in np.array_split(np.arange(asked.count), 2)]
            return Posterior(**{name: np.append(own, vars(halves[1])[name]) for name, own in vars(halves[0]).items()})
        wanted, mean, explained, noise_ratio = self._condition(evidence, asked)
        local_variance = _Kernel(*self.kernel.tolist()).local_variance
        prior = np.square(wanted.factors.numpy()).sum(2) + np.square(wanted.loading.numpy()) * local_variance
        variance = prior + wanted.noise.numpy() - np.square(explained.numpy()).sum(1)
        return Posterior(mean[wanted.filled], variance[wanted.filled], noise_ratio[asked.student])

    def correlation(self, evidence: Evidence, asked: Transcripts) -> Array:
        """How one student's outcomes in the asked courses move together."""
        wanted, _, explained, _ = self._condition(evidence, asked)
        joint = self._covariance(wanted, wanted) + wanted.noise.diag_embed() - explained.mT @ explained
        std = joint[0].diagonal().sqrt()
        return (joint[0] / std / std[:, None]).numpy()

    def similarity(self, history: Transcripts) -> Array:
        """Students x courses: how far each course is taken by the same students as theirs, from 0 to 1."""
        weights = np.ones(len(history), np.float32)
        centre = nn.functional.normalize(sum_rows(self.cooccurrence, history.course, history.offsets, weights), dim=1)
        return (centre @ self.cooccurrence[:-1].T).clamp(0, 1).numpy()

    def fit(self, training: OutcomeQuery, trainer: Trainer, validation: OutcomeQuery | None) -> None:
        """Maximises the variational bound, which needs no validation rows."""
        rng, evidence = trainer.seeded(), training.evidence
        rows = evidence.rows
        students = np.flatnonzero(rows.lengths)
        some_students = training.asked.take(sample(rows.count, COOCCURRENCE_STUDENTS, rng))
        self.cooccurrence = _cooccurrence(some_students, len(self.department))
        parameters = _VariationalParameters(self.config.rank, training.baseline.mean_level, bool(self.calendar.seasons))
        # The likelihood is of the rows that are kept, so the KL term is shared out among those alone.
        kept_rows = int(np.minimum(rows.lengths, TRAINING_ROWS).sum())

        def loss(batch: Array) -> Tensor:
            own = evidence.take(students[batch])
            own = own.where(rng.random(len(own.rows)) * own.rows.lengths[own.rows.student] < TRAINING_ROWS)
            self.embedding, self.kernel = parameters(draw=True)
            groups = np.array_split(own.rows.lengths.argsort(kind="stable"), min(LENGTH_GROUPS, len(batch)))
            nll = torch.stack([self._nll(own.take(group)) for group in groups]).sum()
            return nll / len(own.rows) + parameters.kl_divergence() / kept_rows

        trainer.fit("process", parameters, self.config, len(students), loss)
        with torch.no_grad():
            self.embedding, self.kernel = parameters(draw=False)

    def _nll(self, evidence: Evidence) -> Tensor:
        padded = self._pad(evidence.rows)
        cholesky = self._cholesky(padded)
        whitened = torch.linalg.solve_triangular(cholesky, _pad_values(evidence.above_level, padded), upper=False)
        nll: Tensor = whitened.square().sum() / 2 + cholesky.diagonal(dim1=1, dim2=2).log().sum()
        return nll

    def _condition(self, evidence: Evidence, asked: Transcripts) -> tuple[_Padded, Array, Tensor, Array]:
        rows, older = evidence.rows, None
        if rows.lengths.max() > self.config.exact_rows:
            recent = rows.position >= rows.lengths[rows.student] - self.config.exact_rows
            evidence, older = evidence.where(recent), evidence.where(~recent)
        seen, wanted = self._pad(evidence.rows), self._pad(asked)
        outcomes, start = _pad_values(evidence.above_level, seen), np.zeros((), np.float32)
        if older:
            weights, root = self._weights(older)
            outcomes, start = outcomes - seen.factors @ weights, (wanted.factors @ weights).numpy()[:, :, 0]
            seen, wanted = seen._replace(factors=seen.factors @ root), wanted._replace(factors=wanted.factors @ root)
        sides = torch.cat([outcomes, self._covariance(seen, wanted)], 2)
        solved = torch.linalg.solve_triangular(self._cholesky(seen), sides, upper=False)
        products = (solved[:, :, :1].mT @ solved).numpy()[:, 0]
        noise_ratio = (products[:, 0] + ORDINARY_ROWS) / (evidence.rows.lengths + ORDINARY_ROWS)
        return wanted, start + products[:, 1:], solved[:, :, 1:], noise_ratio

    def _weights(self, evidence: Evidence) -> tuple[Tensor, Tensor]:
        """The mean of each student's factor weights, and a root of their covariance. Local effects count as noise."""
        padded = self._pad(evidence.rows)
        noise = padded.noise + padded.loading.square() * _Kernel(*self.kernel).local_variance
        scaled = padded.factors / noise[:, :, None]
        covariance = torch.linalg.inv(scaled.mT @ padded.factors + torch.eye(scaled.shape[2]))
        return covariance @ (scaled.mT @ _pad_values(evidence.above_level, padded)), torch.linalg.cholesky(covariance)

    def _pad(self, rows: Transcripts) -> _Padded:
        filled = np.arange(rows.lengths.max()) < rows.lengths[:, None]
        course, years = np.full(filled.shape, len(self.department) - 1), np.zeros(filled.shape, np.float32)
        course[filled], years[filled] = rows.course, self.calendar.years(rows.term)
        index = torch.from_numpy(course)
        own, cooccurrence = torch.embedding(self.embedding, index), torch.embedding(self.cooccurrence, index)
        numbers, departments, times = torch.from_numpy(np.array([course, self.department[course], years], np.float32))
        return _Padded(filled, numbers, departments, times, own[:, :, 0], own[:, :, 1], own[:, :, 2:], cooccurrence)

    def _covariance(self, left: _Padded, right: _Padded) -> Tensor:
        kernel = _Kernel(*self.kernel.unbind())
        years_apart = (left.years.unsqueeze(2) - right.years.unsqueeze(1)).abs_()
        local = kernel.drift * (years_apart * -kernel.drift_per_year).exp_()
        cosine = left.cooccurrence @ right.cooccurrence.mT
        local.addcmul_(kernel.cooccurrence, (cosine.sub_(1) * kernel.cooccurrence_sharpness).exp_())
        for variance, one, other in (
            (kernel.term, left.years, right.years),
            (kernel.department, left.department, right.department),
            (kernel.course, left.course, right.course),
        ):
            local.addcmul_(variance, torch.eq(one.unsqueeze(2), other.unsqueeze(1), out=torch.empty_like(local)))
        loaded = local * left.loading.unsqueeze(2) * right.loading.unsqueeze(1)
        return loaded.baddbmm_(left.factors, right.factors.mT)

    def _cholesky(self, padded: _Padded) -> Tensor:
        cholesky: Tensor = torch.linalg.cholesky(self._covariance(padded, padded) + padded.noise.diag_embed())
        return cholesky


class _VariationalParameters(nn.Module):
    """A diagonal Gaussian posterior over each course's log loading, log noise and factors.

    Each column's prior variance is the one that maximises the variational bound, so no penalty needs tuning.
    """

    # Only where the search starts: a tenth of the variance drifts, and the other local effects are smaller.
    START = _Kernel(*torch.tensor([0.1, 0.04, 0.03, 0.03, 0.05, 0.5, 3.0]))

    def __init__(self, rank: int, level: Tensor, timed: bool) -> None:
        super().__init__()
        self.level = level
        # Without terms, time and retakes cannot be told from ability and noise.
        self.in_use = torch.tensor([timed or name not in ("drift", "term", "course") for name in _Kernel._fields])
        self.mean = nn.Parameter(torch.randn(len(level), 2 + rank) * 0.03)
        self.log_std = nn.Parameter(torch.full(self.mean.shape, -3.0))
        self.log_kernel = nn.Parameter(torch.stack(self.START).log())
        self.log_ability = nn.Parameter(torch.tensor(-0.8))
        self.log_noise = nn.Parameter(torch.tensor(-0.8))
        # How loading and noise follow a course's level: grades bunch under the top of the scale.
        self.by_level = nn.Parameter(torch.zeros(2))

    def forward(self, draw: bool) -> tuple[Tensor, Tensor]:
        """The courses' embedding and the kernel: a sample of them, or their mean."""
        std = self.log_std.exp()
        values = self.mean + std * torch.randn_like(std) if draw else self.mean
        loading, noise = (values[:, :2] + self.by_level * self.level[:, None]).exp().unbind(1)
        noise = noise * self.log_noise.exp() + JITTER
        if not draw:
            # What is not known about a course's factors acts as noise.
            noise = noise + std[:, 2:].square().sum(1)
        embedding = torch.column_stack([loading, noise, loading * self.log_ability.exp(), values[:, 2:]])
        padding = torch.eye(2, embedding.shape[1])[1:]
        return torch.cat([embedding, padding]), self.log_kernel.exp() * self.in_use

    def kl_divergence(self) -> Tensor:
        prior_variance = (self.mean.square() + (2 * self.log_std).exp()).mean(0)
        return (prior_variance.log() / 2 - self.log_std).sum()


def _cooccurrence(rows: Transcripts, courses: int) -> Tensor:
    """Unit vectors whose products approximate the cosine between courses' sets of students."""
    weight = torch.tensor(np.bincount(rows.course)[rows.course] ** -0.5, dtype=torch.float32)
    cells = torch.from_numpy(np.stack([rows.course, rows.student]))
    incidence = torch.sparse_coo_tensor(cells, weight, (courses, rows.count), check_invariants=False).coalesce()
    directions, strengths, _ = torch.svd_lowrank(incidence, min(COOCCURRENCE_RANK, courses, rows.count))
    return nn.functional.normalize(directions * strengths, dim=1, eps=1e-3).contiguous()


def _pad_values(values: Array, padded: _Padded) -> Tensor:
    slots = np.zeros(padded.filled.shape, np.float32)
    slots[padded.filled] = values
    return torch.from_numpy(slots[:, :, None])

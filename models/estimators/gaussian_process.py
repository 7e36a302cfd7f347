"""A Gaussian process over each student's rows, with its kernel learned by marginal likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array, sample
from models.data.calendar import Calendar
from models.data.transcripts import Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.baseline import Evidence, Levels
from models.estimators.layers import sum_rows
from models.training.config import ProcessConfig
from models.training.trainer import Run

# Any subset of a student's rows has a valid likelihood, so training samples long histories down to this.
TRAINING_ROWS = 48
# Rows before the latest of these are folded in through the weight-space form, whose cost is linear.
EXACT_ROWS = 128
COMPANY_RANK = 32
# Which courses go together is clear from so many students; more would only cost memory.
COMPANY_STUDENTS = 100_000


@dataclass
class Posterior:
    """For each asked row, in deviations."""

    mean: Array
    variance: Array
    # How erratic the student's outcomes are against what the model expects: 1 is ordinary.
    scatter: Array


class _Grid(NamedTuple):
    """Rows padded to students x slots. Padding has no loading and unit noise, so it changes nothing."""

    filled: Array
    course: Tensor
    department: Tensor
    years: Tensor
    loading: Tensor
    noise: Tensor
    factors: Tensor
    company: Tensor


class StudentProcess(nn.Module):
    """cov(i, j) = f_i . f_j + s_i s_j (drift + same term + same department + same course + company) + noise_i.

    f holds a course's loading s on general ability, and its low-rank factors. Company is high for courses that
    the same students take, which finds topics that no id or department shows.
    """

    # Per course, and a last row for padding: loading, noise variance, factors.
    table: Tensor
    company: Tensor
    # The five local variances, the drift's rate per year, and how fast company falls with distance.
    kernel: Tensor

    def __init__(self, config: ProcessConfig, vocabulary: Vocabulary, calendar: Calendar) -> None:
        super().__init__()
        self.config, self.calendar = config, calendar
        self.department = np.append(vocabulary.department_index, -1)
        for name in ("table", "company", "kernel"):
            self.register_buffer(name, torch.empty(0))

    def forward(self, evidence: Evidence, asked: Transcripts) -> Posterior:
        wanted, mean, explained, scatter = self._condition(evidence, asked)
        factors, loading, reduced = wanted.factors.numpy(), wanted.loading.numpy(), explained.numpy()
        prior = (factors * factors).sum(2) + loading * loading * sum(self.kernel.tolist()[:5]) + wanted.noise.numpy()
        variance = prior - (reduced * reduced).sum(1)
        return Posterior(mean[wanted.filled], variance[wanted.filled], scatter[asked.student])

    def correlation(self, evidence: Evidence, asked: Transcripts) -> Array:
        """How one student's outcomes in the asked courses move together."""
        wanted, _, explained, _ = self._condition(evidence, asked)
        joint = self._covariance(wanted, wanted) + wanted.noise.diag_embed() - explained.mT @ explained
        deviation = joint[0].diagonal().sqrt()
        return (joint[0] / deviation / deviation[:, None]).numpy()

    def kinship(self, history: Transcripts) -> Array:
        """Students x courses: how far each course is taken by the same students as theirs, from 0 to 1."""
        weights = np.ones(len(history), np.float32)
        centre = nn.functional.normalize(sum_rows(self.company, history.course, history.offsets, weights), dim=1)
        return (centre @ self.company[:-1].T).clamp(0, 1).numpy()

    def fit(self, levels: Levels, evidence: Evidence, run: Run) -> None:
        rng, rows = run.seeded(), evidence.rows
        students = np.flatnonzero(rows.lengths)
        self.company = _company(rows.take(sample(rows.count, COMPANY_STUDENTS, rng)), len(self.department))
        belief = _Belief(self.config.rank, levels, timed=len(self.calendar.seasons) > 0)

        def loss(batch: Array, _: float) -> Tensor:
            own = evidence.take(students[batch])
            own = own.where(rng.random(len(own.rows)) * own.rows.lengths[own.rows.student] < TRAINING_ROWS)
            self.table, self.kernel = belief(draw=True)
            grid = self._grid(own.rows)
            factor = self._factor(grid)
            white = torch.linalg.solve_triangular(factor, _spread(own.deviation, grid), upper=False)
            surprise: Tensor = white.square().sum() / 2 + factor.diagonal(dim1=1, dim2=2).log().sum()
            return surprise / len(own.rows) + belief.divergence() / len(rows)

        run.fit("process", belief, self.config, len(students), loss)
        with torch.no_grad():
            self.table, self.kernel = belief(draw=False)

    def _condition(self, evidence: Evidence, asked: Transcripts) -> tuple[_Grid, Array, Tensor, Array]:
        rows, older = evidence.rows, None
        if rows.lengths.max() > EXACT_ROWS:
            recent = rows.position >= rows.lengths[rows.student] - EXACT_ROWS
            evidence, older = evidence.where(recent), evidence.where(~recent)
        seen, wanted = self._grid(evidence.rows), self._grid(asked)
        outcomes, start = _spread(evidence.deviation, seen), np.zeros((), np.float32)
        if older:
            weights, root = self._weights(older)
            outcomes, start = outcomes - seen.factors @ weights, (wanted.factors @ weights).numpy()[:, :, 0]
            seen, wanted = seen._replace(factors=seen.factors @ root), wanted._replace(factors=wanted.factors @ root)
        sides = torch.cat([outcomes, self._covariance(seen, wanted)], 2)
        solved = torch.linalg.solve_triangular(self._factor(seen), sides, upper=False)
        products = (solved[:, :, :1].mT @ solved).numpy()[:, 0]
        scatter = (products[:, 0] + 4) / (evidence.rows.lengths + 4)
        return wanted, start + products[:, 1:], solved[:, :, 1:], scatter

    def _weights(self, evidence: Evidence) -> tuple[Tensor, Tensor]:
        """The mean of each student's factor weights, and a root of their covariance. Local effects count as noise."""
        grid = self._grid(evidence.rows)
        scaled = grid.factors / (grid.noise + grid.loading.square() * self.kernel[:5].sum())[:, :, None]
        covariance = torch.linalg.inv(scaled.mT @ grid.factors + torch.eye(scaled.shape[2]))
        return covariance @ (scaled.mT @ _spread(evidence.deviation, grid)), torch.linalg.cholesky(covariance)

    def _grid(self, rows: Transcripts) -> _Grid:
        filled = np.arange(rows.lengths.max()) < rows.lengths[:, None]
        course, years = np.full(filled.shape, len(self.department) - 1), np.zeros(filled.shape, np.float32)
        course[filled], years[filled] = rows.course, self.calendar.years(rows.term)
        index = torch.from_numpy(course)
        own, company = torch.embedding(self.table, index), torch.embedding(self.company, index)
        numbers, departments, times = torch.from_numpy(np.array([course, self.department[course], years], np.float32))
        return _Grid(filled, numbers, departments, times, own[:, :, 0], own[:, :, 1], own[:, :, 2:], company)

    def _covariance(self, left: _Grid, right: _Grid) -> Tensor:
        drift, term, department, course, company, rate, sharpness = self.kernel.unbind()
        local = drift * ((left.years.unsqueeze(2) - right.years.unsqueeze(1)).abs_() * -rate).exp_()
        local.addcmul_(company, ((left.company @ right.company.mT).sub_(1) * sharpness).exp_())
        for variance, one, other in (
            (term, left.years, right.years),
            (department, left.department, right.department),
            (course, left.course, right.course),
        ):
            local.addcmul_(variance, torch.eq(one.unsqueeze(2), other.unsqueeze(1), out=torch.empty_like(local)))
        return (local * left.loading.unsqueeze(2) * right.loading.unsqueeze(1)).baddbmm_(left.factors, right.factors.mT)

    def _factor(self, grid: _Grid) -> Tensor:
        factor: Tensor = torch.linalg.cholesky(self._covariance(grid, grid) + grid.noise.diag_embed())
        return factor


class _Belief(nn.Module):
    """A Gaussian belief about each course's log loading, log noise and factors.

    Each column's prior variance is the one that maximises the variational bound, so no penalty needs tuning.
    """

    def __init__(self, rank: int, levels: Levels, timed: bool) -> None:
        super().__init__()
        self.level = levels.lasting
        self.in_use = torch.tensor([timed, timed, True, timed, True, True, True])
        self.centre = nn.Parameter(torch.randn(len(self.level), 2 + rank) * 0.03)
        self.log_doubt = nn.Parameter(torch.full(self.centre.shape, -3.0))
        self.log_kernel = nn.Parameter(torch.tensor([0.1, 0.04, 0.03, 0.03, 0.05, 0.5, 3.0]).log())
        self.log_ability, self.log_noise = nn.Parameter(torch.tensor(-0.8)), nn.Parameter(torch.tensor(-0.8))
        # How loading and noise follow a course's level: grades bunch under the top of the scale.
        self.by_level = nn.Parameter(torch.zeros(2))

    def forward(self, draw: bool) -> tuple[Tensor, Tensor]:
        doubt = self.log_doubt.exp()
        values = self.centre + doubt * torch.randn_like(doubt) if draw else self.centre
        loading, noise = (values[:, :2] + self.by_level * self.level[:, None]).exp().unbind(1)
        noise = noise * self.log_noise.exp() + 0.01 + (0 if draw else doubt[:, 2:].square().sum(1))
        table = torch.column_stack([loading, noise, loading * self.log_ability.exp(), values[:, 2:]])
        padding = torch.eye(2, table.shape[1])[1:]
        return torch.cat([table, padding]), self.log_kernel.exp() * self.in_use

    def divergence(self) -> Tensor:
        prior = (self.centre.square() + (2 * self.log_doubt).exp()).mean(0)
        return (prior.log() / 2 - self.log_doubt).sum()


def _company(rows: Transcripts, courses: int) -> Tensor:
    """Unit vectors whose products approximate the cosine between courses' sets of students."""
    weight = torch.tensor(np.bincount(rows.course)[rows.course] ** -0.5, dtype=torch.float32)
    cells = torch.from_numpy(np.stack([rows.course, rows.student]))
    incidence = torch.sparse_coo_tensor(cells, weight, (courses, rows.count), check_invariants=False).coalesce()
    directions, strengths, _ = torch.svd_lowrank(incidence, min(COMPANY_RANK, courses, rows.count))
    return nn.functional.normalize(directions * strengths, dim=1, eps=1e-3).contiguous()


def _spread(values: Array, grid: _Grid) -> Tensor:
    padded = np.zeros(grid.filled.shape, np.float32)
    padded[grid.filled] = values
    return torch.from_numpy(padded[:, :, None])

"""How a course's level moves from term to term."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.data.records import YEAR
from models.training.trainer import minimise

# The kernel's four numbers are clear from so many courses.
TUNING_COURSES = 400
TUNING_STEPS = 12


class _Kernel(NamedTuple):
    course_variance: float
    drift_variance: float
    offering_variance: float
    drift_years: float


# Where the search starts, and what tiny data is pulled to. With one term, only the course's own variance shows.
_PRIOR, _PRIOR_FOR_ONE_TERM = _Kernel(0.08, 0.03, 0.02, 3.0), _Kernel(0.1, 1e-6, 1e-6, 1.0)


class Levels(NamedTuple):
    """A figure for each course: in each past term, in a term to come, and over the terms in which it was taken."""

    by_term: Array
    coming: Array
    mean: Array


class Drift:
    """A Gaussian process over terms, shared by all courses. Its data is courses x terms of means and precisions."""

    def __init__(self, terms: Array) -> None:
        terms_per_year = len(terms) / max(1.0, (terms[-1] - terms[0]) / YEAR)
        # One more position stands for a term to come.
        years = torch.arange(len(terms) + 1, dtype=torch.float64) / max(terms_per_year, 1.0)
        self.years_apart = (years[:, None] - years).abs()
        self.log_prior = torch.tensor(_PRIOR if len(terms) > 1 else _PRIOR_FOR_ONE_TERM).double().log()
        self.log_kernel = self.log_prior.clone().requires_grad_()

    def tune(self, means: Array, precision: Array) -> None:
        taken = np.flatnonzero(precision.any(1))
        some = taken[:: 1 + len(taken) // TUNING_COURSES]
        observed, root = torch.tensor(means[some]), torch.tensor(precision[some]).sqrt()
        minimise(lambda: self._nll(observed, root), [self.log_kernel], TUNING_STEPS)

    def condition(self, precision: Array) -> None:
        root = torch.tensor(precision).sqrt()
        with torch.no_grad():
            covariance = self._covariance()
            inverse = root[:, :, None] * torch.cholesky_inverse(self._cholesky(covariance, root)) * root[:, None, :]
        self.inverse, self.covariance = inverse.numpy(), covariance.numpy()
        self.term_shares = precision / np.maximum(precision.sum(1, keepdims=True), 1e-9)
        cross = self.covariance[:-1]
        by_term = (self.covariance.diagonal() - ((self.inverse @ cross) * cross).sum(1)).clip(0)
        across = self.term_shares @ cross[:, :-1]
        of_mean = (across * (self.term_shares - self._solve(across))).sum(1).clip(0)
        self.variance = Levels(by_term[:, :-1], by_term[:, -1], of_mean)

    def posterior_mean(self, means: Array, prior: Array) -> Levels:
        """`prior` is each course's expected level before its own rows are seen."""
        levels = prior[:, None] + self._solve(means - prior[:, None]) @ self.covariance[:-1]
        past = levels[:, :-1]
        return Levels(past, levels[:, -1], prior + ((past - prior[:, None]) * self.term_shares).sum(1))

    def course_means(self, means: Array) -> tuple[Array, Array]:
        """Each course's generalised least-squares mean, and its precision."""
        weights = self.inverse.sum(2)
        return (weights * means).sum(1) / np.maximum(weights.sum(1), 1e-9), weights.sum(1)

    def _solve(self, values: Array) -> Array:
        return np.asarray((self.inverse @ values[:, :, None])[:, :, 0])

    def _covariance(self) -> Tensor:
        course, drift, offering, drift_years = self.log_kernel.clamp(-15, 4).exp()
        drifting = drift * (-self.years_apart / drift_years).exp()
        covariance: Tensor = course + drifting + offering * (self.years_apart == 0)
        return covariance

    def _cholesky(self, covariance: Tensor, root: Tensor) -> Tensor:
        scaled = root[:, :, None] * covariance[:-1, :-1] * root[:, None, :]
        cholesky: Tensor = torch.linalg.cholesky(scaled + torch.eye(root.shape[1]))
        return cholesky

    def _nll(self, means: Tensor, root: Tensor) -> Tensor:
        """Negative log marginal likelihood, with a weak prior on the kernel."""
        cholesky = self._cholesky(self._covariance(), root)
        whitened: Tensor = torch.linalg.solve_triangular(cholesky, (root * means)[:, :, None], upper=False)
        nll = whitened.square().sum() / 2 + cholesky.diagonal(dim1=1, dim2=2).log().sum()
        penalty = (self.log_kernel - self.log_prior).square().sum() / 4
        return (nll + penalty) / len(means)

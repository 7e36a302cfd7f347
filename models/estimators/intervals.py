"""The distribution of a grade around its estimate."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.training.trainer import minimise

SHARES = np.linspace(0.01, 0.99, 99)
EIGHTY_PERCENT = np.array([9, 89])
# Errors are kept for bands of estimates, each of about so many rows.
BAND_ROWS, MOST_BANDS = 300, 10
# Rows of one term err together, so they say less than they seem to. This many count as much as the bell curve.
NORMAL_PRIOR_ROWS = 1000
# Half the precision of the prior on each coefficient of the correction.
CORRECTION_PENALTY = 10.0


class GradeForecast(NamedTuple):
    """From 0 (worst) to 1 (best)."""

    estimate: Array
    std: Array


class StdCorrection(nn.Module):
    """log(std / the Gaussian process's std) is a regression on the estimate and the record's length.

    Weak students' grades and short records are less sure than a Gaussian model makes them.
    """

    coefficients: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("coefficients", torch.zeros(4))

    def forward(self, estimate: Array, std: Array, record_rows: Array) -> Array:
        return np.asarray(std * np.exp(self.coefficients.numpy() @ self._design(estimate, record_rows)))

    def fit(self, estimate: Array, std: Array, record_rows: Array, truth: Array) -> None:
        design = torch.tensor(self._design(estimate, record_rows))
        squared_errors = torch.tensor(((truth - estimate) / std) ** 2, dtype=torch.float32)
        coefficients = torch.zeros(len(design), requires_grad=True)

        def loss() -> Tensor:
            log_scale = coefficients @ design
            nll = (log_scale + squared_errors * (-2 * log_scale).exp() / 2).sum()
            return (nll + CORRECTION_PENALTY * coefficients.square().sum()) / len(truth)

        minimise(loss, [coefficients])
        self.coefficients = coefficients.detach()

    @staticmethod
    def _design(estimate: Array, record_rows: Array) -> Array:
        # About -1 to 1 over the estimates that are usual.
        height = (estimate - 0.6) * 4
        return np.array([np.ones(len(height)), height, height**2 / 2, (record_rows + 1.0) ** -0.5], np.float32)


class Quantiles(nn.Module):
    """Quantiles of held-out errors, in units of each forecast's own standard deviation.

    They are kept for several heights of estimate, since grades near the top of the scale can only fall.
    """

    heights: Tensor
    table: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("heights", torch.empty(0))
        self.register_buffer("table", torch.empty(0))

    def forward(self, forecast: GradeForecast, columns: Array) -> Array:
        """For each of `columns`, which index SHARES, a row with that quantile of every forecast."""
        heights, table = self.heights.numpy(), self.table.numpy()
        errors = np.array([np.interp(forecast.estimate, heights, table[column]) for column in columns])
        quantiles: Array = forecast.estimate + forecast.std * errors
        return quantiles.clip(0, 1)

    def interval(self, forecast: GradeForecast) -> tuple[Array, Array]:
        low, high = self.forward(forecast, EIGHTY_PERCENT)
        return np.minimum(low, forecast.estimate), np.maximum(high, forecast.estimate)

    def fit(self, forecast: GradeForecast, truth: Array) -> None:
        errors = (truth - forecast.estimate) / forecast.std
        bands = np.array_split(forecast.estimate.argsort(), int(np.clip(len(truth) // BAND_ROWS, 1, MOST_BANDS)))
        self.heights = torch.tensor([float(forecast.estimate[band].mean()) for band in bands])
        observed = np.stack([np.quantile(errors[band], SHARES, method="weibull") for band in bands], 1)
        normal = torch.special.ndtri(torch.tensor(SHARES))[:, None]
        trust = len(truth) / (len(truth) + NORMAL_PRIOR_ROWS)
        self.table = (trust * torch.tensor(observed) + (1 - trust) * normal).float()

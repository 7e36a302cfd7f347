"""The distribution of a grade around its estimate."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array

SHARES = np.linspace(0.01, 0.99, 99)
EIGHTY_PERCENT = np.array([9, 89])


class Quantiles(nn.Module):
    """Quantiles of held-out errors, in units of each forecast's own deviation.

    They are kept for several heights of estimate, since grades near the top of the scale can only fall.
    """

    heights: Tensor
    table: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("heights", torch.empty(0))
        self.register_buffer("table", torch.empty(0))

    def forward(self, estimate: Array, deviation: Array, columns: Array) -> Array:
        """For each of `columns`, which index SHARES, a row with that quantile of every forecast."""
        heights, table = self.heights.numpy(), self.table.numpy()
        errors = np.array([np.interp(estimate, heights, table[column]) for column in columns])
        return np.asarray(np.minimum(np.maximum(estimate + deviation * errors, 0), 1))

    def interval(self, estimate: Array, deviation: Array) -> tuple[Array, Array]:
        low, high = self.forward(estimate, deviation, EIGHTY_PERCENT)
        return np.minimum(low, estimate), np.maximum(high, estimate)

    def fit(self, estimate: Array, deviation: Array, truth: Array) -> None:
        errors = (truth - estimate) / deviation
        bands = np.array_split(estimate.argsort(), int(np.clip(len(truth) // 400, 1, 10)))
        self.heights = torch.tensor([float(estimate[band].mean()) for band in bands])
        table = np.stack([np.quantile(errors[band], SHARES, method="weibull") for band in bands], 1)
        # Rows of one term err together, so a few thousand say less than they seem to. They are pulled to the bell
        # curve that the deviation was fitted for.
        trust = len(truth) / (len(truth) + 1500)
        normal = torch.special.ndtri(torch.tensor(SHARES))[:, None]
        self.table = (trust * torch.tensor(table) + (1 - trust) * normal).float()

"""Weights for a task's members, fitted on validation rows."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import iadd

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.training.trainer import minimise

# A Gaussian prior with a deviation of 0.2 on each weight.
PULL = 12.5


class Blend(nn.Module):
    """A weighted sum. No weight is negative, and few rows move the weights only a little from their `start`."""

    weights: Tensor
    bias: Tensor

    def __init__(self, start: dict[str, float]) -> None:
        super().__init__()
        self.start = start
        self.register_buffer("weights", torch.tensor(list(start.values())))
        self.register_buffer("bias", torch.zeros(()))

    def forward(self, members: dict[str, Array]) -> Array:
        terms = (weight * members[name] for name, weight in self.shares().items())
        return np.asarray(reduce(iadd, terms, self.bias.item()))

    def shares(self) -> dict[str, float]:
        return dict(zip(self.start, self.weights.tolist(), strict=True))

    def fit_mean(self, members: dict[str, Array], truth: Array) -> None:
        """Least squares, with weights that add up to one."""
        values, target = self._stack(members), torch.tensor(truth)
        noise = (values @ self.weights - target).square().mean() + 1e-9
        self._fit(values, lambda blend: (blend - target).square().sum() / (2 * noise), len(target), convex=True)

    def fit_odds(self, members: dict[str, Array], labels: Array, weight: Array | None = None) -> None:
        """Logistic regression, which also calibrates."""
        target, counts = torch.tensor(labels, dtype=torch.float32), None if weight is None else torch.tensor(weight)
        loss = nn.BCEWithLogitsLoss(counts, reduction="sum")
        self._fit(self._stack(members), lambda blend: loss(blend, target), len(target))

    def _stack(self, members: dict[str, Array]) -> Tensor:
        columns: Sequence[Array] = np.broadcast_arrays(*(members[name] for name in self.start))
        return torch.tensor(np.stack(columns, -1), dtype=torch.float32)

    def _fit(self, values: Tensor, loss: Callable[[Tensor], Tensor], rows: int, convex: bool = False) -> None:
        start = torch.tensor(list(self.start.values()))
        root, bias = (start + 0.01).sqrt().requires_grad_(), torch.zeros((), requires_grad=not convex)

        def weights() -> Tensor:
            return root.square() / root.square().sum() if convex else root.square()

        def objective() -> Tensor:
            pull = (weights() - start).square().sum() * PULL + bias.square() * PULL / 4
            return (loss(values @ weights() + bias) + pull) / rows

        minimise(objective, [root] if convex else [root, bias])
        self.weights, self.bias = weights().detach(), bias.detach()


class ClassBlend(nn.Module):
    """A softmax at a fitted temperature, mixed with the base: some students change course whatever they have taken."""

    # The network's sharpness, and the base's share.
    settings: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("settings", torch.tensor([1.0, 0.02]))

    def forward(self, logits: Tensor, base: Tensor) -> Tensor:
        sharpness, share = self.settings.unbind()
        return (logits * sharpness).softmax(1).lerp(base, share)

    def shares(self) -> dict[str, float]:
        share = self.settings[1].item()
        return {"mlp": 1 - share, "base": share}

    def fit(self, logits: Tensor, base: Tensor, truth: Tensor) -> None:
        start = torch.tensor([0.0, -4.0])
        free = start.clone().requires_grad_()

        def objective() -> Tensor:
            self.settings = torch.stack([free[0].exp(), free[1].sigmoid()])
            pull = PULL * free[0].square() + (free - start)[1].square() / 4
            return (pull - (truth * (self.forward(logits, base) + 1e-12).log()).sum()) / len(truth)

        minimise(objective, [free])
        with torch.no_grad():
            objective()

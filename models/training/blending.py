"""Weights for a task's members, fitted on validation rows."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.training.trainer import minimise

# Half the precision of a Gaussian prior with a standard deviation of 0.2, on each weight.
WEIGHT_PENALTY = 12.5
# The same with 0.4, on the bias.
BIAS_PENALTY = WEIGHT_PENALTY / 4


class Blend(nn.Module):
    """A weighted sum. No weight is negative, and few rows move the weights only a little from their `prior`."""

    weights: Tensor
    bias: Tensor

    def __init__(self, prior: Mapping[str, float]) -> None:
        super().__init__()
        self.prior = dict(prior)
        self.register_buffer("weights", torch.tensor(list(prior.values())))
        self.register_buffer("bias", torch.zeros(()))

    def forward(self, members: Mapping[str, Array]) -> Array:
        (first, weight), *others = [(name, weight) for name, weight in self.shares().items() if weight]
        total = weight * members[first] + self.bias.item()
        for name, weight in others:
            total += weight * members[name]
        return np.asarray(total)

    def shares(self) -> dict[str, float]:
        return dict(zip(self.prior, self.weights.tolist(), strict=True))

    def fit_mean(self, members: Mapping[str, Array], truth: Array, left_out: Collection[str] = ()) -> None:
        """Least squares, with weights that add up to one."""
        values, target = self._stack(members), torch.tensor(truth)
        noise = (values.mean(1) - target).square().mean() + 1e-9
        self._fit(values, lambda blend: (blend - target).square().sum() / (2 * noise), left_out, convex=True)

    def fit_odds(
        self, members: Mapping[str, Array], labels: Array, counts: Array | None = None, left_out: Collection[str] = ()
    ) -> None:
        """Logistic regression, which also calibrates. Each row stands for `counts` rows."""
        target = torch.tensor(labels, dtype=torch.float32)
        nll = nn.BCEWithLogitsLoss(None if counts is None else torch.tensor(counts).float(), reduction="sum")
        self._fit(self._stack(members), lambda blend: nll(blend, target), left_out, convex=False)

    def _stack(self, members: Mapping[str, Array]) -> Tensor:
        columns = np.broadcast_arrays(*(members[name] for name in self.prior))
        return torch.tensor(np.stack(columns, -1), dtype=torch.float32)

    def _fit(self, values: Tensor, nll: Callable[[Tensor], Tensor], left_out: Collection[str], convex: bool) -> None:
        in_use = torch.tensor([name not in left_out for name in self.prior])

        def allowed(weights: Tensor) -> Tensor:
            return weights * in_use / (weights * in_use).sum() if convex else weights * in_use

        # Weights are squares, so that none is negative. The offset lets one that starts at zero move.
        start = torch.tensor(list(self.prior.values())) + 0.01
        prior, root = allowed(start), start.sqrt().requires_grad_()
        bias = torch.zeros((), requires_grad=not convex)

        def objective() -> Tensor:
            weights = allowed(root.square())
            penalty = WEIGHT_PENALTY * (weights - prior).square().sum() + BIAS_PENALTY * bias.square()
            return (nll(values @ weights + bias) + penalty) / len(values)

        minimise(objective, [root] if convex else [root, bias])
        self.weights, self.bias = allowed(root.square()).detach(), bias.detach()


class ClassBlend(nn.Module):
    """softmax(the network's logits at a fitted temperature + naive Bayes), mixed with the base.

    The base is there because some students change course whatever they have taken.
    """

    # The base's share starts small, and its log odds have a loose prior.
    PRIOR_LOG_ODDS, LOG_ODDS_PENALTY = -4.0, 0.25
    PRIOR_BAYES_WEIGHT = 0.25
    inverse_temperature: Tensor
    bayes_weight: Tensor
    base_share: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("inverse_temperature", torch.tensor(1.0))
        self.register_buffer("bayes_weight", torch.tensor(0.0))
        self.register_buffer("base_share", torch.tensor(self.PRIOR_LOG_ODDS).sigmoid())

    def forward(self, members: Mapping[str, Tensor]) -> Tensor:
        logits = members["mlp"] * self.inverse_temperature
        if "bayes" in members:
            logits = logits + members["bayes"] * self.bayes_weight
        return logits.softmax(1).lerp(members["base"], self.base_share)

    def shares(self) -> dict[str, float]:
        base = self.base_share.item()
        return {"mlp": 1 - base, "bayes": self.bayes_weight.item(), "base": base}

    def fit(self, members: Mapping[str, Tensor], truth: Tensor) -> None:
        log_scale = torch.zeros((), requires_grad=True)
        log_odds = torch.tensor(self.PRIOR_LOG_ODDS, requires_grad=True)
        root = torch.tensor(self.PRIOR_BAYES_WEIGHT**0.5, requires_grad=True)

        def objective() -> Tensor:
            self.inverse_temperature, self.base_share = log_scale.exp(), log_odds.sigmoid()
            self.bayes_weight = root.square()
            nll = -(truth * (self.forward(members) + 1e-12).log()).sum()
            penalty = WEIGHT_PENALTY * (log_scale**2 + (self.bayes_weight - self.PRIOR_BAYES_WEIGHT) ** 2)
            penalty = penalty + self.LOG_ODDS_PENALTY * (log_odds - self.PRIOR_LOG_ODDS) ** 2
            return (nll + penalty) / len(truth)

        minimise(objective, [log_scale, root, log_odds])
        with torch.no_grad():
            objective()

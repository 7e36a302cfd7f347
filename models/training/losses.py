"""Losses, as pure functions of scores and labels."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus


def squared(margin: Tensor) -> Tensor:
    """(1 - z)^2 with z = y * score and y = +-1, which is (y - score)^2."""
    return (1 - margin).square()


def smooth_hinge(margin: Tensor) -> Tensor:
    """1/2 - z for z <= 0, (1 - z)^2 / 2 for 0 < z < 1, else 0 (Rennie and Srebro, 2005; Drumond et al.)."""
    return (1 - margin.clamp(0, 1)).square() / 2 - margin.clamp(max=0)


def bpr(preferred: Tensor, other: Tensor) -> Tensor:
    """-log sigmoid(preferred - other) (Rendle et al., 2009)."""
    return softplus(other - preferred)


def log_loss(logits: Tensor, taken: Tensor, weight: Tensor) -> Tensor:
    """-log f over taken courses and -log(1 - f) over the others, weighted, summed and averaged over students."""
    return binary_cross_entropy_with_logits(logits, taken, weight, reduction="sum") / len(logits)


def balanced_loss(logits: Tensor, taken: Tensor, weight: Tensor) -> Tensor:
    """-mean over taken of log f - mean over untaken of log(1 - f), for each student (Li)."""
    counted = weight > 0
    sides = [side / side.sum(1, keepdim=True).clamp(min=1) for side in (taken * counted, (1 - taken) * counted)]
    return log_loss(logits, taken, weight * (sides[0] + sides[1]))

"""Losses, as pure functions of scores and labels."""

from typing import Any

from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import softplus

# Single precision cannot tell a smaller chance of what happened from none.
SMALLEST_LIKELIHOOD = 1e-7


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
    loss: Tensor = _LogLoss.apply(logits, taken, weight)
    return loss


def balanced_loss(logits: Tensor, taken: Tensor, weight: Tensor) -> Tensor:
    """-mean over taken of log f - mean over untaken of log(1 - f), for each student (Li)."""
    counted = weight > 0
    sides = [side / side.sum(1, keepdim=True).clamp(min=1) for side in (taken * counted, (1 - taken) * counted)]
    return log_loss(logits, taken, weight * (sides[0] + sides[1]))


class _LogLoss(Function):
    """The loss and its gradient share one sigmoid. Over a whole catalogue, torch's own takes twice as long."""

    @staticmethod
    def forward(context: Any, logits: Tensor, taken: Tensor, weight: Tensor) -> Tensor:
        error = logits.sigmoid().sub_(taken)
        log_likelihood = error.abs().neg_().add_(1).clamp_(min=SMALLEST_LIKELIHOOD).log_()
        context.save_for_backward(error.mul_(weight))
        return -log_likelihood.mul_(weight).sum() / len(logits)

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, None, None]:
        (weighted_error,) = context.saved_tensors
        return weighted_error * (upstream[0] / len(weighted_error)), None, None

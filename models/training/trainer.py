"""The training loop that every model shares."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.errors import CoursecastError
from models.evaluation.backtest import Curve
from models.training.config import Fitting

# The loss on some examples, given also how far training has come, from 0 to 1.
Loss = Callable[[Array, float], Tensor]
# A model's name, its steps so far, and its steps at most.
Progress = Callable[[str, int, int], None]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu": nn.functional.gelu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}


@dataclass
class Run:
    """A seed and a progress display, and what early stopping found, so that a refit can train as long."""

    seed: int = 0
    progress: Progress = lambda name, done, total: None
    prefix: str = ""
    curves: dict[str, Curve] = field(default_factory=dict)

    def task(self, name: str) -> "Run":
        return replace(self, prefix=f"{name}: ", curves={})

    def seeded(self) -> np.random.Generator:
        torch.manual_seed(self.seed)
        return np.random.default_rng(self.seed)

    def fit(
        self,
        name: str,
        model: nn.Module,
        config: Fitting,
        examples: int,
        loss: Loss,
        validate: Callable[[], float] | None = None,
    ) -> None:
        """Train, and leave in `model` a running average of its weights, which generalises better than the last."""
        per_epoch = math.ceil(examples / config.batch_size)
        most = min(config.epochs * per_epoch, config.max_steps)
        refit = validate is None and name in self.curves
        steps = min(most, math.ceil(self.curves[name].best_epochs * per_epoch)) if refit else most
        label = self.prefix + name
        check_every = min(max(per_epoch, 10), 100)
        optimiser, weights = _optimiser(model, config), [p.detach() for p in model.parameters()]
        average = [weight.clone() for weight in weights]
        curve, losses, best = Curve(), [], None
        batches = _batches(examples, config.batch_size, np.random.default_rng(self.seed))
        model.train()
        for step in range(1, steps + 1):
            optimiser.zero_grad()
            value = loss(next(batches), step / most)
            losses.append(value.item())
            if not math.isfinite(losses[-1]):
                raise CoursecastError(f"Training diverged ({label}), so nothing was stored. Lower its learning_rate.")
            value.backward()
            optimiser.step()
            torch._foreach_lerp_(average, weights, max(0.01, 5 / (step + 4)))
            self.progress(label, step, steps)
            if validate and (step % check_every == 0 or step == steps):
                with _swapped(model, weights, average):
                    score = validate()
                    if score < min(curve.validation, default=math.inf):
                        best = {key: tensor.clone() for key, tensor in model.state_dict().items()}
                        curve.best_epochs = step / per_epoch
                curve.steps.append(step)
                curve.training.append(float(np.mean(losses[-check_every:])))
                curve.validation.append(score)
                if len(curve.steps) - 1 - int(np.argmin(curve.validation)) >= config.patience:
                    break
        torch._foreach_copy_(weights, average)
        if best:
            model.load_state_dict(best)
            self.curves[name] = curve
        model.zero_grad()
        model.eval()
        self.progress(label, steps, steps)


def minimise(loss: Callable[[], Tensor], parameters: list[Tensor], steps: int = 50) -> None:
    """For the small smooth problems: variances, blend weights, calibration."""
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe", tolerance_change=1e-8)

    def closure() -> Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value

    with torch.enable_grad():
        optimiser.step(closure)


def _optimiser(model: nn.Module, config: Fitting) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": config.weight_decay},
        {"params": [p for p in model.parameters() if p.dim() <= 1], "weight_decay": 0.0},
    ]
    if config.optimiser == "momentum":
        return torch.optim.SGD(groups, config.learning_rate, config.momentum)
    return torch.optim.AdamW(groups, config.learning_rate, (config.momentum, 0.99), fused=True)


def _batches(examples: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from np.array_split(rng.permutation(examples), math.ceil(examples / size))


@contextmanager
def _swapped(model: nn.Module, weights: list[Tensor], others: list[Tensor]) -> Iterator[None]:
    kept = [weight.clone() for weight in weights]
    torch._foreach_copy_(weights, others)
    model.eval()
    with torch.no_grad():
        yield
    torch._foreach_copy_(weights, kept)
    model.train()

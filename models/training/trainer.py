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
from models.evaluation.quality import Curve
from models.training.config import Fitting

# The loss on some examples.
Loss = Callable[[Array], Tensor]
# A model's name, its steps so far, and its steps at most.
Progress = Callable[[str, int, int], None]

# Validation runs once an epoch, within these bounds on the steps between.
FEWEST_STEPS_PER_CHECK, MOST_STEPS_PER_CHECK = 10, 100
# The running average of the weights looks back over a fifth of the steps so far, and at most this many.
LONGEST_AVERAGE = 100
# Updating the average costs half as much as a step, and neighbouring steps differ little.
STEPS_PER_AVERAGE = 5
# A member that trains on from its backtest has less to learn, and gets this share of its steps.
TRAINING_ON_SHARE = 0.5


def no_progress(name: str, done: int, total: int) -> None:
    return None


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """Adam's moments for rare courses decay to denormal numbers, on which Intel processors are ten times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@dataclass
class Trainer:
    """Remembers where early stopping ended, so that a refit on all rows can train as long."""

    seed: int = 0
    progress: Progress = no_progress
    label: str = ""
    curves: dict[str, Curve] = field(default_factory=dict)

    def labelled(self, label: str) -> Trainer:
        """The same curves, under another name in the progress display."""
        return replace(self, label=label)

    def seeded(self) -> np.random.Generator:
        torch.manual_seed(self.seed)
        return np.random.default_rng(self.seed)

    @denormals_flushed()
    def fit(
        self,
        name: str,
        model: nn.Module,
        config: Fitting,
        examples: int,
        loss: Loss | list[Loss],
        validate: Callable[[], float] | None = None,
    ) -> None:
        """Train, and leave in `model` a running average of its weights, which generalises better than the last.

        Several losses are stages: each has its share of the steps, and ends early when validation stops gaining.
        """
        stages = loss if isinstance(loss, list) else [loss]
        per_epoch = math.ceil(examples / config.batch_size)
        steps = min(config.epochs * per_epoch, config.max_steps)
        ends = [math.ceil(steps * (stage + 1) / len(stages)) for stage in range(len(stages))]
        if validate is None and name in self.curves:
            found = self.curves[name]
            steps = min(steps, math.ceil(found.best_epochs * per_epoch))
            if found.unfinished:
                steps = math.ceil(steps * TRAINING_ON_SHARE)
            ends = [min(steps, math.ceil(epochs * per_epoch)) for epochs in found.stage_epochs[:-1]] + [steps]
        check_every = min(max(per_epoch, FEWEST_STEPS_PER_CHECK), MOST_STEPS_PER_CHECK)
        # Like a prior, the second part counts for much on small data and fades on large.
        weight_decay = config.weight_decay + config.epoch_decay / per_epoch
        descent = _Descent(model, _optimiser(model, config, weight_decay), f"{self.label}: {name}")
        batches = _batches(examples, config.batch_size, np.random.default_rng(self.seed))
        curve, best = Curve(), None
        for stage_loss, end in zip(stages, ends, strict=True):
            checks_without_gain = 0
            while descent.steps < end and checks_without_gain < config.patience:
                losses = [descent.step(stage_loss(next(batches))) for _ in range(min(check_every, end - descent.steps))]
                self.progress(descent.label, descent.steps, steps)
                if validate and descent.steps >= min(config.min_steps, end):
                    checks_without_gain += 1
                    with descent.averaged():
                        score = validate()
                        if score < min(curve.validation, default=math.inf):
                            best = {key: tensor.clone() for key, tensor in model.state_dict().items()}
                            curve.best_epochs, checks_without_gain = descent.steps / per_epoch, 0
                    curve.add(descent.steps, float(np.mean(losses)), score)
            curve.stage_epochs.append(descent.steps / per_epoch)
        descent.finish()
        if best:
            model.load_state_dict(best)
            curve.unfinished = descent.steps == config.max_steps and checks_without_gain < config.patience
            self.curves[name] = curve
        self.progress(descent.label, steps, steps)


class _Descent:
    """An optimiser, and a running average of the weights that it visits."""

    def __init__(self, model: nn.Module, optimiser: torch.optim.Optimizer, label: str) -> None:
        self.model, self.optimiser, self.label = model.train(), optimiser, label
        self.weights = [parameter.detach() for parameter in model.parameters()]
        self.average = [weight.clone() for weight in self.weights]
        self.steps = self.averaged_steps = 0

    def step(self, loss: Tensor) -> float:
        if not math.isfinite(loss.item()):
            raise CoursecastError(f"Training diverged ({self.label}), so nothing was stored. Lower its learning_rate.")
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.steps += 1
        if self.steps % STEPS_PER_AVERAGE == 0:
            self._update_average()
        return loss.item()

    @contextmanager
    def averaged(self) -> Iterator[None]:
        self._update_average()
        kept = [weight.clone() for weight in self.weights]
        torch._foreach_copy_(self.weights, self.average)
        self.model.eval()
        with torch.no_grad():
            yield
        torch._foreach_copy_(self.weights, kept)
        self.model.train()

    def finish(self) -> None:
        self._update_average()
        torch._foreach_copy_(self.weights, self.average)
        self.model.zero_grad()
        self.model.eval()

    def _update_average(self) -> None:
        window = min((self.steps + 4) / 5, LONGEST_AVERAGE)
        kept_share = (1 - 1 / window) ** (self.steps - self.averaged_steps)
        torch._foreach_lerp_(self.average, self.weights, 1 - kept_share)
        self.averaged_steps = self.steps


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


def _optimiser(model: nn.Module, config: Fitting, weight_decay: float) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": weight_decay},
        {"params": [p for p in model.parameters() if p.dim() <= 1], "weight_decay": 0.0},
    ]
    if config.optimiser == "momentum":
        return torch.optim.SGD(groups, config.learning_rate, config.momentum)
    return torch.optim.AdamW(groups, config.learning_rate, (config.momentum, 0.99), fused=True)


def _batches(examples: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from np.array_split(rng.permutation(examples), math.ceil(examples / size))

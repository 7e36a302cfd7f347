"""What the grade and the pass task share."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Self

import numpy as np

from models.arrays import Array
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.transcripts import Transcripts
from models.estimators.baseline import Baseline, Outcome
from models.estimators.gaussian_process import GaussianProcess
from models.estimators.member import Blueprint
from models.estimators.outcomes import OutcomeQuery
from models.evaluation.holdout import Holdout
from models.evaluation.splits import VALIDATION, Questions
from models.tasks.task import Task
from models.training.trainer import Trainer


class OutcomeTask(Task):
    outcome: ClassVar[Outcome]

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.baseline = Baseline(blueprint.vocabulary, self.outcome)

    @property
    def process(self) -> GaussianProcess | None:
        process = self.members._modules.get("process")
        return process if isinstance(process, GaussianProcess) else None

    def fit(self, rows: Transcripts, trainer: Trainer, validation: Questions | None = None) -> Self:
        self.baseline.fit(rows)
        training = OutcomeQuery.of(self.baseline, rows, rows)
        held_out = OutcomeQuery.of(self.baseline, validation.history, validation.asked) if validation else None
        for name in self.members:
            self.member(name).fit(training, trainer, held_out)
        return self.eval()

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        self.restart(trainer)
        self.fit(data.rows, trainer)

    @classmethod
    def fit_folds(
        cls, blueprint: Blueprint, layout: Layout, holdout: Holdout, parts: list[int], trainer: Trainer
    ) -> dict[int, Self]:
        """A model for each validation part. The first finds how long to train, and is the one that is tested."""
        folds = {}
        for part in parts:
            validation = holdout.questions(part, cls.outcome, trainer.seed) if part == VALIDATION else None
            trainer.seeded()
            folds[part] = cls(blueprint, layout).fit(holdout.training_rows(part), trainer, validation)
        return folds


def costs_of_leaving_out(members: list[str], loss_without: Callable[[list[str]], Array]) -> Mapping[str, float]:
    whole = max(float(np.mean(loss_without([]))), 1e-12)
    return {name: float(np.mean(loss_without([name]))) / whole - 1 for name in members}

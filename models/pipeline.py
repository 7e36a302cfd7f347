"""Backtest every task, then refit on all rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np
import torch
from torch import nn

from models.advice.enrolment import enrolment_errors, expected_enrolment
from models.arrays import Array
from models.artifacts.manifest import DataSummary, Manifest
from models.data.dataset import Dataset
from models.data.records import NO_TERM
from models.errors import UnsupportedError
from models.estimators.intervals import Quantiles
from models.evaluation.backtest import Backtest, Task
from models.evaluation.holdout import set_exam
from models.evaluation.splits import TEST
from models.tasks.course_backtest import backtest_courses, course_examples
from models.tasks.forecaster import Forecaster
from models.tasks.grades import backtest_grades
from models.tasks.majors import backtest_majors, label_majors
from models.tasks.passing import backtest_pass
from models.training.blending import Blend, ClassBlend
from models.training.config import LaterConfig, NextTermConfig, TrainingConfig
from models.training.trainer import Progress, Run


@dataclass
class Evaluation:
    data: Dataset
    config: TrainingConfig
    run: Run
    major_labels: Array
    backtests: dict[Task, Backtest[nn.Module]] = field(default_factory=dict)
    skipped: dict[Task, str] = field(default_factory=dict)

    @contextmanager
    def attempt(self, task: Task) -> Iterator[Run]:
        try:
            yield self.run.task(task)
        except UnsupportedError as reason:
            self.skipped[task] = str(reason)

    def manifest(self) -> Manifest:
        data = self.data
        return Manifest(
            trained_at=datetime.now(UTC).replace(microsecond=0),
            data=DataSummary(
                students=data.rows.count,
                courses=len(data.vocabulary),
                rows=len(data.rows),
                terms=len(np.unique(data.rows.term[data.rows.term != NO_TERM])),
                majors_recorded=any(data.recorded_majors),
            ),
            quality={task: backtest.quality for task, backtest in self.backtests.items()},
            skipped=self.skipped,
            config=self.config,
            scale=data.scale,
            calendar=data.calendar,
            vocabulary=data.vocabulary,
        )


def evaluate(data: Dataset, config: TrainingConfig, progress: Progress = Run.progress) -> Evaluation:
    """Fit on training rows, stop and blend on validation rows, and measure on test rows."""
    found = Evaluation(data, config, Run(config.seed, progress), np.zeros((data.rows.count, 0), bool))
    with found.attempt("majors") as run:
        data.vocabulary.majors, found.major_labels = label_majors(data, config.majors)
        found.backtests["majors"] = backtest_majors(data, found.major_labels, config.majors, run)
    _backtest_horizon(found, "next_term", config.next_term)
    _backtest_horizon(found, "later", config.later)
    grades, split = None, None
    with found.attempt("grades") as run:
        exam = set_exam(data.rows, "grade", config.seed)
        found.backtests["grades"] = backtest = backtest_grades(data, exam, config, run)
        if 2 * np.isfinite(data.rows.grade).sum() >= np.isfinite(data.rows.passed).sum():
            grades, split = backtest.model, exam.split
        # It holds a copy of most rows.
        del exam
    with found.attempt("pass") as run:
        exam = set_exam(data.rows, "passed", config.seed, split)
        found.backtests["pass"] = backtest_pass(data, exam, grades, config, run)
    if not found.backtests:
        reasons = "".join(f"\n  {task}: {reason}" for task, reason in found.skipped.items())
        raise UnsupportedError(f"The data supports no task.{reasons}")
    return found


def refit(found: Evaluation) -> Forecaster:
    """Train anew on all rows, for as many epochs as validation chose, and keep the backtest's blends and intervals."""
    data, rows = found.data, found.data.rows
    found.run.seeded()
    forecaster = Forecaster(found.manifest())

    def resume(task: Task, model: nn.Module) -> Run:
        backtest = found.backtests[task]
        for name, part in backtest.model.named_modules():
            if isinstance(part, Blend | ClassBlend | Quantiles):
                model.set_submodule(name, part)
        return replace(found.run.task(f"{task}, all rows"), curves=backtest.curves)

    forecaster.facts.fit(rows, found.major_labels)
    if majors := forecaster.majors:
        majors.fit(rows, found.major_labels, resume("majors", majors))
    if next_term := forecaster.next_term:
        next_term.fit(rows, course_examples(data, next_term.config), resume("next_term", next_term))
        coming = data.calendar.after(data.calendar.last)
        forecaster.facts.enrolment = torch.tensor(expected_enrolment(next_term, rows, coming))
    if later := forecaster.later:
        later.fit(rows, course_examples(data, later.config), resume("later", later))
    if grades := forecaster.grades:
        grades.fit(rows, resume("grades", grades))
    if passing := forecaster.passing:
        passing.fit(rows, resume("pass", passing))
    return forecaster.eval().requires_grad_(False)


def _backtest_horizon(found: Evaluation, task: Task, config: NextTermConfig | LaterConfig) -> None:
    with found.attempt(task) as run:
        backtest, split = backtest_courses(found.data, course_examples(found.data, config), config, run)
        found.backtests[task] = backtest
        if split.by_term:
            terms, sizes = np.unique(found.data.rows.term[split.part == TEST], return_counts=True)
            for name, error in enrolment_errors(backtest.model, found.data.rows, int(terms[sizes.argmax()])).items():
                backtest.quality.scores[name]["enrolment_error"] = error

"""Pass chances: a calibrated blend of the base, the ranker, and the grade forecast's margin over the pass mark."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array, log_odds, sigmoid
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.transcripts import FAILED, Transcripts
from models.estimators.baseline import labelled
from models.estimators.bpr import Ranker
from models.estimators.gaussian_process import GaussianProcess
from models.estimators.intervals import GradeForecast
from models.estimators.member import Blueprint
from models.estimators.outcomes import Ability, OutcomeQuery
from models.evaluation.backtest import CALIBRATION, Backtest, Measure, Scores, Tested, assess
from models.evaluation.holdout import Columns, Holdout, answer, check_enough, hold_out, pooled
from models.evaluation.metrics import calibration, student_auc
from models.evaluation.splits import TEST, VALIDATION, Questions
from models.tasks.grades import GradeTask
from models.tasks.outcomes import OutcomeTask, costs_of_leaving_out
from models.tasks.task import Task
from models.training import losses
from models.training.blending import Blend
from models.training.trainer import Trainer

# About the weights that validation finds on large data, so that small data starts near them.
PRIOR_WITH_GRADES = {"grades": 1.4, "base": 0.2, "bpr": 0.1}
PRIOR_OF_INPUTS = {
    # A course failed before is passed more often than its grade forecast suggests.
    "retake": 0.3,
    # The grade forecast of a pass/fail course is its department's, so its own pass rate has to be added.
    "pass_fail": 0.8,
}
PRIOR_WITHOUT_GRADES = {"process": 0.85, "ability": 0.5, "bpr": 0.25}
# BPR only orders one student's courses; the student's own ability sets how high they all lie.
PRIORS_ALONE = {"base": {"base": 1.2}, "bpr": {"bpr": 0.7, "ability": 1.0}}
# Even the safest course is sometimes failed, for reasons that no record foretells.
HIGHEST_CHANCE = 0.998
# The base's levels are linear, and can pass 1.
HIGHEST_RATE = 0.99


class PassTask(OutcomeTask):
    """Grades say more than passes do. Where most rows have none, a Gaussian process on the passes takes their place."""

    name, title, outcome = "pass", "Pass chances", "passed"
    verdict = "A course given over an even chance was passed, or one given less was failed, {:.0%} of the time."
    caution = "Do not use it to keep a student out of a course. It supposes that they do not withdraw."
    base = "the course's usual pass rate, adjusted by the student's own"
    loss = "squared error"
    measures = {
        "brier": Measure("Brier score", "Mean squared error of the chance. Lower is better."),
        "student_auc": Measure("order of courses", "How often a student's pass is ranked above their fail (AUC)."),
        "hinge_loss": Measure("hinge loss", "Smooth hinge loss of the log odds. Lower is better."),
        "calibration_error": CALIBRATION,
    }
    member_types = {"base": Ability, "process": GaussianProcess, "bpr": Ranker}
    builds_on = ("grades",)
    highest_chance: Tensor
    # For each course without grades, the log odds of a pass above those of all courses. Zero for the others.
    pass_fail_ease: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.reads_grades = "grades" in layout.inputs
        self.pass_mark = blueprint.scale.height(blueprint.scale.pass_mark)
        prior = PRIOR_WITH_GRADES if self.reads_grades else PRIOR_WITHOUT_GRADES
        extra = {name: weight for name, weight in PRIOR_OF_INPUTS.items() if name in layout.inputs}
        priors = {"blend": prior | extra, **PRIORS_ALONE}
        self.blends = nn.ModuleDict({name: Blend(prior) for name, prior in priors.items()})
        self.register_buffer("highest_chance", torch.ones(()))
        self.register_buffer("pass_fail_ease", torch.zeros(len(blueprint.vocabulary)))

    def forward(
        self, history: Transcripts, asked: Transcripts, grades: GradeForecast | None, model: str = "blend"
    ) -> Array:
        """`grades` is the forecast for `asked`, if this task `reads_grades`."""
        return self._chance(self.blends[self.serving(model)](self.score(history, asked, grades)))

    def score(self, history: Transcripts, asked: Transcripts, grades: GradeForecast | None) -> Columns:
        """What the blends weigh, each on about the scale of log odds."""
        query, level = OutcomeQuery.of(self.baseline, history, asked), self.baseline(asked)
        scores = {name: member(query) for name, member in self.members.items()}
        scores["ability"] = scores["base"]
        for name in scores.keys() & {"base", "process"}:
            scores[name] = _as_log_odds(self.baseline.to_outcome(level + scores[name]))
        if grades:
            scores["grades"] = (grades.estimate - self.pass_mark) / grades.std
            scores["retake"] = history.has_course(asked.student, asked.course, among=history.status == FAILED)
            scores["pass_fail"] = self.pass_fail_ease.numpy()[asked.course]
        return scores

    def fit(self, rows: Transcripts, trainer: Trainer, validation: Questions | None = None) -> Self:
        super().fit(rows, trainer, validation)
        own, overall = (
            log_odds(self.baseline.to_outcome(level).clip(1 - HIGHEST_RATE, HIGHEST_RATE))
            for level in (self.baseline.coming_level.numpy(), np.zeros(1))
        )
        self.pass_fail_ease = torch.tensor((own - overall) * _is_pass_fail(rows, len(own)), dtype=torch.float32)
        return self

    def calibrate(self, scores: Columns) -> None:
        self.highest_chance = torch.tensor(HIGHEST_CHANCE)
        for blend in self.blends.values():
            assert isinstance(blend, Blend)
            blend.fit_odds(scores, scores["truth"])

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest]:
        grades = others.get("grades")
        mostly_graded = 2 * np.isfinite(data.rows.grade).sum() >= np.isfinite(data.rows.passed).sum()
        if isinstance(grades, GradeTask) and grades.holdout and mostly_graded:
            check_enough(labelled(grades.holdout.training_rows(VALIDATION), "passed"), "passed", "passes and fails")
            holdout, parts = grades.holdout, list(grades.folds)
            has_pass_fail = bool(_is_pass_fail(data.rows, len(data.vocabulary)).any())
            layout = Layout(members=["base", "bpr"], inputs=["grades", "retake", *["pass_fail"] * has_pass_fail])
        else:
            grades, holdout = None, hold_out(data.rows, "passed", trainer.seed)
            layout, parts = Layout(members=list(cls.member_types)), holdout.validation_parts("passed")
        folds = cls.fit_folds(blueprint, layout, holdout, parts, trainer)
        task = folds[VALIDATION]
        validation = pooled([fold._held_out(holdout, part, grades, trainer.seed) for part, fold in folds.items()])
        task.calibrate(validation)
        test = task._held_out(holdout, TEST, grades, trainer.seed)
        backtest = task._measure(validation, test, holdout.kind, trainer)
        task.calibrate(pooled([validation, test]))
        return task, backtest

    def _chance(self, logits: Array) -> Array:
        return np.asarray(sigmoid(logits) * self.highest_chance.item())

    def _held_out(self, holdout: Holdout, part: int, grades: GradeTask | None, seed: int) -> Columns:
        def score(history: Transcripts, asked: Transcripts) -> Columns:
            if grades is None:
                return self.score(history, asked, None)
            unseen = grades.folds[max(part, VALIDATION)]
            return self.score(history, asked, grades.combine(unseen.score(history, asked), grades.serving("blend")))

        questions = holdout.questions(part, "passed", seed)
        asked = questions.asked
        about = {"truth": asked.passed, "student": questions.source[asked.student], "term": asked.term}
        return answer(questions, score) | about | {"question": asked.student}

    def _measure(self, validation: Columns, test: Columns, held_out: str, trainer: Trainer) -> Backtest:
        passed, student = test["truth"], test["student"]
        logits = {name: self.blends[name](test) for name in ("base", "bpr", "blend")}
        chances = {name: self._chance(own) for name, own in logits.items()}
        scores: Scores = {
            name: {
                "brier": float(np.mean((chance - passed) ** 2)),
                "student_auc": student_auc(test["question"], passed, chance),
                "hinge_loss": losses.smooth_hinge(torch.tensor(logits[name] * (2 * passed - 1))).mean().item(),
                "calibration_error": calibration(chance, passed)[0],
            }
            for name, chance in chances.items()
        }
        chance, whole = chances["blend"], self.blends["blend"]
        assert isinstance(whole, Blend)
        loss = {name: (own - passed) ** 2 for name, own in chances.items()}
        tested = Tested(student, test["term"], loss, (chance > 0.5) == passed)
        quality = assess(held_out, tested, scores, whole.shares())

        def loss_without(left_out: list[str]) -> Array:
            blend = Blend(whole.prior)
            blend.fit_odds(validation, validation["truth"], left_out=left_out)
            return np.asarray((self._chance(blend(test)) - passed) ** 2)

        quality.cost_of_leaving_out = dict(costs_of_leaving_out(list(whole.prior), loss_without))
        # Comparing with the average chance keeps both kinds of error visible where few students fail.
        doubtful, failed = chance < chance.mean(), passed == 0
        errors = {
            "passed, with a chance below average": (student[~failed], doubtful[~failed]),
            "failed, with a chance above average": (student[failed], ~doubtful[failed]),
        }
        plots = {"calibration": calibration(chance, passed)[1]}
        return Backtest(quality, tested, trainer.curves, plots, errors, float(passed.mean()))


def _is_pass_fail(rows: Transcripts, courses: int) -> Array:
    judged, graded = (np.bincount(rows.course, np.isfinite(own), courses) for own in (rows.passed, rows.grade))
    return np.asarray((judged > 0) & (graded == 0))


def _as_log_odds(chance: Array) -> Array:
    """Log odds to the third order, which stays finite where a linear model's chance passes 0 or 1."""
    centred = 2 * chance - 1
    return np.asarray(2 * centred + 2 / 3 * centred**3)

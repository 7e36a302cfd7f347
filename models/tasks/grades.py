"""Grades: a blend of the base, the Gaussian process, the RBM and the autoencoder."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from models.arrays import Array
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.transcripts import Transcripts
from models.estimators.autoencoder import Autoencoder
from models.estimators.baseline import labelled
from models.estimators.gaussian_process import GaussianProcess
from models.estimators.intervals import SHARES, GradeForecast, Quantiles, StdCorrection
from models.estimators.lateness import Lateness
from models.estimators.member import Blueprint
from models.estimators.outcomes import Ability, OutcomeQuery
from models.estimators.placement import Placement
from models.estimators.rbm import Rbm
from models.estimators.recent_form import RecentForm
from models.evaluation.backtest import Backtest, Measure, Scores, Tested, assess
from models.evaluation.holdout import Columns, Holdout, answer, hold_out, pooled
from models.evaluation.metrics import Series, gain_over
from models.evaluation.splits import TEST, VALIDATION, Questions, some_terms
from models.tasks.outcomes import OutcomeTask, costs_of_leaving_out
from models.tasks.task import Task
from models.training.blending import Blend
from models.training.trainer import Trainer

PRIOR_WEIGHTS = {"base": 0.0, "process": 0.55, "rbm": 0.1, "dae": 0.35}
# A member must save this share of the base's squared error on validation rows, or it gets no weight.
SMALLEST_GAIN = 0.001
# One grade step: a third of a letter with room for rounding, in points; or this share of a numeric scale.
LETTER_STEP, NUMERIC_STEP = 0.4, 0.1


class GradeTask(OutcomeTask):
    name, title, outcome = "grades", "Grades", "grade"
    verdict = "The estimate is within one grade step of the real grade {:.0%} of the time."
    caution = "Do not use it to grade, admit or exclude anyone, and quote the range with the estimate."
    base = "the course's usual grade, adjusted by the student's average"
    loss = "squared error"
    measures = {
        "rmse": Measure("typical error", "Root mean squared error, in grade points. Lower is better."),
        "within_one_step": Measure("within one step", "A step is a third of a letter, or a tenth of the scale."),
        "coverage": Measure(
            "inside the 80% range",
            "The share of grades inside their range.",
            (0.75, 0.87),
            "Its 80% ranges held {:.0%} of the grades.",
        ),
    }
    member_types = {"base": Ability, "process": GaussianProcess, "rbm": Rbm, "dae": Autoencoder}
    training_cost = 4

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.blend = Blend({name: PRIOR_WEIGHTS.get(name, 0.0) for name in layout.members})
        self.form, self.lateness = RecentForm(blueprint.calendar), Lateness(len(blueprint.vocabulary))
        self.placement = Placement(len(blueprint.vocabulary))
        self.correction, self.quantiles = StdCorrection(), Quantiles()
        # Only during the backtest, for the pass task's.
        self.holdout: Holdout | None = None
        self.folds: dict[int, GradeTask] = {}

    def forward(self, history: Transcripts, asked: Transcripts, model: str = "blend") -> GradeForecast:
        return self.combine(self.score(history, asked), self.serving(model))

    def score(self, history: Transcripts, asked: Transcripts) -> Columns:
        """Each member's estimate, from 0 (worst) to 1 (best), and what the spread is worked out from."""
        baseline, process = self.baseline, self.process
        assert process is not None
        query = OutcomeQuery.of(baseline, history, asked)
        posterior = process.posterior(query)
        above_level = [posterior.mean if member is process else member(query) for member in self.members.values()]
        estimates = baseline.to_outcome(np.array(above_level) + baseline(asked)).clip(0, 1)
        # Registering for the term neither ends a break nor makes a student a term older.
        past = history.before(asked.first_term)
        # These are learned from students who have had a term, and are zero on average among those alone.
        form = self.form(past, query) + self.lateness(past, asked) + self.placement(past, query)
        form *= (past.lengths > 0)[asked.student]
        return dict(zip(self.members, estimates, strict=True)) | {
            "form": form,
            "std": baseline.predictive_std(asked, posterior.variance * np.sqrt(posterior.noise_ratio)),
            "record_rows": query.evidence.rows.lengths[asked.student],
        }

    def combine(self, scores: Columns, model: str = "blend") -> GradeForecast:
        estimate = _with_form(self.blend, scores) if model == "blend" else scores[model]
        return GradeForecast(estimate, self.correction(estimate, scores["std"], scores["record_rows"]))

    def fit(self, rows: Transcripts, trainer: Trainer, validation: Questions | None = None) -> Self:
        super().fit(rows, trainer, validation)
        # So few weights cannot overfit the training terms, and held-out ones are too few to show a break's effect.
        follows_a_term = rows.term > rows.first_term[rows.student]
        questions = some_terms(rows, follows_a_term, trainer.seeded())
        questions.asked = labelled(questions.asked, "grade")
        if len(questions.asked):
            questions = questions.take(np.flatnonzero(questions.asked.lengths))
            history, asked = questions.history, questions.asked
            query = OutcomeQuery.of(self.baseline, history, asked)
            errors = asked.grade - self.blend(answer(questions, self.score))
            self.form.fit(history, query, errors)
            errors -= self.form(history, query)
            self.lateness.fit(rows, history, asked, errors)
            self.placement.fit(rows, history, query, errors - self.lateness(history, asked))
        return self

    def calibrate(self, scores: Columns) -> None:
        """Fits the blend and the intervals on held-out `scores`, which hold the `truth` too."""
        self.blend.fit_mean(scores, scores["truth"], self._idle_members(scores))
        self.correction.fit(_with_form(self.blend, scores), scores["std"], scores["record_rows"], scores["truth"])
        self.quantiles.fit(self.combine(scores), scores["truth"])

    def forget_backtest(self) -> None:
        self.holdout, self.folds = None, {}

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest]:
        holdout = hold_out(data.rows, "grade", trainer.seed)
        layout = Layout(members=list(cls.member_types))
        folds = cls.fit_folds(blueprint, layout, holdout, holdout.validation_parts("grade"), trainer)
        task = folds[VALIDATION]
        task.holdout, task.folds = holdout, dict(folds)
        validation = pooled([fold._held_out(holdout, part, trainer.seed) for part, fold in folds.items()])
        task.calibrate(validation)
        test = task._held_out(holdout, TEST, trainer.seed)
        backtest = task._measure(validation, test, holdout.kind, trainer)
        # Terms differ, so what is served is calibrated on all of them. The figures were measured before this.
        task.calibrate(pooled([validation, test]))
        return task, backtest

    def _held_out(self, holdout: Holdout, part: int, seed: int) -> Columns:
        questions = holdout.questions(part, "grade", seed)
        asked = questions.asked
        about = {"truth": asked.grade, "student": questions.source[asked.student], "term": asked.term}
        return answer(questions, self.score) | about

    def _idle_members(self, scores: Columns) -> list[str]:
        """Those that add nothing to the base: they neither beat it alone, nor halfway between it and themselves."""
        base_error = scores["base"] - scores["truth"]

        def gain(name: str) -> float:
            error = scores[name] - scores["truth"]
            errors = (error, (error + base_error) / 2)
            # One standard error is added, so that a few unlucky rows do not cost a good member all its weight.
            return max(sum(gain_over(scores["student"], own**2, base_error**2)) for own in errors)

        return [name for name in self.members if name != "base" and gain(name) < SMALLEST_GAIN]

    def _measure(self, validation: Columns, test: Columns, held_out: str, trainer: Trainer) -> Backtest:
        scale, truth, student = self.blueprint.scale, test["truth"], test["student"]
        step = LETTER_STEP / abs(scale.span) if scale.letters else NUMERIC_STEP
        errors = {name: self.combine(test, name).estimate - truth for name in [*self.members, "blend"]}
        scores: Scores = {
            name: {
                "rmse": float(np.sqrt(np.mean(error**2)) * abs(scale.span)),
                "within_one_step": float(np.mean(abs(error) <= step)),
            }
            for name, error in errors.items()
        }
        low, high = self.quantiles.interval(self.combine(test))
        covered = (low <= truth) & (truth <= high)
        scores["blend"]["coverage"] = float(covered.mean())
        error = errors["blend"]
        tested = Tested(student, test["term"], {name: own**2 for name, own in errors.items()}, abs(error) <= step)
        quality = assess(held_out, tested, scores, self.blend.shares())

        def loss_without(left_out: list[str]) -> Array:
            blend = Blend(self.blend.prior)
            blend.fit_mean(validation, validation["truth"], [*left_out, *self._idle_members(validation)])
            return np.asarray((_with_form(blend, test) - truth) ** 2)

        quality.cost_of_leaving_out = dict(costs_of_leaving_out(list(self.members)[1:], loss_without))
        kinds = {"too high by over a step": error > step, "too low by over a step": error < -step}
        kinds["outside the 80% range"] = ~covered
        plots = {"coverage": self._coverage(self.combine(test), truth)}
        return Backtest(quality, tested, trainer.curves, plots, {kind: (student, own) for kind, own in kinds.items()})

    def _coverage(self, forecast: GradeForecast, truth: Array) -> Series:
        """Stated against observed, for central intervals of 10% to 90%."""
        lower = np.flatnonzero(np.isin(np.round(100 * SHARES), range(5, 50, 5)))
        lows, highs = self.quantiles(forecast, lower), self.quantiles(forecast, len(SHARES) - 1 - lower)
        return (1 - 2 * SHARES[lower]).tolist(), ((lows <= truth) & (truth <= highs)).mean(1).tolist()


def _with_form(blend: Blend, scores: Columns) -> Array:
    estimate: Array = blend(scores) + scores["form"]
    return estimate.clip(0, 1)

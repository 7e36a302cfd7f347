"""What the two course tasks share. Their chances are for a student who does enrol again."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.declarations import major_inputs
from models.data.records import NO_TERM, YEAR
from models.errors import UnsupportedError
from models.estimators.course_examples import CourseExamples, CourseQuestions, closed_courses
from models.estimators.course_models import CourseMlp
from models.estimators.features import ChoiceQuery
from models.estimators.member import Blueprint
from models.evaluation.backtest import CALIBRATION, EXPECTED_OVER_TAKEN, Backtest, Measure, Scores, Tested, assess
from models.evaluation.holdout import Columns
from models.evaluation.metrics import Series, calibration, false_positives
from models.evaluation.splits import FEWEST_STUDENTS, term_starts
from models.tasks.majors import final_majors
from models.tasks.task import Task
from models.training.blending import Blend
from models.training.trainer import Trainer

# By a task's last member.
PRIOR_WEIGHTS = {
    "mlp": {"mlp": 1.0, "base": 0.0},
    "programme": {"mlp": 0.2, "base": 0.0, "programme": 0.8},
    "ridge": {"mlp": 0.8, "base": 0.0, "ridge": 0.3},
}
LISTED = 10
MISSES = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]
# Untaken courses are plentiful, so a weighted sample of about so many stands for them in a blend's fit.
UNTAKEN_SAMPLE = 100_000
MOST_COURSE_QUESTIONS = 1500
TOO_FEW = "Too few enrolments can be held out to check a model."


class CourseTask(Task):
    base = "what students at the same stage have lately taken"
    measures = {
        "recall_at_10": Measure("found in the first ten", "The share of a student's courses, up to ten, listed there."),
        "false_positives": Measure("false positives", "Untaken courses above the cut that misses 2% of taken ones."),
        "calibration_error": CALIBRATION,
        "expected_over_taken": EXPECTED_OVER_TAKEN,
        "catalogue_suggested": Measure("courses ever listed", "The share of courses in some student's first ten."),
    }
    training_cost = 4
    # Seasons x courses: the chance that the course runs. Row 0 is for any season.
    offered: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.blend = Blend(PRIOR_WEIGHTS[layout.members[-1]])
        self.register_buffer("offered", torch.ones(len(blueprint.calendar.seasons) + 1, len(blueprint.vocabulary)))

    @property
    def mlp(self) -> CourseMlp:
        mlp = self.members["mlp"]
        assert isinstance(mlp, CourseMlp)
        return mlp

    @abstractmethod
    def examples(self, data: Dataset) -> CourseExamples:
        """All that can be learned from."""

    @abstractmethod
    def offering_chances(self, data: Dataset) -> Array:
        """As `offered`."""

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        self.offered = torch.tensor(self.offering_chances(training.data), dtype=torch.float32)
        for name in self.members:
            self.member(name).fit(training, trainer, validation)
        if validation:
            self.fit_blend(self.blend, validation, validation.questions(), trainer)

    def fit_blend(self, blend: Blend, examples: CourseExamples, questions: CourseQuestions, trainer: Trainer) -> None:
        with torch.no_grad():
            cells = sample_cells(self.scores(questions.query), *examples.targets(questions), trainer.seeded())
        blend.fit_odds(cells, cells["taken"], cells["counts"])

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        self.restart(trainer)
        self.fit(self.examples(data), trainer, None)

    def all_enrolments(self, data: Dataset, onward: bool, available: Callable[[Array, Array], Array]) -> CourseExamples:
        """Those of complete terms, with older ones counting for less."""
        rows, last = data.rows.where(data.rows.attended), data.present.last_full
        students, terms = term_starts(rows, rows.term <= last)
        weights = 0.5 ** ((last - terms) / YEAR / self.mlp.config.half_life_years)
        known = final_majors(data, self.blueprint)
        majors = [known.get(student, ()) for student in range(rows.count)]
        final = major_inputs(majors, data.vocabulary.input_major_index)
        return CourseExamples(data, students, terms, weights, onward, available, final)

    def measure(
        self, test: CourseQuestions, taught: Array, chances: Callable[[str], Array], held_out: str, trainer: Trainer
    ) -> Backtest:
        """`chances` gives a model's answers to the `test`."""
        is_open = taught & ~closed_courses(test.query, self.blueprint.vocabulary)
        taken = test.asked.marks(len(taught)) & is_open
        scores: Scores = {}
        plots: dict[str, Series] = {}
        recalls = {}
        for name in [*self.members, "blend"]:
            with torch.no_grad():
                chance = chances(name) * is_open
            best, listed = top_courses(chance)
            hit, shown = np.take_along_axis(taken, listed, 1), best > 0
            recalls[name] = hit.sum(1) / np.minimum(taken.sum(1), LISTED)
            wrongly_flagged = false_positives(chance[is_open], taken[is_open], MISSES)
            plots[f"false_positives {name}"] = MISSES, wrongly_flagged
            error, plots["calibration"] = calibration(best[shown], hit[shown])
            scores[name] = {
                "recall_at_10": float(recalls[name].mean()),
                "false_positives": wrongly_flagged[MISSES.index(0.02)],
                "calibration_error": error,
                "expected_over_taken": float(chance.sum() / taken.sum()),
                "catalogue_suggested": len(np.unique(listed[shown])) / int(taught.sum()),
            }
        tested = Tested(
            test.source, test.query.terms, {name: 1 - own for name, own in recalls.items()}, recalls["blend"]
        )
        errors = {
            "taken, but not in the first ten": (test.source, 1 - hit.sum(1) / taken.sum(1)),
            "in the first ten, but not taken": (test.source, 1 - hit.sum(1) / np.maximum(shown.sum(1), 1)),
        }
        return Backtest(assess(held_out, tested, scores, self.blend.shares()), tested, trainer.curves, plots, errors)

    def answerable(self, questions: CourseQuestions, taught: Array) -> CourseQuestions:
        """Those in which the student took a course that the model has seen, and that was open to them."""
        asked, closed = questions.asked, closed_courses(questions.query, self.blueprint.vocabulary)
        return questions.take(np.flatnonzero(asked.total(taught[asked.course] & ~closed[asked.student, asked.course])))

    def scores(self, query: ChoiceQuery) -> Columns:
        """Each member's log odds, if the course runs."""
        return {name: member(query) for name, member in self.members.items()}

    def blended(self, query: ChoiceQuery, model: str, blend: Blend | None = None) -> Tensor:
        scores = self.scores(query)
        return torch.from_numpy((blend or self.blend)(scores) if model == "blend" else scores[model])


def check_terms(data: Dataset) -> None:
    if data.calendar.last == NO_TERM:
        raise UnsupportedError("The records have no terms, so there is no order of courses to learn.")
    if np.count_nonzero(data.rows.terms_enrolled > 1) < FEWEST_STUDENTS:
        raise UnsupportedError(f"Fewer than {FEWEST_STUDENTS} students have more than one term.")


def check_dates(data: Dataset) -> None:
    check_terms(data)
    if data.present.by_class_level:
        raise UnsupportedError("The terms are class levels, which do not show who is enrolled now.")


def optional_inputs(data: Dataset) -> list[str]:
    return ["running"] + ["declared"] * data.declared_at_the_time + ["supposed"] * bool(data.vocabulary.majors)


def top_courses(chances: Array) -> tuple[Array, Array]:
    best, listed = torch.from_numpy(chances).topk(min(LISTED, chances.shape[1]))
    return best.numpy(), listed.numpy()


def sample_cells(scores: Columns, taken: Array, counted: Array, rng: np.random.Generator) -> Columns:
    """The scores of all taken cells and of some others, with how many each stands for."""
    rate = min(1.0, UNTAKEN_SAMPLE / max(counted.sum(), 1))
    kept = np.nonzero(counted & (taken | (rng.random(taken.shape, np.float32) < rate)))
    cells = {name: np.broadcast_to(own, taken.shape)[kept] for name, own in scores.items()}
    return cells | {"taken": taken[kept], "counts": np.where(taken[kept], 1, 1 / rate)}

"""Courses at any later time (Li)."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, quantile_by, sample
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.declarations import NO_MAJOR
from models.data.records import NO_TERM, YEAR
from models.errors import UnsupportedError
from models.estimators.course_examples import CourseExamples
from models.estimators.course_models import LaterConfig, LaterMlp, Popularity
from models.estimators.features import ChoiceQuery
from models.estimators.member import Blueprint
from models.estimators.programmes import Programmes, with_network
from models.evaluation.backtest import Backtest
from models.evaluation.holdout import Columns
from models.evaluation.splits import FEWEST_QUESTIONS, FEWEST_STUDENTS, TEST, TRAIN, VALIDATION, split_students
from models.tasks.courses import MOST_COURSE_QUESTIONS, TOO_FEW, CourseTask, check_terms, optional_inputs
from models.tasks.task import Task
from models.training.blending import Blend
from models.training.trainer import Trainer

# A course may skip a year. After that, its chance of running again halves with each further year.
IDLE_YEARS_ALLOWED = 2
# The backtest's cut lies so many years back.
TESTED_YEARS = 2
# A course is new unless finished cohorts of so many years could take it.
ESTABLISHED_YEARS = 2
# On small records the network learns single students by heart. A chance is at most takers / (takers + this).
CEILING_STUDENTS = 8


class _Timing(NamedTuple):
    """For each course."""

    first_ran: Array
    # The earliest cohort for which it was on offer, leaving aside the tenth of its takers who came to it late.
    first_cohort: Array
    # How long after entry three quarters of its takers have taken it.
    usually_taken_by: Array


class LaterTask(CourseTask):
    """A student teaches only about courses that their cohort could take, and has had the time to."""

    name, title = "later", "Courses at any later time"
    verdict = "A student's first ten hold {:.0%} of the courses, up to ten, that they go on to take."
    caution = "Do not use it as a degree audit."
    member_types = {"base": Popularity, "mlp": LaterMlp, "programme": Programmes}
    ceiling: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        # Given the major, its table deserves more weight than it does on a guess.
        self.supposed_blend = Blend(self.blend.prior)
        self.register_buffer("ceiling", torch.ones(len(blueprint.vocabulary)))

    def forward(self, query: ChoiceQuery, model: str = "blend") -> Array:
        """Students x courses. Courses already done are not zeroed here."""
        is_supposed = (query.supposed[:, 0] != NO_MAJOR).all()
        blend = self.supposed_blend if is_supposed else self.blend
        chances = self.blended(query, self.serving(model), blend).sigmoid_()
        return chances.clamp_(max=self.ceiling).mul_(self.offered[0]).numpy()

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        super().fit(training, trainer, validation)
        takers = torch.tensor(training.data.rows.students_by_course(len(self.ceiling))).clamp(min=1)
        self.ceiling = takers / (takers + CEILING_STUDENTS)
        if validation and (has_major := validation.final_majors[validation.students, 0] != NO_MAJOR).any():
            questions = validation.where(has_major).questions()
            questions.query.supposed = validation.final_majors[questions.source]
            self.fit_blend(self.supposed_blend, validation, questions, trainer)

    def scores(self, query: ChoiceQuery) -> Columns:
        mlp = self.mlp
        if mlp.major_output is None:
            return super().scores(query)
        embedding = mlp.embed(query)
        logits = mlp.logits(embedding, query).numpy()
        programme = self.members["programme"](query, mlp.major_output(embedding).softmax(1).numpy())
        return {"base": self.members["base"](query), "mlp": logits, "programme": with_network(programme, logits)}

    def examples(self, data: Dataset) -> CourseExamples:
        rows, timing, last_finished = data.rows, _timing(data), self._last_finished_cohort(data)
        is_new = timing.first_cohort > max(last_finished - ESTABLISHED_YEARS * YEAR, rows.term[rows.term > 0].min())

        def available(students: Array, terms: Array) -> Array:
            cohort = rows.first_term[students, None]
            on_offer = (cohort >= timing.first_cohort) | (terms[:, None] >= timing.first_ran)
            had_time = is_new & (data.present.last_full - cohort >= timing.usually_taken_by)
            return np.asarray(on_offer & ((cohort <= last_finished) | had_time))

        examples = self.all_enrolments(data, True, available)
        # Cohorts still under way teach only about new courses, and are drawn as often as those matter to them.
        under_way = rows.first_term > last_finished
        new_share = is_new[rows.course[under_way[rows.student]]].sum() / under_way[rows.student].sum().clip(1)
        examples.weights *= np.where(under_way[examples.students], new_share, 1)
        examples.weights /= examples.weights.max()
        return examples.where(examples.weights > 0)

    def offering_chances(self, data: Dataset) -> Array:
        last_ran = np.zeros(len(data.vocabulary), np.int64)
        np.maximum.at(last_ran, data.rows.course, data.rows.term * data.rows.attended)
        # A course with no past rows has only registrations, and so is about to run.
        idle_years = (data.present.latest - last_ran) / YEAR * (last_ran != NO_TERM)
        return np.tile(0.5 ** np.maximum(idle_years - IDLE_YEARS_ALLOWED, 0), (len(self.offered), 1))

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest]:
        check_terms(data)
        rng = trainer.seeded()
        members = [name for name in cls.member_types if name != "programme" or data.vocabulary.majors]
        task = cls(blueprint, Layout(members=members, inputs=optional_inputs(data)))
        for training, validation, test, by_term in task._splits(data, rng):
            taught = training.data.taught
            questions = task.answerable(test.questions(sample(len(test.terms), MOST_COURSE_QUESTIONS, rng)), taught)
            if min(len(validation.students), len(questions.source)) < (3 * FEWEST_QUESTIONS if by_term else 2):
                continue
            task.fit(training, trainer, validation.where(sample(len(validation.terms), MOST_COURSE_QUESTIONS, rng)))
            held_out = f"the last {TESTED_YEARS} years" if by_term else "students left out of training"
            return task, task.measure(questions, taught, lambda model: task(questions.query, model), held_out, trainer)  # noqa: B023
        raise UnsupportedError(TOO_FEW)

    def _last_finished_cohort(self, data: Dataset) -> int:
        """Where the records span less than a programme, that is the first cohort."""
        cohorts = np.sort(data.rows.first_term[data.rows.terms_enrolled > 1])
        first = int(cohorts[max(FEWEST_STUDENTS - 1, len(cohorts) // 10)])
        years = self.blueprint.settings(LaterConfig).programme_years
        return max(data.calendar.after(data.present.last_full) - years * YEAR, first)

    def _splits(
        self, data: Dataset, rng: np.random.Generator
    ) -> Iterator[tuple[CourseExamples, CourseExamples, CourseExamples, bool]]:
        """Examples to train, validate and test on, and whether the test is a cut in time."""
        part, examples = split_students(data.rows.count, rng), self.examples(data)
        finished = examples.where(data.rows.first_term[examples.students] <= self._last_finished_cohort(data))
        cut = data.calendar.after(data.present.last_full) - TESTED_YEARS * YEAR
        years = self.blueprint.settings(LaterConfig).programme_years
        started_in_time = (data.rows.terms_enrolled > 1) & (data.rows.first_term <= cut - years * YEAR)
        if started_in_time.sum() >= 5 * FEWEST_STUDENTS:
            past = self.examples(data.before(cut))
            held = part[past.students] == VALIDATION
            yield past.where(~held), past.where(held), finished.where(finished.terms == cut), True
        part = np.full(data.rows.count, TRAIN)
        students = np.unique(finished.students)
        part[students] = split_students(len(students), rng)
        unseen = self.examples(replace(data, rows=data.rows.where(part[data.rows.student] == TRAIN)))
        validation = finished.where(part[finished.students] == VALIDATION).among(unseen.data.taught)
        yield unseen, validation, finished.where(part[finished.students] == TEST), False


def _timing(data: Dataset) -> _Timing:
    rows, courses = data.rows, len(data.vocabulary)
    cohort = rows.first_term[rows.student]
    return _Timing(
        quantile_by(rows.course, rows.term, 0.0, courses, data.present.coming),
        quantile_by(rows.course, cohort, 0.1, courses, data.present.coming),
        quantile_by(rows.course, rows.term - cohort, 0.75, courses, 0),
    )

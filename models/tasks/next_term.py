"""Courses next term. The network learns who takes a course when it runs, and a separate chance says whether it will."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import torch

from models.arrays import Array, sample
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.records import YEAR
from models.errors import UnsupportedError
from models.estimators.course_examples import CourseExamples, CourseQuestions, closed_courses
from models.estimators.course_models import NextTermMlp, Popularity
from models.estimators.features import ChoiceQuery
from models.estimators.layers import pick
from models.estimators.member import Blueprint
from models.estimators.offerings import enrolments, offering_chances
from models.estimators.registrations import Registrations
from models.estimators.ridge import Ridge
from models.evaluation.backtest import Backtest, Measure
from models.evaluation.holdout import Columns, pooled
from models.evaluation.splits import FEWEST_QUESTIONS, TEST, TRAIN, VALIDATION, leaves_enough, split_students
from models.tasks.courses import (
    LISTED,
    MOST_COURSE_QUESTIONS,
    TOO_FEW,
    CourseTask,
    check_terms,
    optional_inputs,
    sample_cells,
    top_courses,
)
from models.tasks.task import Task
from models.training.blending import Blend
from models.training.trainer import Trainer

PRIOR_WITH_REGISTRATIONS = {"mlp": 0.9, "base": 0.0, "demand": 0.9, "peer_demand": 0.7}
# Past terms are replayed with these shares of students registered, each for this share of their courses.
REPLAYED_WEEKS = ((0.15, 0.9), (0.4, 0.5), (0.7, 0.7))
TESTED_WEEK = (0.4, 0.5)


class NextTermTask(CourseTask):
    name, title = "next_term", "Courses next term"
    verdict = "A student's first ten hold {:.0%} of the courses that they go on to take that term."
    caution = "Do not use it as a recommendation, or just after a change of curriculum."
    measures = {
        **CourseTask.measures,
        "recall_in_registration_week": Measure(
            "found in registration week",
            "The same as the first, with the last term ungraded and two students in five half registered.",
        ),
    }
    member_types = {"base": Popularity, "mlp": NextTermMlp, "ridge": Ridge}

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.registration_blend = Blend(PRIOR_WITH_REGISTRATIONS)
        # Only during the backtest, for the enrolment task's.
        self.tested_terms: list[int] = []

    def forward(self, query: ChoiceQuery, registrations: Registrations | None = None, model: str = "blend") -> Array:
        """Students x courses. Courses already done are not zeroed here."""
        chances, offered = self.if_offered(query, registrations, model)
        return chances.mul_(offered).numpy()

    def if_offered(
        self, query: ChoiceQuery, registrations: Registrations | None, model: str = "blend"
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The chances if each course runs, and the chances that it does."""
        if registrations is None:
            offered = pick(self.offered, self.blueprint.calendar.season_index(query.terms))
            return self.blended(query, self.serving(model)).sigmoid_(), offered
        # Registrations correct the network, so with them it answers even where it lost to the base without.
        if model == "blend":
            log_odds = torch.from_numpy(self.registration_blend(self._scores(query, registrations)))
        else:
            log_odds = self.blended(query, model)
        return log_odds.sigmoid_(), torch.from_numpy(registrations.offered)

    def observe(self, query: ChoiceQuery, counts: Array | None = None) -> Registrations | None:
        """What the registrations in `query`, all for one term, say. If they are a sample, `counts` has all of them."""
        query = query.take(np.flatnonzero(query.registered.lengths))
        registered, vocabulary = query.registered, self.blueprint.vocabulary
        if not registered.count:
            return None
        beforehand = replace(query, registered=registered.where(np.zeros(len(registered), bool)))
        chances = self.blended(beforehand, "blend").sigmoid_().numpy() * ~closed_courses(beforehand, vocabulary)
        offered = self.offered.numpy()[self.blueprint.calendar.season_index(query.terms[0])]
        counts = np.bincount(registered.course, minlength=len(vocabulary)) if counts is None else counts
        return Registrations.observe(registered, self.mlp.embed(query).numpy(), chances, offered, counts)

    def examples(self, data: Dataset) -> CourseExamples:
        terms, counts = enrolments(data.rows, len(data.vocabulary))
        ran = counts > 0
        return self.all_enrolments(data, False, lambda _, asked: ran[terms.searchsorted(asked)])

    def offering_chances(self, data: Dataset) -> Array:
        rows = data.rows.where(data.rows.term <= data.present.last_full)
        return offering_chances(*enrolments(rows, len(data.vocabulary)), data.calendar)

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest]:
        check_terms(data)
        rng = trainer.seeded()
        members = [name for name in cls.member_types if name != "ridge" or Ridge.suits(data)]
        task = cls(blueprint, Layout(members=members, inputs=[*optional_inputs(data), "registered"]))
        examples = task.examples(data)
        for training, part, by_term in task._splits(examples, rng):
            validation, test = (_some(examples.where(part == held), rng) for held in (VALIDATION, TEST))
            validation = validation.among(training.data.taught)
            taught = (data.before(int(test.terms.min())) if by_term else training.data).taught
            questions = task.answerable(test.questions(), taught)
            if min(len(validation.students), len(questions.source)) < (FEWEST_QUESTIONS if by_term else 2):
                continue
            task.fit(training, trainer, validation)
            task._fit_registration_blend(validation, rng)
            task.tested_terms = np.unique(test.terms).tolist() if by_term else []
            for term in task.tested_terms:
                # Which courses have run is a fact on record when a term comes, and no weight to tune.
                season = int(data.calendar.season_index(np.asarray(term)))
                task.offered[season] = torch.tensor(task.offering_chances(data.before(term))[season])
            held_out = "the latest complete terms" if by_term else "students left out of training"
            return task, task._measure(questions, taught, held_out, trainer)
        raise UnsupportedError(TOO_FEW)

    def _splits(
        self, examples: CourseExamples, rng: np.random.Generator
    ) -> Iterator[tuple[CourseExamples, Array, bool]]:
        """Training examples, each example's part, and whether the cut is in time."""
        data = examples.data
        main_terms = np.unique(examples.terms[np.isin(examples.terms % YEAR, data.calendar.main_seasons)])
        # Timetables change from term to term, so a whole year is tested where the records are long enough.
        for tested in (len(data.calendar.main_seasons), 1):
            if len(main_terms) > tested + 1 and leaves_enough(examples.terms, examples.terms < main_terms[-tested - 1]):
                first = int(main_terms[-tested - 1])
                is_test = np.isin(examples.terms, main_terms[-tested:])
                part = np.select([is_test, examples.terms == first], [TEST, VALIDATION], TRAIN)
                yield self.examples(data.before(first)), part, True
        part = split_students(data.rows.count, rng)
        unseen = replace(data, rows=data.rows.where(part[data.rows.student] == TRAIN))
        yield self.examples(unseen), part[examples.students], False

    def _scores(self, query: ChoiceQuery, registrations: Registrations) -> Columns:
        embedding = self.mlp.embed(query)
        scores = {"mlp": self.mlp.logits(embedding, query).numpy(), "base": self.members["base"](query)}
        return scores | registrations.signals(embedding.numpy())

    def _replay(
        self, questions: CourseQuestions, week: tuple[float, float], rng: np.random.Generator
    ) -> tuple[CourseQuestions, Registrations | None]:
        """The latest of the questions' terms, as it looked in registration week."""
        questions = questions.take(np.flatnonzero(questions.query.terms == questions.query.terms.max()))
        (students, courses), count = week, len(questions.source)
        questions = questions.while_running(np.ones(count, bool))
        questions = questions.with_registrations((rng.random(count) < students) * courses, rng)
        return questions, self.observe(questions.query)

    def _fit_registration_blend(self, validation: CourseExamples, rng: np.random.Generator) -> None:
        parts = []
        with torch.no_grad():
            for week in REPLAYED_WEEKS:
                questions, registrations = self._replay(validation.questions(), week, rng)
                if registrations:
                    scores = self._scores(questions.query, registrations)
                    parts.append(sample_cells(scores, *validation.targets(questions), rng))
        if parts:
            cells = pooled(parts)
            # The replays are of the same enrolments, which count once.
            self.registration_blend.fit_odds(cells, cells["taken"], cells["counts"] / len(parts))

    def _measure(self, test: CourseQuestions, taught: Array, held_out: str, trainer: Trainer) -> Backtest:
        backtest = self.measure(test, taught, lambda model: self(test.query, None, model), held_out, trainer)
        with torch.no_grad():
            live, registrations = self._replay(test, TESTED_WEEK, trainer.seeded())
            live = self.answerable(live, taught)
            is_open = taught & ~closed_courses(live.query, self.blueprint.vocabulary)
            taken = live.asked.marks(len(taught)) & is_open
            for model in ("base", "blend") if len(taken) else ():
                listed = top_courses(self(live.query, registrations, model) * is_open)[1]
                recall = np.take_along_axis(taken, listed, 1).sum(1) / np.minimum(taken.sum(1), LISTED)
                backtest.quality.scores[model]["recall_in_registration_week"] = float(recall.mean())
        return backtest


def _some(examples: CourseExamples, rng: np.random.Generator) -> CourseExamples:
    return examples.where(sample(len(examples.students), MOST_COURSE_QUESTIONS, rng))

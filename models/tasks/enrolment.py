"""Each course's enrolment in a coming term."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, moved
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.records import NO_TERM, YEAR
from models.data.transcripts import Transcripts
from models.errors import UnsupportedError
from models.estimators.course_examples import closed_courses
from models.estimators.features import ChoiceQuery
from models.estimators.member import Blueprint
from models.estimators.progress_features import ProgressQuery
from models.estimators.registrations import Registrations
from models.estimators.seats import (
    BASE_DISPERSIONS,
    DISPERSION,
    DRAWS,
    RANGE,
    STEADY_YEARS,
    counts_around,
    share_with_room,
    yearly_dispersion,
)
from models.evaluation.backtest import EXPECTED_OVER_TAKEN, Backtest, Measure, Scores, Tested, assess
from models.evaluation.holdout import Columns, pooled
from models.tasks.courses import check_dates
from models.tasks.next_term import NextTermTask
from models.tasks.progress import ProgressTask
from models.tasks.task import Task
from models.training.trainer import Trainer

# The students' own chances count this much, and the same term a year before counts the rest.
FLOW_WEIGHT = 0.7
CHUNK = 512
# A student's chances are scaled halfway, on a log scale, to their usual load. The gap counts within these factors.
LOAD_FACTORS = (0.5, 3.0)
# Nobody has gone before the first cohort, so its chances say little. They are scaled to at least this much of its load.
FIRST_COHORT_LOAD = 0.7
# After so many years, those who are left of it are finishing.
FIRST_COHORT_YEARS = 4
# A forecast counts as right within this share of the real enrolment, or within so many students.
CLOSE_SHARE, CLOSE_STUDENTS = 0.25, 3


class Flow(NamedTuple):
    # For each course: continuing students who have yet to register, if it runs; and the chance that it does.
    continuing: Array
    offered: Array
    # The places of newcomers who are on record already: their registrations, and their part of `continuing`.
    newcomers_known: Array
    # The places that continuing students will take in all, going by their usual loads.
    usual_places: float


class EnrolmentForecast(NamedTuple):
    # The median: a mean would suit no term of a course that may not run.
    expected: Array
    # Unlike medians, means add up over courses.
    mean: Array
    low: Array
    high: Array
    # Draws x courses.
    draws: Array


class EnrolmentTask(Task):
    """Adds up students' chances of returning and taking each course, and mixes that with last year's figure."""

    name, title = "enrolment", "Expected enrolment"
    verdict = "The forecast is within a quarter, or three students, of a course's enrolment {:.0%} of the time."
    caution = "Do not cancel a course on it alone. It knows nothing of timetables, caps or new courses."
    base = "the same term a year before"
    measures = {
        "mean_error": Measure("mean error", "In students a course, over those that ran in the year before."),
        "coverage": Measure(
            "inside the 80% range",
            "The share of courses inside their range.",
            (0.7, 1.0),
            "Its 80% ranges held only {:.0%} of the courses.",
        ),
        "expected_over_taken": EXPECTED_OVER_TAKEN,
    }
    builds_on = ("next_term", "progress")
    about_students = False
    # Seasons x courses, from the latest term of each season: all students, and the newcomers among them.
    last_year: Tensor
    newcomers: Tensor
    flow_weight: Tensor
    # The share of one main term's students who enrol in the next. It stands in where progress cannot be learned.
    return_rate: Tensor
    # The first main term in the records.
    first_term: Tensor
    base_dispersion: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        for name in ("last_year", "newcomers"):
            self.register_buffer(name, torch.zeros(len(blueprint.calendar.seasons) + 1, len(blueprint.vocabulary)))
        self.register_buffer("flow_weight", torch.tensor(FLOW_WEIGHT))
        self.register_buffer("return_rate", torch.tensor(0.0))
        self.register_buffer("first_term", torch.tensor(NO_TERM))
        self.register_buffer("base_dispersion", torch.tensor(BASE_DISPERSIONS[-1]))

    def flow(
        self, courses: NextTermTask, query: ChoiceQuery, returning: Array, registrations: Registrations | None
    ) -> Flow:
        """The students in `query` are asked about one term."""
        vocabulary, season = self.blueprint.vocabulary, self.blueprint.calendar.season_index(query.terms[0])
        offered = registrations.offered if registrations else courses.offered.numpy()[season]
        history, registered = query.history, query.registered
        is_new = self._are_newcomers(history, int(query.terms[0]))
        by_group = np.zeros((2, len(vocabulary)))
        for students in np.array_split(np.arange(len(returning)), 1 + len(returning) // CHUNK):
            some = query.take(students)
            chances = courses.if_offered(some, registrations)[0].numpy() * ~closed_courses(some, vocabulary)
            weights = returning[students] * np.array([~is_new[students], is_new[students]])
            by_group += weights @ _scaled_to_load(chances, offered, some, int(self.first_term))
        known = by_group[1] + np.bincount(registered.course[is_new[registered.student]], minlength=len(vocabulary))
        return Flow(by_group.sum(0), offered, known, float((returning * ~is_new) @ _usual_load(history)))

    def forward(
        self, term: int, registered: Array, flow: Flow | None, superseded: Mapping[int, int]
    ) -> EnrolmentForecast:
        """Without a `flow`, it goes by the same term a year before. `superseded` codes give way to their new ones."""
        season = self.blueprint.calendar.season_index(np.asarray(term))
        last_year, weight = self.last_year.numpy()[season], self.flow_weight.item()
        # Registration has as far to go in a course that has passed last year's figure as in the others.
        share_left = max(1 - registered.sum() / max(last_year.sum(), 1), 0)
        to_come, offered = share_left * np.maximum(last_year, registered), np.ones(len(registered))
        # Registrations correct the students' chances, so with them those count even where they lost to the base.
        follows_students = flow is not None and weight > 0 and (self.serving("blend") != "base" or registered.any())
        if flow and follows_students:
            following = flow.continuing + np.maximum(self.newcomers.numpy()[season] - flow.newcomers_known, 0)
            # The further registration has come, the less last year adds.
            weight += (1 - weight) * registered.sum() / max(registered.sum() + following @ flow.offered, 1)
            to_come = np.where(last_year > 0, weight * following + (1 - weight) * to_come, following)
            offered = flow.offered
        rng, shape, room = np.random.default_rng(0), (DRAWS, len(to_come)), np.ones(DRAWS)
        if flow and registered.any():
            newcomers = max(self.newcomers[season].sum().item(), flow.newcomers_known.sum())
            room = share_with_room(to_come @ offered, registered.sum(), flow.usual_places + newcomers, rng)
        dispersion = min(self.base_dispersion.item(), DISPERSION if follows_students else np.inf)
        counts = counts_around(room[:, None] * to_come, dispersion, rng)
        draws = registered + moved(counts * (rng.random(shape) < offered), superseded)
        low, median, high = np.quantile(draws, [RANGE[0], 0.5, RANGE[1]], axis=0, method="nearest")
        mean = (registered + moved(room.mean() * to_come * offered, superseded)).round(1)
        expected = median if follows_students else mean
        return EnrolmentForecast(expected, mean, np.minimum(low, expected), np.maximum(high, expected), draws)

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        calendar = data.calendar
        rows = data.rows.where(data.rows.takes_seat & (data.rows.term <= data.present.last_full))
        terms = np.unique(rows.term[rows.term != NO_TERM])
        main = terms[np.isin(terms % YEAR, calendar.main_seasons)]
        before, after = (np.unique(rows.student[rows.term == term]) for term in main[[max(len(main) - 2, 0), -1]])
        self.return_rate = torch.tensor(float(np.isin(before, after).mean()))
        self.first_term = torch.tensor(int(main[0]))
        pairs = main[(main > main[-1] - STEADY_YEARS * YEAR) & np.isin(main - YEAR, main)]
        counts = [[self._counts(rows.course[rows.term == own]).numpy() for own in pairs - back] for back in (YEAR, 0)]
        self.base_dispersion = torch.tensor(yearly_dispersion(np.reshape(counts, (2, -1)), trainer.seeded()))
        self.last_year.zero_()
        self.newcomers.zero_()
        for term in terms[terms > terms[-1] - YEAR].tolist():
            season, taken = int(calendar.season_index(np.asarray(term))), rows.where(rows.term == term)
            self.last_year[season] = self._counts(taken.course)
            if term > main[0]:
                self.newcomers[season] = self._counts(taken.course[self._are_newcomers(rows, term)[taken.student]])
            else:
                # Where the records begin, everyone looks new. Newcomers are taken to replace those who leave in a year.
                self.newcomers[season] = self.last_year[season] * (1 - self.return_rate ** len(calendar.main_seasons))

    def _are_newcomers(self, rows: Transcripts, term: int) -> Array:
        """Those who were not here in the year before `term`, unless in the summer just before it."""
        count = self.blueprint.calendar.main_terms_before
        lately = rows.attended & (rows.term >= term - YEAR) & (count(rows.term) < count(np.asarray(term)))
        return np.asarray(rows.total(lately) == 0)

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest | None]:
        check_dates(data)
        task, courses, progress = cls(blueprint, Layout()), others.get("next_term"), others.get("progress")
        if not isinstance(courses, NextTermTask):
            raise UnsupportedError("Next term's courses cannot be forecast, so neither can their enrolment.")
        progress = progress if isinstance(progress, ProgressTask) else None
        terms = [task._replay(data, term, courses, progress, trainer) for term in courses.tested_terms]
        return task, task._measure(pooled(terms)) if terms else None

    def _replay(
        self, data: Dataset, term: int, courses: NextTermTask, progress: ProgressTask | None, trainer: Trainer
    ) -> Columns:
        """The forecast for a past term, and what happened, for the courses that ran in the year before it."""
        past, rows = data.before(term), data.rows.where(data.rows.takes_seat)
        self.refit(past, trainer)
        students = np.flatnonzero((past.rows.last_term >= term - YEAR) & (past.graduation_term == NO_TERM))
        terms, history = np.full(len(students), term), past.rows.take(students)
        declared = past.declarations.as_of(students, terms - 1)
        with torch.no_grad():
            query = ProgressQuery(history, terms, history.last_term, declared)
            returning = self.returning(progress, query, past.present.latest)
            flow = self.flow(courses, replace(ChoiceQuery.of(history, terms), declared=declared), returning, None)
        forecast = self(term, np.zeros(len(flow.offered)), flow, {})
        live = np.unique(rows.course[(rows.term >= term - YEAR) & (rows.term < term)])
        actual, last_year = (self._counts(rows.course[rows.term == own]).numpy() for own in (term, term - YEAR))
        columns = {"actual": actual, "base": last_year, "blend": forecast.expected}
        columns |= {"low": forecast.low, "high": forecast.high}
        return {name: own[live] for name, own in columns.items()} | {"course": live, "term": np.full(len(live), term)}

    def returning(self, progress: ProgressTask | None, query: ProgressQuery, latest: int) -> Array:
        if progress is None:
            return np.asarray((query.last_term >= latest) * self.return_rate.item())
        chances: Array = progress(query).returning
        return chances

    def _counts(self, courses: Array) -> Tensor:
        return torch.tensor(np.bincount(courses, minlength=self.last_year.shape[1]))

    def _measure(self, test: Columns) -> Backtest | None:
        actual, low, high = test["actual"], test["low"], test["high"]
        if not actual.any():
            return None
        forecasts = {name: test[name] for name in ("base", "blend")}
        errors = {name: np.abs(own - actual) for name, own in forecasts.items()}
        scores: Scores = {
            name: {"mean_error": float(errors[name].mean()), "expected_over_taken": float(own.sum() / actual.sum())}
            for name, own in forecasts.items()
        }
        scores["blend"]["coverage"] = float(((low <= actual) & (actual <= high)).mean())
        close = errors["blend"] <= np.maximum(CLOSE_SHARE * actual, CLOSE_STUDENTS)
        tested = Tested(test["course"], test["term"], errors, close)
        quality = assess(
            "the latest complete terms", tested, scores, {"students": FLOW_WEIGHT, "base": 1 - FLOW_WEIGHT}
        )
        quality.students = None
        return Backtest(quality, tested, {})


def _usual_load(history: Transcripts) -> Array:
    """In courses: halfway between each student's average term and their last."""
    attended = history.where(history.takes_seat)
    average = attended.lengths / np.maximum(attended.terms_enrolled, 1)
    return np.asarray((average + attended.total(attended.in_last_term)) / 2)


def _scaled_to_load(chances: Array, offered: Array, query: ChoiceQuery, first_term: int) -> Array:
    """A student at a stage that nobody has reached before still takes a term's worth, of whatever is left to take."""
    history = query.history
    load = np.maximum(_usual_load(history) - query.registered.lengths, 0)
    shortfall = load / np.maximum(chances @ offered, 1e-6)
    factor = np.sqrt(shortfall.clip(*LOAD_FACTORS))
    is_first_cohort = (history.first_term <= first_term) & (query.terms - first_term < FIRST_COHORT_YEARS * YEAR)
    factor = np.maximum(factor, FIRST_COHORT_LOAD * shortfall * is_first_cohort)
    return np.asarray(np.minimum(chances * factor[:, None].astype(np.float32), 1))

"""A planned term as a whole: its GPA, and the chance of failing something."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from models.advice.adviser import Adviser
from models.advice.listing import Item, Listing
from models.advice.outcomes import Outcomes
from models.arrays import Array
from models.data.records import NO_TERM, YEAR, Attempt, Record, Status
from models.estimators.intervals import SHARES, GradeForecast
from models.estimators.outcomes import Evidence
from models.tasks.grades import GradeTask
from models.tasks.passing import PassTask

DRAWS = 8000


def credit_weights(adviser: Adviser, index: Array, stated: Sequence[float | None]) -> Array:
    """Credits as stated, else from the catalogue. A course with neither weighs as the others do on average."""
    courses = adviser.eligibility.courses
    credits = np.array(
        [courses[i].credits if own is None else own for i, own in zip(index, stated, strict=True)], float
    )
    return np.nan_to_num(credits, nan=np.nanmean(credits)) if np.nansum(credits) > 0 else np.ones(len(credits))


def suppose(adviser: Adviser, record: Record, changes: Sequence[Attempt], term: int) -> tuple[Record, list[Attempt]]:
    """The changed record, and the changes with their terms. One with no term and no row to replace is in `term`."""
    current, attempts, placed = adviser.eligibility.current.get, list(record.attempts), []
    for change in changes:
        same = [
            row
            for row in attempts
            if current(row.course_id, row.course_id) == current(change.course_id, change.course_id)
        ]
        # With no terms at all, a supposed grade can only mean the attempt on record.
        replaced = [row for row in same if row.term == change.term] if change.term or not term else []
        unfinished = [row for row in same if row.status == Status.IN_PROGRESS and not change.term]
        if change.status == Status.IN_PROGRESS:
            # An earlier place can still get its grade, but to plan the course is to take it in `term`.
            unfinished = [row for row in unfinished if row.term == term]
        replaced = replaced or unfinished[-1:]
        if replaced:
            attempts = [row for row in attempts if row not in replaced]
            credits = replaced[0].credits if change.credits is None else change.credits
            change = change._replace(term=replaced[0].term, credits=credits)
        placed.append(change._replace(term=change.term or term))
    return replace(record, attempts=in_order(attempts + placed)), placed


def in_order(attempts: Sequence[Attempt]) -> list[Attempt]:
    """The order in which the database returns a transcript."""
    return sorted(attempts, key=lambda attempt: (attempt.term, attempt.course_id))


class TermPlan:
    """All of one student's courses in a term. Those with a supposed result are certain, and inform the others."""

    def __init__(self, adviser: Adviser, record: Record, courses: Sequence[Attempt], term: int, stored: Record) -> None:
        self.adviser, self.forecaster = adviser, adviser.forecaster
        # Equivalent codes, or repeats of one, are one course.
        by_index = {adviser.vocabulary.index.get(own.course_id, own.course_id): own for own in courses}
        self.courses = list(by_index.values())
        self.known = [own for own in self.courses if own.course_id in adviser.vocabulary.index]
        self.is_open = np.array([own.status == Status.IN_PROGRESS for own in self.known], bool)
        earlier = _apart_from(record, courses, term)
        listed = _with_obstacles(adviser, replace(record, attempts=earlier), self.courses, term)
        on_record = [
            adviser.vocabulary.index.get(own.course_id, -1) for own in stored.attempts if term and own.term == term
        ]
        listed = listed.with_columns(supposed=~self.is_open, registered=np.isin(listed.index, on_record))
        results = [own for own in self.courses if own.status != Status.IN_PROGRESS]
        self.outcomes = Outcomes(adviser, adviser.read([replace(record, attempts=earlier + results)], term), listed)

    def summary(self) -> Item:
        grades, passing = self.forecaster.get(GradeTask), self.forecaster.get(PassTask)
        plan: Item = {"grades": None, "ranking": None, "gpa": None, "fail_probability": None}
        ranks = self._draw_ranks()
        if grades:
            plan["grades"], plan["gpa"] = self._grades(grades, ranks)
        if passing:
            plan["ranking"], plan["fail_probability"] = self._passes(ranks)
        if any(own.status == Status.FAILED for own in self.courses):
            plan["fail_probability"] = 1.0
        answered = {entry["course_id"] for entry in plan["grades"] or plan["ranking"] or []}
        plan["left_out"] = [own.course_id for own in self.courses if own.course_id not in answered]
        return plan | {"obstacles": self._overload()}

    def _draw_ranks(self) -> Array:
        """Draws x courses, uniform from 0 to 1: a Gaussian copula ties the courses as the Gaussian process says."""
        passing = self.forecaster.get(PassTask)
        task = passing if passing and passing.process else self.forecaster.get(GradeTask)
        if not (self.known and task and task.process):
            return np.empty((DRAWS, 0))
        evidence = Evidence.of(self.outcomes.history, task.baseline)
        correlation = task.process.correlation(evidence, self.outcomes.asked).astype(np.float64)
        normal = np.random.default_rng(0).multivariate_normal(
            np.zeros(len(correlation)), correlation, DRAWS, method="eigh"
        )
        return np.asarray(torch.special.ndtr(torch.from_numpy(normal)).numpy())

    def _grades(self, task: GradeTask, ranks: Array) -> tuple[list[Item], Item | None]:
        adviser, listed = self.adviser, self.outcomes.listed
        support = self.forecaster.facts.graded_students.numpy()[listed.index]
        points = np.array([own.points for own in self.known], float)
        forecast, certain = self.outcomes.forecast(), adviser.scale.height(points)
        forecast = GradeForecast(np.where(self.is_open, forecast.estimate, certain), forecast.std * self.is_open)
        graded = np.where(self.is_open, support > 0, np.isfinite(points))
        if not graded.any():
            return [], None
        forecast = GradeForecast(forecast.estimate[graded], forecast.std[graded])
        ends = np.sort(adviser.to_points(np.array(task.quantiles.interval(forecast))), 0)
        entries = listed.where(graded).with_columns(
            estimate=adviser.to_points(forecast.estimate), low=ends[0], high=ends[1], support=support[graded]
        )
        stated = np.array([own.credits for own in self.known], object)[graded].tolist()
        weights = credit_weights(adviser, listed.index[graded], stated)
        quantiles = task.quantiles(forecast, np.arange(len(SHARES)))
        drawn = [np.interp(own, SHARES, course) for own, course in zip(ranks.T[graded], quantiles.T, strict=True)]
        gpa_ends = np.quantile(np.average(drawn, 0, weights), [0.1, 0.9])
        gpa = adviser.to_points(np.array([np.average(forecast.estimate, None, weights), *gpa_ends]))
        return entries.items(1)[0], {"estimate": gpa[0], "low": gpa.min(), "high": gpa.max()}

    def _passes(self, ranks: Array) -> tuple[list[Item], float | None]:
        listed: Listing = self.outcomes.listed
        support = self.forecaster.facts.judged_students.numpy()[listed.index]
        certain = np.array([{"passed": 1, "failed": 0}.get(own.status) for own in self.known], float)
        chances = np.where(self.is_open, self.outcomes.pass_chances().astype(np.float64).round(7), certain)
        judged = np.where(self.is_open, support > 0, np.isfinite(certain))
        entries = listed.with_columns(pass_probability=chances, support=support).where(judged)
        any_fails = round(_any_fails(ranks[:, judged], 1 - chances[judged]), 4) if judged.any() else None
        return entries.by_falling(chances[judged]).items(1)[0], any_fails

    def _overload(self) -> list[dict[str, str]]:
        vocabulary, heaviest = self.adviser.vocabulary, self.forecaster.facts.heaviest_load.item()
        taken = np.array([own.status != Status.WITHDRAWN for own in self.known], bool)
        stated = np.array([own.credits for own in self.known], float)
        load = float(vocabulary.credits_of(self.outcomes.listed.index, stated)[taken].sum())
        if not heaviest or load <= heaviest:
            return []
        detail = f"This is {load:g} {vocabulary.unit}, and 99 students in 100 carry at most {heaviest:g}."
        detail += " The figures do not allow for that."
        return [{"code": "load", "detail": detail}]


def taken_in(record: Record, term: int) -> list[Attempt]:
    """Transfer credit may be dated in a term, but it is no part of it."""
    return [own for own in record.attempts if own.term == term and own.status != Status.TRANSFER]


def conflicts(adviser: Adviser, stored: Record, changed: Record, plan_term: int | None) -> list[Item]:
    """The obstacles that the changes bring to the terms ahead, other than the plan's."""

    def obstacles(record: Record, term: int) -> dict[str, list[Item]]:
        courses = [own for own in taken_in(record, term) if own.status != Status.WITHDRAWN]
        listed = _with_obstacles(adviser, replace(record, attempts=_apart_from(record, courses, term)), courses, term)
        return dict(zip(listed.columns["course_id"], listed.columns["obstacles"], strict=True))

    present, unchanged, found = adviser.present, set(stored.attempts), []
    terms = {own.term for own in changed.attempts if own.term <= present.coming + YEAR or own not in unchanged}
    for term in sorted(own for own in terms if own > present.latest and own != plan_term):
        before = obstacles(stored, term)
        for course_id, after in obstacles(changed, term).items():
            if new := [own for own in after if own not in before.get(course_id, [])]:
                found.append({"term": term, "course_id": course_id, "obstacles": new})
    return found


def _apart_from(record: Record, courses: Sequence[Attempt], term: int) -> list[Attempt]:
    """The record's other attempts, up to and including the `term` of the `courses`."""
    return [own for own in record.attempts if own.term <= term and own not in courses]


def _with_obstacles(adviser: Adviser, earlier: Record, courses: Sequence[Attempt], term: int) -> Listing:
    """Every course of the term stands as a registration. Without terms there are none to show."""
    together = [own._replace(points=None, status=Status.IN_PROGRESS) for own in courses if term]
    ahead = adviser.read([replace(earlier, attempts=earlier.attempts + together)], term)
    return adviser.named(ahead, [own.course_id for own in courses])


def planned_term(adviser: Adviser, changes: Sequence[Attempt]) -> int | None:
    """The last term that the `changes` are in, unless it is over."""
    present = adviser.present
    last = max((change.term for change in changes), default=None)
    if last is None or (last == NO_TERM and all(change.status != Status.IN_PROGRESS for change in changes)):
        return None
    is_ahead = last > present.latest or (last == present.latest and present.running)
    return last if is_ahead or last == NO_TERM else None


def _any_fails(ranks: Array, risk: Array) -> float:
    """The sum of the risks, less the overlap that the draws show; exact for one course, and steady for small risks."""
    fails = ranks < risk
    return float(np.clip(risk.sum() * (fails.any(1).sum() + 1) / (fails.sum() + 1), risk.max(), 1))

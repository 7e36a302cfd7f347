"""A planned term as a whole: its GPA, and the chance of failing something."""

from collections.abc import Sequence

import numpy as np
import torch

from models.advice.adviser import Adviser
from models.advice.listing import Item
from models.advice.outcomes import Outcomes
from models.arrays import Array
from models.data.records import Record
from models.estimators.intervals import SHARES

DRAWS = 8000


def credit_weights(adviser: Adviser, index: Array, stated: Sequence[float | None]) -> Array:
    """Credits as stated, else from the catalogue. A course with neither weighs as the others do on average."""
    courses = adviser.eligibility.courses
    credits = np.array(
        [courses[i].credits if own is None else own for i, own in zip(index, stated, strict=True)], float
    )
    return np.nan_to_num(credits, nan=np.nanmean(credits)) if np.nansum(credits) > 0 else np.ones(len(credits))


def suppose(adviser: Adviser, record: Record, changes: Record, coming: int) -> tuple[Record, Record]:
    """The record with the supposed grades, and the planned courses. A change replaces the row that it is about."""
    current, supposed, planned = adviser.eligibility.current.get, list(record), Record()
    for course_id, term, points, status, credits in changes:
        same = [row for row in supposed if current(row[0], row[0]) == current(course_id, course_id)]
        # With no terms at all, a supposed grade can only mean the attempt on record.
        replaced = [row for row in same if row[1] == term] if term or not coming else []
        unfinished = [row for row in same if row[3] == "in_progress" and not term]
        if status == "in_progress":
            # A lapsed place can still get its grade, but to plan the course is to take it anew.
            unfinished = [row for row in unfinished if not adviser.eligibility.lapsed(row[1])]
        replaced = replaced or unfinished[-1:]
        if replaced:
            supposed = [row for row in supposed if row not in replaced]
            term, credits = replaced[0][1], replaced[0][4] if credits is None else credits
        row = (course_id, term or coming, points, status, credits)
        (planned if status == "in_progress" else supposed).append(row)
    return supposed, planned


def plan_term(adviser: Adviser, record: Record, planned: Record) -> Item:
    """Each course keeps its own calibrated forecast; a Gaussian copula ties them as the student process says."""
    cases = adviser.read([record], max(row[1] for row in planned))
    listed = adviser.named(cases, [row[0] for row in planned])
    credits = [row[4] for row in planned if row[0] in adviser.vocabulary.index]
    grades, passing, outcomes = adviser.forecaster.grades, adviser.forecaster.passing, Outcomes(adviser, cases, listed)
    plan: Item = {"gpa": None, "fail_probability": None}
    plan["grades"] = outcomes.grades().items(1)[0] if grades else None
    plan["ranking"] = outcomes.ranking().items(1)[0] if passing else None
    answered = {entry["course_id"] for entry in plan["grades"] or plan["ranking"] or []}
    plan["left_out"] = [row[0] for row in planned if row[0] not in answered]
    leader = passing if passing and passing.process else grades
    if not (len(listed.index) and leader and leader.process):
        return plan
    correlation = leader.process.correlation(leader.levels.evidence(cases.history), outcomes.asked).astype(np.float64)
    normal = np.random.default_rng(0).multivariate_normal(np.zeros(len(correlation)), correlation, DRAWS, method="eigh")
    luck = torch.special.ndtr(torch.from_numpy(normal)).numpy()
    if passing and (known := passing.levels.support.numpy()[listed.index] > 0).any():
        risk = 1 - outcomes.pass_chances()[known].astype(np.float64)
        plan["fail_probability"] = round(_any_fails(luck[:, known], risk), 4)
    if grades and (graded := grades.levels.support.numpy()[listed.index] > 0).any():
        weights = credit_weights(adviser, listed.index[graded], np.array(credits, object)[graded].tolist())
        estimate, deviation = outcomes.forecast["blend"][graded], outcomes.forecast["deviation"][graded]
        quantiles = grades.quantiles(estimate, deviation, np.arange(len(SHARES)))
        drawn = [np.interp(own, SHARES, course) for own, course in zip(luck.T[graded], quantiles.T, strict=True)]
        ends = np.quantile(np.average(drawn, 0, weights), [0.1, 0.9])
        points = adviser.to_points(np.array([np.average(estimate, None, weights), *ends]))
        plan["gpa"] = {"estimate": points[0], "low": points.min(), "high": points.max()}
    return plan


def _any_fails(luck: Array, risk: Array) -> float:
    """The sum of the risks, less the overlap that the draws show; exact for one course, and steady for small risks."""
    fails = luck < risk
    return float(np.clip(risk.sum() * (fails.any(1).sum() + 1) / (fails.sum() + 1), risk.max(), 1))

"""One task for one stored student."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query

from app.api import replies
from app.api.answers import Consultation
from app.api.dependencies import Department, Explain, Limit, Named, Reading, StudentId, Term
from app.api.problems import documented, invalid
from models.advice.listing import Item, Listing
from models.advice.outcomes import Outcomes
from models.arrays import Array
from models.records import YEAR

router = APIRouter(prefix="/v1/students/{student_id:path}", tags=["predictions"], responses=documented())


@router.get("/majors", response_model=replies.Majors)
async def get_majors(service: Reading, student_id: StudentId, limit: Limit = 10, explain: Explain = False) -> Item:
    """The majors that students with a similar transcript went on to. The recorded major plays no part."""
    asked = Consultation(service, student_id, await service.record(student_id))
    return asked.heading() | {"majors": asked.entries(asked.adviser.majors(asked.cases, limit), "majors", explain)}


@router.get("/courses", response_model=replies.Courses)
async def get_courses(
    service: Reading,
    student_id: StudentId,
    limit: Limit = 10,
    term: Term = None,
    horizon: Annotated[Literal["next_term", "later"], Query(description="One term, or any later time.")] = "next_term",
    department: Department = None,
    course_id: Named = None,
    explain: Explain = False,
) -> Item:
    """Likely courses, among those that the student can take. A passed course asked for by name has probability 0."""
    if term and horizon == "later":
        raise invalid("give either a term or horizon=later", "query", "term")
    asked = Consultation(service, student_id, await service.record(student_id), term)
    adviser, cases = asked.adviser, asked.cases
    listed = (
        adviser.named_courses(cases, course_id, horizon)
        if course_id
        else adviser.courses(cases, horizon, limit, department)
    )
    reply = asked.heading(course_id)
    reply["courses"] = asked.entries(listed, "courses" if horizon == "next_term" else "later", explain)
    reply["term"] = asked.term if horizon == "next_term" else None
    if term and cases.terms[0] % YEAR not in adviser.manifest.calendar.seasons:
        reply["note"] = "The records have no term of this season, so these chances are for a term of any season."
    return reply


@router.get("/grades", response_model=replies.Grades)
async def get_grades(
    service: Reading,
    student_id: StudentId,
    course_id: Named = None,
    limit: Limit = 10,
    department: Department = None,
    model: Annotated[Literal["blend", "base", "process", "rbm", "dae"], Query(description="One member.")] = "blend",
    explain: Explain = False,
) -> Item:
    """Expected grades with 80% intervals, if the student completes the course."""
    asked = Consultation(service, student_id, await service.record(student_id))
    asked.adviser.need("grades", asked.adviser.forecaster.grades)
    outcomes = _outcomes(asked, course_id, limit, department)
    listed = outcomes.grades(model)
    reply = _heading(asked, course_id, asked.cases.history.grade, outcomes, listed)
    return reply | {"grades": asked.entries(listed, "grades", explain, model)}


@router.get("/ranking", response_model=replies.Ranking)
async def get_ranking(
    service: Reading,
    student_id: StudentId,
    course_id: Named = None,
    limit: Limit = 10,
    department: Department = None,
    model: Annotated[Literal["blend", "base", "bpr"], Query(description="One member.")] = "blend",
    explain: Explain = False,
) -> Item:
    """Courses by the chance of passing them. By default the student's likely courses, not the easiest there are."""
    asked = Consultation(service, student_id, await service.record(student_id))
    asked.adviser.need("pass", asked.adviser.forecaster.passing)
    outcomes = _outcomes(asked, course_id, limit, department)
    listed = outcomes.ranking(model)
    reply = _heading(asked, course_id, asked.cases.history.passed, outcomes, listed)
    return reply | {"courses": asked.entries(listed, "ranking", explain, model)}


def _outcomes(asked: Consultation, course_ids: list[str] | None, limit: int, department: str | None) -> Outcomes:
    adviser, cases = asked.adviser, asked.cases
    listed = adviser.named(cases, course_ids) if course_ids else adviser.likely(cases, limit, department)
    return Outcomes(adviser, cases, listed)


def _heading(
    asked: Consultation, course_ids: list[str] | None, past: Array, outcomes: Outcomes, given: Listing
) -> Item:
    answered = set(given.columns["course_id"])
    ungraded = [course_id for course_id in outcomes.listed.columns["course_id"] if course_id not in answered]
    return asked.heading(course_ids, informed=bool(np.isfinite(past).any())) | {"ungraded_courses": ungraded}

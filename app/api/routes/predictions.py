"""Forecasts for one stored student."""

from typing import Annotated, Literal

from fastapi import Query

from app.api import replies
from app.api.answers import Consultation
from app.api.asking import Ask, question_router
from app.api.dependencies import Department, Explain, Limit, Named, Term
from app.api.problems import invalid
from app.api.service import Question

router = question_router()


@router.get("/majors", response_model=replies.Majors, tags=["predictions"])
async def get_majors(limit: Limit = 10, explain: Explain = False) -> Ask:
    """The majors that students with a similar transcript went on to. The recorded major plays no part."""
    return Ask(Question(Consultation.majors, (limit,), explain))


@router.get("/courses", response_model=replies.Courses, tags=["predictions"])
async def get_courses(
    limit: Limit = 10,
    term: Term = "",
    horizon: Annotated[Literal["next_term", "later"], Query(description="One term, or any later time.")] = "next_term",
    department: Department = "",
    course_id: Named = (),
    explain: Explain = False,
) -> Ask:
    """Likely courses, among those that the student can take. A passed course asked for by name has probability 0."""
    if term and horizon == "later":
        raise invalid("give either a term or horizon=later", "query", "term")
    return Ask(Question(Consultation.courses, (course_id, limit, department, horizon), explain, term))


@router.get("/grades", response_model=replies.Grades, tags=["predictions"])
async def get_grades(
    course_id: Named = (),
    limit: Limit = 10,
    department: Department = "",
    model: Annotated[Literal["blend", "base", "process", "rbm", "dae"], Query(description="One member.")] = "blend",
    explain: Explain = False,
) -> Ask:
    """Expected grades with 80% intervals, if the student completes the course."""
    return Ask(Question(Consultation.grades, (course_id, limit, department, model), explain))


@router.get("/ranking", response_model=replies.Ranking, tags=["predictions"])
async def get_ranking(
    course_id: Named = (),
    limit: Limit = 10,
    department: Department = "",
    model: Annotated[Literal["blend", "base", "bpr"], Query(description="One member.")] = "blend",
    explain: Explain = False,
) -> Ask:
    """Courses by the chance of passing them. By default the student's likely courses, not the easiest there are."""
    return Ask(Question(Consultation.ranking, (course_id, limit, department, model), explain))


@router.get("/outlook", response_model=replies.Outlook, tags=["advising"])
async def get_outlook(limit: Limit = 10, term: Term = "", department: Department = "", explain: Explain = False) -> Ask:
    """Likely majors and courses, with grade ranges and pass chances, in one call."""
    return Ask(Question(Consultation.outlook, (limit, department), explain, term))

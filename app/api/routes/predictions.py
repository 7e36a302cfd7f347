"""One task for one stored student."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from app.api import replies
from app.api.answers import Consultation
from app.api.dependencies import Department, Explain, Limit, Named, Reading, StudentId, Term
from app.api.problems import documented, invalid
from app.api.service import Question
from models.advice.listing import Item

router = APIRouter(prefix="/v1/students/{student_id:path}", tags=["predictions"], responses=documented())


@router.get("/majors", response_model=replies.Majors)
async def get_majors(service: Reading, student_id: StudentId, limit: Limit = 10, explain: Explain = False) -> Item:
    """The majors that students with a similar transcript went on to. The recorded major plays no part."""
    return await service.ask(student_id, Question(Consultation.majors, (limit,), explain))


@router.get("/courses", response_model=replies.Courses)
async def get_courses(
    service: Reading,
    student_id: StudentId,
    limit: Limit = 10,
    term: Term = "",
    horizon: Annotated[Literal["next_term", "later"], Query(description="One term, or any later time.")] = "next_term",
    department: Department = "",
    course_id: Named = (),
    explain: Explain = False,
) -> Item:
    """Likely courses, among those that the student can take. A passed course asked for by name has probability 0."""
    if term and horizon == "later":
        raise invalid("give either a term or horizon=later", "query", "term")
    options = course_id, limit, department, horizon
    return await service.ask(student_id, Question(Consultation.courses, options, explain, term))


@router.get("/grades", response_model=replies.Grades)
async def get_grades(
    service: Reading,
    student_id: StudentId,
    course_id: Named = (),
    limit: Limit = 10,
    department: Department = "",
    model: Annotated[Literal["blend", "base", "process", "rbm", "dae"], Query(description="One member.")] = "blend",
    explain: Explain = False,
) -> Item:
    """Expected grades with 80% intervals, if the student completes the course."""
    options = course_id, limit, department, model
    return await service.ask(student_id, Question(Consultation.grades, options, explain))


@router.get("/ranking", response_model=replies.Ranking)
async def get_ranking(
    service: Reading,
    student_id: StudentId,
    course_id: Named = (),
    limit: Limit = 10,
    department: Department = "",
    model: Annotated[Literal["blend", "base", "bpr"], Query(description="One member.")] = "blend",
    explain: Explain = False,
) -> Item:
    """Courses by the chance of passing them. By default the student's likely courses, not the easiest there are."""
    options = course_id, limit, department, model
    return await service.ask(student_id, Question(Consultation.ranking, options, explain))

"""Forecasts for one stored student."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api import answers
from app.api.dependencies import Reading, StudentId
from app.api.problems import documented
from app.api.schemas import predictions, progress, queries

router = APIRouter(prefix="/v1/students/{student_id:path}", responses=documented(401, 403, 404, 409, 422, 503))


@router.get("/majors", tags=["predictions"])
async def get_majors(
    service: Reading, student_id: StudentId, query: Annotated[queries.MajorsQuery, Query()]
) -> predictions.Majors:
    """The majors that students with a similar record ended in.

    The declared major is an input, if the records show what students had declared at the time.
    """
    return await service.ask(answers.majors, student_id, query)


@router.get("/courses", tags=["predictions"])
async def get_courses(
    service: Reading, student_id: StudentId, query: Annotated[queries.CoursesQuery, Query()]
) -> predictions.Courses:
    """Registrations and likely courses, among those that the student can take.

    A course asked for by name that is passed or under way has probability 0.
    """
    return await service.ask(answers.courses, student_id, query)


@router.get("/grades", tags=["predictions"])
async def get_grades(
    service: Reading, student_id: StudentId, query: Annotated[queries.GradesQuery, Query()]
) -> predictions.Grades:
    """Expected grades with 80% intervals, if the student completes the course."""
    return await service.ask(answers.grades, student_id, query)


@router.get("/ranking", tags=["predictions"])
async def get_ranking(
    service: Reading, student_id: StudentId, query: Annotated[queries.RankingQuery, Query()]
) -> predictions.Ranking:
    """Courses by the chance of passing them. By default the student's likely courses, not the easiest there are."""
    return await service.ask(answers.ranking, student_id, query)


@router.get("/outlook", tags=["advising"])
async def get_outlook(
    service: Reading, student_id: StudentId, query: Annotated[queries.OutlookQuery, Query()]
) -> predictions.Outlook:
    """Likely majors and courses, with grade ranges and pass chances, in one call."""
    return await service.ask(answers.outlook, student_id, query)


@router.get("/progress", tags=["predictions"])
async def get_progress(service: Reading, student_id: StudentId) -> progress.Progress:
    """The chances of enrolling in the coming term, of graduating by each year, and of leaving without a degree."""
    return await service.ask(answers.progress, student_id, queries.Parameters())


@router.get("/path", tags=["advising"])
async def get_path(
    service: Reading, student_id: StudentId, query: Annotated[queries.PathQuery, Query()]
) -> progress.Path:
    """The courses that a major's graduates took and this student lacks, laid out over the terms ahead.

    It is what graduates did, not a degree audit. Ask twice to compare two majors.
    """
    return answers.path(service.snapshot, {student_id: await service.record(student_id)}, query)


@router.get("/course-choice", tags=["advising"])
async def get_course_choice(service: Reading, student_id: StudentId) -> predictions.CourseChoice:
    """A GPA adjusted for difficulty, and predicted grades in the courses taken against the programme's others."""
    return answers.course_choice(service.snapshot, {student_id: await service.record(student_id)})

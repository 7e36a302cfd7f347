"""The catalogue, with difficulty and expected enrolment."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from sqlalchemy import Connection

from app import limits
from app.api.dependencies import Reading
from app.api.interpreting import term_ahead
from app.api.problems import documented
from app.api.schemas import queries, records
from app.api.schemas.bodies import PLAIN
from app.api.service import LONG_SECONDS
from app.api.snapshot import Snapshot
from app.db.records import in_chunks, students_since
from app.institution.text import squeeze
from models.advice.difficulty import difficulties
from models.advice.enrolment import expected_enrolment
from models.advice.listing import Item
from models.advice.remarks import about_answer, about_new_courses
from models.data.records import YEAR, Course, Requirement
from models.data.vocabulary import department_of, departments_named
from models.errors import UnsupportedError
from models.tasks.enrolment import EnrolmentTask
from models.tasks.grades import GradeTask

router = APIRouter(prefix="/v1", tags=["courses"], responses=documented(401, 403, 422, 503))
# A year further on, the students who will come are not on record yet.
ENROLMENT_YEARS = 1
CourseId = Annotated[
    str,
    Path(
        max_length=limits.COURSE_ID_LENGTH,
        pattern=PLAIN,
        description="Letter case and spacing do not matter.",
        openapi_examples={"demo": {"value": "MATH 101"}},
    ),
]


@router.get("/courses")
async def list_courses(service: Reading, query: Annotated[queries.CoursePageQuery, Query()]) -> records.CoursePage:
    """Courses in order of id, a page at a time. `search` looks in ids and titles, whatever the spacing and accents."""
    snapshot, text = await service.refresh(), squeeze(query.search)
    catalogue = snapshot.campus.catalogue
    named = departments_named(query.department, set(map(department_of, catalogue.values())) if query.department else ())
    matches = (
        course
        for course, searched in zip(catalogue.values(), snapshot.searched_texts, strict=True)
        if course.course_id > query.after
        and text in searched
        and (not query.department or department_of(course) in named)
    )
    found = list(islice(matches, query.limit + 1))
    return records.CoursePage(
        model_version=snapshot.loaded.manifest.version if snapshot.loaded else None,
        courses=_details(snapshot, found[: query.limit]),
        next=found[query.limit - 1].course_id if len(found) > query.limit else None,
    )


@router.get("/courses/{course_id:path}", responses=documented(404))
async def get_course(service: Reading, course_id: CourseId) -> records.CourseDetails:
    """One course, with its difficulty adjusted for who takes it."""
    snapshot = await service.refresh()
    if (course := snapshot.campus.catalogue.get(snapshot.spellings.resolve(course_id))) is None:
        raise HTTPException(404, "There is no such course.")
    return _details(snapshot, [course])[0]


@router.get("/enrolment", responses=documented(409))
async def get_enrolment(service: Reading, query: Annotated[queries.EnrolmentQuery, Query()]) -> records.Enrolment:
    """Each course's expected enrolment, with a range and the registrations so far, as of the last import."""
    snapshot = await service.refresh()
    adviser, present, term = snapshot.adviser, snapshot.present, term_ahead(snapshot, query.term, "query")
    adviser.forecaster.need(EnrolmentTask)
    if term % YEAR not in adviser.manifest.calendar.seasons or term > present.coming + ENROLMENT_YEARS * YEAR:
        raise UnsupportedError(
            "Enrolment is forecast for seasons that the records have, up to a year after the coming term."
        )

    def forecast(connection: Connection) -> list[tuple[int, records.ExpectedEnrolment]]:
        chunks = in_chunks(connection, students_since(connection, present.coming - YEAR))
        return [(index, records.ExpectedEnrolment(**own)) for index, own in expected_enrolment(adviser, chunks, term)]

    if term not in snapshot.enrolment:
        snapshot.enrolment[term] = await service.read(forecast, LONG_SECONDS)
    remarks = about_answer(adviser, ["enrolment"], term) + about_new_courses(adviser)
    if term != present.coming:
        remarks = ["This is not the coming term, so it goes only by the last term of its season and by registrations."]
    in_department = adviser.in_department(query.department)
    courses = (own for index, own in snapshot.enrolment[term] if not query.department or in_department[index])
    return records.Enrolment(
        model_version=adviser.manifest.version,
        term=snapshot.label(term),
        remarks=remarks,
        courses=list(islice(courses, query.limit)),
    )


def _details(snapshot: Snapshot, courses: Sequence[Course]) -> list[records.CourseDetails]:
    adviser, ids = snapshot.loaded, [course.course_id for course in courses]
    hardness = difficulties(adviser, ids) if adviser and adviser.forecaster.get(GradeTask) else [None] * len(ids)
    repeated = adviser.vocabulary.repeatable if adviser else []

    def details(course: Course, difficulty: Item | None) -> Item:
        choices = [*group for group in course.prerequisites + course.corequisites]
        return vars(course) | {
            "department": department_of(course),
            "prerequisites": _ids(course.prerequisites),
            "corequisites": _ids(course.corequisites),
            "minimum_grades": {own.course_id: own.minimum for own in choices if own.minimum is not None},
            "repeatable": course.can_repeat(course.course_id in repeated),
            "difficulty": difficulty,
        }

    return [records.CourseDetails(**details(*own)) for own in zip(courses, hardness, strict=True)]


def _ids(requirement: Requirement) -> list[list[str]]:
    return [[choice.course_id for choice in group] for group in requirement]

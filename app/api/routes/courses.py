"""The catalogue, with difficulty and expected enrolment."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Path

from app import limits
from app.api import resources
from app.api.dependencies import After, Department, Limit, PageSize, Reading, Search
from app.api.problems import documented
from app.api.requests import PLAIN
from models.advice.adviser import Adviser
from models.advice.difficulty import difficulties
from models.advice.listing import Item
from models.data.records import SMALLEST_GROUP, Course
from models.data.vocabulary import department_of, departments_named

router = APIRouter(prefix="/v1", tags=["courses"], responses=documented())


@router.get("/courses", response_model=resources.CoursePage)
async def list_courses(
    service: Reading, search: Search = "", department: Department = "", after: After = "", limit: PageSize = 50
) -> Item:
    """Courses in order of id, a page at a time. `search` looks in ids and titles."""
    await service.refresh()
    text, adviser = search.strip().casefold(), service.loaded
    named = departments_named(department, set(map(department_of, service.catalogue.values())) if department else ())
    matches = (
        course
        for course in service.catalogue.values()
        if course.course_id > after
        and text in f"{course.course_id}\n{course.title or ''}".casefold()
        and (not department or department_of(course) in named)
    )
    found = list(islice(matches, limit + 1))
    return {
        "model_version": adviser and adviser.manifest.version,
        "courses": _details(adviser, found[:limit]),
        "next": found[limit - 1].course_id if len(found) > limit else None,
    }


@router.get("/courses/{course_id:path}", response_model=resources.CourseDetails)
async def get_course(
    service: Reading,
    course_id: Annotated[
        str, Path(max_length=limits.COURSE_ID_LENGTH, pattern=PLAIN, openapi_examples={"demo": {"value": "MATH 101"}})
    ],
) -> Item:
    """One course, with its difficulty adjusted for who takes it."""
    await service.refresh()
    if course_id not in service.catalogue:
        raise HTTPException(404, "There is no such course.")
    return _details(service.loaded, [service.catalogue[course_id]])[0]


@router.get("/enrolment", response_model=resources.Enrolment)
async def get_enrolment(service: Reading, department: Department = "", limit: Limit = 1_000_000) -> Item:
    """Expected enrolment in the coming term, as of the model's training."""
    adviser = service.adviser
    adviser.need("next_term", adviser.forecaster.next_term)
    calendar, expected = adviser.manifest.calendar, adviser.forecaster.facts.enrolment.numpy()
    term = calendar.after(calendar.last)
    shown = adviser.eligibility.running(np.array([term]))[0] & (adviser.students >= SMALLEST_GROUP)
    order = np.flatnonzero(shown & adviser.in_department(department))
    courses = [
        {"course_id": adviser.course_ids[i], "title": adviser.titles[i], "expected": round(float(expected[i]), 1)}
        for i in order[(-expected[order]).argsort(kind="stable")][:limit]
    ]
    return {
        "model_version": adviser.manifest.version,
        "term": service.rules.terms.label(term),
        "courses": courses,
    }


def _details(adviser: Adviser | None, courses: Sequence[Course]) -> list[Item]:
    ids = [course.course_id for course in courses]
    hardness = difficulties(adviser, ids) if adviser and adviser.forecaster.grades else [None] * len(ids)
    return [
        vars(course)
        | {"prerequisites": [[own.course_id for own in group] for group in course.prerequisites]}
        | {"department": department_of(course), "difficulty": difficulty}
        for course, difficulty in zip(courses, hardness, strict=True)
    ]

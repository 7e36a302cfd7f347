"""Request bodies, and their meaning under the institution's rules."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from app import limits
from app.api.problems import invalid
from app.institution.rules import Rules
from app.institution.terms import TermRules
from models.data.records import NO_TERM, Record

PLAIN = r"^[^\x00-\x1f\x7f]*$"


def _text(most: int, least: int = 0) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=least, max_length=most, pattern=PLAIN)


def _spelled(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


CourseId = Annotated[str, _text(limits.COURSE_ID_LENGTH, 1)]
Code = Annotated[str, _text(limits.CODE_LENGTH), BeforeValidator(_spelled, json_schema_input_type=str | float)]
_IGNORED = "Ignored, so that a transcript can be sent back as it was read."
Echo = Annotated[str | None, Field(pattern=r"^[^\x00]*$", description=_IGNORED)]
Entries = Annotated[int, Field(ge=1, le=limits.BATCH_ENTRIES, description="How many majors and courses to list.")]


class Body(BaseModel):
    # A misspelt field would otherwise read as a missing grade.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class CourseTaken(Body):
    course_id: CourseId = Field(examples=["MATH 101"])
    term: Code | None = Field(None, description="Spelled as in the records.", examples=["Fall 2025"])
    grade: Code | None = Field(None, description="On the institution's scale. None means in progress.", examples=["B+"])
    credits: float | None = Field(None, ge=0, le=limits.MOST_CREDITS, strict=True, examples=[3])
    title: Echo = None
    points: float | None = Field(None, description=_IGNORED)
    status: Echo = None


_EXAMPLE = [
    {"course_id": "MATH 101", "term": "Fall 2025", "grade": "B+", "credits": 3},
    {"course_id": "CSCI 101", "term": "Fall 2025", "grade": "A", "credits": 3},
]


class TranscriptBody(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"courses": _EXAMPLE}]})  # type: ignore[dict-item]

    courses: list[CourseTaken] = Field(max_length=limits.TRANSCRIPT_ROWS, description="Every attempt, in any order.")
    student_id: Echo = None


class WhatIfBody(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"courses": [{"course_id": "MATH 201"}, {"course_id": "ENGL 201", "grade": "B"}]}]
        }
    )

    courses: list[CourseTaken] = Field(
        max_length=limits.PLANNED_COURSES,
        description="With a grade, supposed; without, planned. One that is in progress, or that has a stored row's "
        "term, takes that row's place. The others are added in the coming term.",
    )
    limit: Entries = 10


class BatchBody(Body):
    student_ids: list[Annotated[str, _text(limits.STUDENT_ID_LENGTH, 1)]] = Field(
        max_length=limits.BATCH_STUDENTS, examples=[["S000001", "S000002"]]
    )
    limit: Entries = 10


def place_of(terms: TermRules, label: str | None, *location: str | int) -> int:
    try:
        return terms.place(label) if label else NO_TERM
    except ValueError as error:
        raise invalid(f"{label!r} {error}", *location) from None


def settled(rules: Rules, courses: Sequence[CourseTaken]) -> Rules:
    """Until there are terms in the records, the first ones sent decide how terms are read."""
    if rules.terms.style:
        return rules
    try:
        return rules.model_copy(update={"terms": rules.terms.settle([course.term or "" for course in courses])})
    except ValueError as error:
        raise invalid(str(error), "body", "courses", "term") from None


def interpret(courses: Sequence[CourseTaken], rules: Rules) -> list[dict[str, Any]]:
    """Rows as they are stored. Several for one course and term are successive attempts."""
    rows, seen = [], Counter[tuple[str, int]]()
    for index, course in enumerate(courses):
        order = place_of(rules.terms, course.term, "body", "courses", index, "term")
        try:
            points, status = rules.grading.meaning(course.grade or "")
        except ValueError as error:
            raise invalid(f"the grade {error}", "body", "courses", index, "grade") from None
        if status != "skip":
            seen[course.course_id, order] += 1
            rows.append(
                {"course_id": course.course_id, "term_order": order, "attempt": seen[course.course_id, order]}
                | {"term": course.term or None, "grade": course.grade or None, "credits": course.credits}
                | {"points": points, "status": status.value}
            )
    return rows


def as_record(rows: Sequence[dict[str, Any]]) -> Record:
    return in_order([(r["course_id"], r["term_order"], r["points"], r["status"], r["credits"]) for r in rows])


def in_order(record: Record) -> Record:
    """The order in which the database returns a transcript."""
    return sorted(record, key=lambda row: (row[1], row[0]))

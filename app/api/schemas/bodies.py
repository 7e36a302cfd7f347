"""Request bodies."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from app import limits
from models.data.records import Status

PLAIN = r"^[^\x00-\x1f\x7f]*$"
_IGNORED = "Ignored, so that a transcript or an export can be sent back as it was read."


def _text(most: int, least: int = 0) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=least, max_length=most, pattern=PLAIN)


def _spelled(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


CourseId = Annotated[str, _text(limits.COURSE_ID_LENGTH, 1)]
StudentIdText = Annotated[str, _text(limits.STUDENT_ID_LENGTH, 1)]
Code = Annotated[str, _text(limits.CODE_LENGTH), BeforeValidator(_spelled, json_schema_input_type=str | float)]
TermName = Annotated[
    str,
    _text(limits.CODE_LENGTH),
    Field(description="A term ahead, spelled as in the records. By default the coming one."),
]
MajorName = Annotated[
    str, _text(limits.TITLE_LENGTH), Field(description="Forecast as if the student goes on in this major.")
]
Echo = Annotated[str | None, Field(pattern=r"^[^\x00]*$", description=_IGNORED)]
Entries = Annotated[int, Field(ge=1, le=limits.BATCH_ENTRIES, description="How many majors and courses to list.")]


class Body(BaseModel):
    # A misspelt field would otherwise read as a missing grade.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Outcome(Body):
    """A result that overrules a grade, such as failing on attendance. It lapses if the row's grade is changed."""

    grade: Code | None = Field(description="The grade that it overrules.", examples=["B+"])
    status: Status = Field(description="What counts instead.", examples=["failed"])


class CourseTaken(Body):
    course_id: CourseId = Field(description="Letter case and spacing do not matter.", examples=["MATH 101"])
    term: Code | None = Field(None, description="Spelled as in the records.", examples=["Fall 2025"])
    grade: Code | None = Field(None, description="On the institution's scale. None means in progress.", examples=["B+"])
    credits: float | None = Field(
        None, ge=0, le=limits.MOST_CREDITS, strict=True, description="By default the catalogue's.", examples=[3]
    )
    outcome: Outcome | None = Field(None, description="As a transcript gives it.", examples=[None])
    title: Echo = None
    points: float | None = Field(None, description=_IGNORED)
    status: Echo = None


class TranscriptBody(Body):
    model_config = _example(
        courses=[
            {"course_id": "MATH 101", "term": "Fall 2025", "grade": "B+", "credits": 3},
            {"course_id": "CSCI 101", "term": "Fall 2025", "grade": "A", "credits": 3},
        ]
    )

    courses: list[CourseTaken] = Field(max_length=limits.TRANSCRIPT_ROWS, description="Every attempt, in any order.")
    majors: list[Annotated[str, _text(limits.TITLE_LENGTH)]] = Field(
        [], max_length=10, description="The declared majors, for a prediction. A `PUT` leaves the stored ones alone."
    )
    student_id: Echo = None
    declarations: list[dict[str, Echo]] = Field([], max_length=limits.TRANSCRIPT_ROWS, description=_IGNORED)
    completions: list[dict[str, Echo]] = Field([], max_length=limits.TRANSCRIPT_ROWS, description=_IGNORED)


class WhatIfBody(Body):
    model_config = _example(courses=[{"course_id": "MATH 201"}, {"course_id": "ENGL 201", "grade": "B"}])

    courses: list[CourseTaken] = Field(
        max_length=limits.PLANNED_COURSES,
        description="With a grade, supposed; without, planned. One that is in progress or registered for, or that has "
        "a stored row's term, takes that row's place. The others are added in the planned `term`.",
    )
    term: TermName = ""
    major: MajorName = ""
    limit: Entries = 10


class BatchBody(Body):
    model_config = _example(student_ids=["S000001", "S000002"], limit=3)

    student_ids: list[StudentIdText] = Field(max_length=limits.BATCH_STUDENTS, description="As imported.")
    term: TermName = ""
    limit: Entries = 10

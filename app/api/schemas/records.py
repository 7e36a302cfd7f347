"""Replies about stored records, courses and the model."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from app.api.schemas.bodies import Outcome
from app.api.schemas.predictions import (
    AboutStudent,
    Conditions,
    CourseName,
    Range,
    Remarks,
    Support,
    TermLabel,
    Title,
    Version,
)
from models.artifacts.manifest import DataSummary
from models.data.records import Scale, Status
from models.evaluation.quality import Quality

Next = Annotated[str | None, Field(description="Pass as `after` for the next page; null on the last.")]
StudentName = Annotated[str, Field(description="As imported.", examples=["S000001"])]
Capacity = Annotated[int | None, Field(description="Seats in a term, from the catalogue.", examples=[60])]


class TranscriptRow(BaseModel):
    course_id: CourseName
    title: Title
    term: str | None = Field(description="As typed.", examples=["Fall 2025"])
    grade: str | None = Field(description="As typed.", examples=["B+"])
    credits: float | None = Field(description="Null where the row has none.", examples=[3])
    points: float | None = Field(description="The grade on the numeric scale; null for a code.", examples=[3.3])
    status: Status = Field(description="What the grade means. A registration is `in_progress`.")
    outcome: Outcome | None = Field(description="Set where the grade alone would give another status.", examples=[None])


class Transcript(BaseModel):
    student_id: StudentName
    courses: list[TranscriptRow] = Field(description="In time order.")


class DatedMajor(BaseModel):
    term: str | None = Field(description="From which it holds, or in which it was awarded.", examples=["Fall 2025"])
    major: str | None = Field(description="Null for Undeclared, or where it is not given.", examples=["Economics"])


class StudentExport(Transcript):
    majors: list[str] = Field(description="Those declared now.")
    declarations: list[DatedMajor] = Field(description="Every change of declared major.")
    completions: list[DatedMajor] = Field(description="Degrees awarded.")


class Student(AboutStudent):
    student_id: StudentName


class StudentPage(BaseModel):
    students: list[Student] = Field(description="In order of id.")
    next: Next


class Difficulty(Range):
    """Grade points by which a student does worse here than in the average course."""

    mean_grade: float = Field(description="The plain average, rounded so that it gives no one's grade away.")
    support: Support


Groups = Annotated[list[list[str]], Field(examples=[[["MATH 101"], ["STAT 101", "STAT 110"]]])]


class CourseDetails(BaseModel):
    course_id: CourseName
    title: Title
    department: str | None = Field(description="As recorded, or else from the id.", examples=["MATH"])
    credits: float | None = Field(description="From the catalogue, or else the latest transcripts.", examples=[3])
    prerequisites: Groups = Field(description="Every group is needed; any one course meets a group.")
    corequisites: Groups = Field(description="The same, for courses that may be taken in the same term.")
    minimum_grades: dict[str, float] = Field(description="The grade points that a prerequisite needs, beyond a pass.")
    conditions: Conditions
    equivalent_to: str | None = Field(description="The code that it counts as.", examples=[None])
    retired: bool = Field(description="By the catalogue.")
    repeatable: bool = Field(description="Whether it can be taken again after a pass, by the catalogue or the records.")
    capacity: Capacity
    difficulty: Difficulty | None = Field(description="Null with no grade model, or fewer than 10 graded students.")


class CoursePage(BaseModel):
    model_version: Version | None = Field(description="The model that gave the difficulties, if there is one.")
    courses: list[CourseDetails] = Field(description="In order of id.")
    next: Next


class ExpectedEnrolment(BaseModel):
    course_id: CourseName
    title: Title
    expected: float = Field(description="Students, new ones included: as likely to be too high as too low.")
    mean: float = Field(description="The figure to add up over courses. A sum of `expected` comes out too low.")
    low: float = Field(description="The lower end of an 80% range. It is 0 for a course that may well not run.")
    high: float = Field(description="The upper end of that range.")
    run_probability: float = Field(description="Of having any students. Under a half, `expected` is usually 0.")
    expected_if_run: float | None = Field(description="The median if it has any; null if none are foreseen.")
    registered: int = Field(description="Students registered so far.")
    capacity: Capacity
    overflow_probability: float | None = Field(description="Of demand exceeding `capacity`; null without one.")


class Enrolment(BaseModel):
    model_version: Version
    term: TermLabel
    remarks: Remarks
    courses: list[ExpectedEnrolment] = Field(
        description="Largest first: courses with registrations, and those on offer that 10 students have taken."
    )


class ModelSummary(BaseModel):
    version: Version
    trained_at: datetime = Field(description="In UTC.")
    coming_term: TermLabel = Field(description="The term that forecasts are for. It follows the database.")
    running_term: str | None = Field(description="The term before it, while that still has no grades.")
    scale: Scale = Field(description="The range of grade points, and the worst that passes.")
    letters: dict[str, float] = Field(description="The points of each letter; empty on a numeric scale.")
    majors: list[str] = Field(description="Those that `major=` can name.")
    path_majors: list[str] = Field(description="Those with enough graduates for a path.")
    data: DataSummary = Field(description="What it was trained on.")
    quality: dict[str, Quality] = Field(description="By task, as measured at training.")
    skipped: dict[str, str] = Field(description="Tasks that the data cannot support, with the reason.")
    warnings: list[str] = Field(description="Tasks that lost to their base, were off the mark, or had a thin test.")


class Health(BaseModel):
    status: str = Field(description="`ok` or `ready`.", examples=["ok"])

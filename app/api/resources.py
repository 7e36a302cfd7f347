"""Replies about stored records, courses and the model."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from app.api.replies import Range, Support, TermLabel
from models.artifacts.manifest import DataSummary
from models.data.records import Scale, Status
from models.evaluation.backtest import Quality

Next = Annotated[str | None, Field(description="Pass as `after` for the next page; null on the last.")]


class TranscriptRow(BaseModel):
    course_id: str = Field(examples=["MATH 101"])
    title: str | None
    term: str | None = Field(examples=["Fall 2025"])
    grade: str | None = Field(description="As typed.", examples=["B+"])
    credits: float | None
    points: float | None = Field(examples=[3.3])
    status: Status


class Transcript(BaseModel):
    student_id: str
    courses: list[TranscriptRow] = Field(description="In time order.")


class StudentExport(Transcript):
    majors: list[str] = Field(description="The latest recorded.")


class Student(BaseModel):
    student_id: str


class StudentPage(BaseModel):
    students: list[Student]
    next: Next


class Difficulty(Range):
    """Grade points by which a student does worse here than in the average course."""

    mean_grade: float = Field(description="The plain average, for comparison.")
    support: Support


class CourseDetails(BaseModel):
    course_id: str
    title: str | None
    department: str | None
    credits: float | None
    prerequisites: list[list[str]] = Field(description="Every group is needed; any one course meets a group.")
    equivalent_to: str | None
    retired: bool = Field(description="By the catalogue.")
    difficulty: Difficulty | None = Field(description="Null with no grade model, or fewer than 10 graded students.")


class CoursePage(BaseModel):
    model_version: str | None
    courses: list[CourseDetails]
    next: Next


class ExpectedEnrolment(BaseModel):
    course_id: str
    title: str | None
    expected: float = Field(description="Students, including those who have yet to start.")


class Enrolment(BaseModel):
    model_version: str
    term: TermLabel
    courses: list[ExpectedEnrolment] = Field(description="Largest first. Only courses that 10 students have taken.")


class ModelSummary(BaseModel):
    version: str
    trained_at: datetime
    coming_term: TermLabel
    scale: Scale
    data: DataSummary
    quality: dict[str, Quality] = Field(description="By task: majors, next_term, later, grades and pass.")
    skipped: dict[str, str] = Field(description="Tasks that the data cannot support, with the reason.")


class Health(BaseModel):
    status: str = Field(examples=["ok"])

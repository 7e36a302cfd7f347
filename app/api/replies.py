"""Replies that hold predictions."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Support = Annotated[int, Field(description="How many students stand behind this figure.", examples=[412])]
Probability = Annotated[float, Field(ge=0, le=1, description="Calibrated on held-out rows.", examples=[0.62])]
TermLabel = Annotated[str | None, Field(description="The term forecast; null with no terms.", examples=["Fall 2026"])]


class Reason(BaseModel):
    course_id: str
    title: str | None
    effect: float = Field(description="The prediction, less what it would be without this course.")
    direction: Literal["up", "down"]


class Obstacle(BaseModel):
    code: Literal["passed", "in_progress", "retired", "not_offered", "prerequisite"]
    detail: str = Field(examples=["Needs MATH 101."])


Because = Annotated[list[Reason] | None, Field(description="With `explain`: the courses that moved this most.")]


class LikelyMajor(BaseModel):
    major: str = Field(examples=["Economics"])
    probability: Probability
    support: Support
    because: Because = None


class CourseEntry(BaseModel):
    course_id: str = Field(examples=["MATH 201"])
    title: str | None = Field(examples=["Linear Algebra"])
    support: Support
    retake: bool = Field(False, description="Whether the student has taken it before, or has credit for it.")
    obstacles: list[Obstacle] | None = Field(None, description="For a course asked for by name: what is in the way.")
    because: Because = None


class LikelyCourse(CourseEntry):
    probability: Probability


class GradeForecast(CourseEntry):
    estimate: float = Field(description="Grade points, on the institution's scale.", examples=[3.1])
    low: float = Field(description="The lower end of an 80% interval.", examples=[2.3])
    high: float = Field(description="The upper end.", examples=[3.9])


class PassChance(CourseEntry):
    pass_probability: Probability


class Prediction(BaseModel):
    student_id: str | None = Field(description="Null for a transcript that is not stored.", examples=["S000001"])
    model_version: str = Field(examples=["20260830-020000-4f2a9c"])
    basis: Literal["transcript", "population"] = Field(
        description="`population` where the transcript has nothing that the model can use."
    )
    unknown_courses: list[str] = Field(description="On the transcript or asked for, but never seen in training.")


Recorded = Annotated[bool, Field(description="False where a major is the department of most later courses.")]


class Majors(Prediction):
    majors_recorded: Recorded
    majors: list[LikelyMajor] = Field(description="What similar students went on to; not a recommendation.")


class Courses(Prediction):
    term: TermLabel
    courses: list[LikelyCourse] = Field(description="Chances if the student does enrol again.")
    note: str | None = Field(None, description="Set where the records have no such season to learn from.")


Ungraded = Annotated[list[str], Field(description="Known courses with no such outcome on record, and so no forecast.")]


class Grades(Prediction):
    grades: list[GradeForecast]
    ungraded_courses: Ungraded


class Ranking(Prediction):
    courses: list[PassChance]
    ungraded_courses: Ungraded


class Outlook(Prediction):
    term: TermLabel
    majors: list[LikelyMajor] | None = None
    majors_recorded: Recorded
    courses: list[LikelyCourse] | None = None
    grades: list[GradeForecast] | None = Field(None, description="For the likely courses.")
    ranking: list[PassChance] | None = Field(None, description="The likely courses, by chance of passing.")
    unavailable: dict[str, str] = Field(description="For each part that is null, the reason.")


class Batch(BaseModel):
    model_version: str
    unknown_students: list[str]
    students: list[Outlook] = Field(description="In the order asked.")


class Range(BaseModel):
    estimate: float
    low: float = Field(description="The lower end of an 80% interval.")
    high: float


class Plan(BaseModel):
    left_out: list[str] = Field(description="Planned courses with no forecast. The GPA does not cover them.")
    gpa: Range | None = Field(description="Over the planned courses that have a grade forecast, weighted by credits.")
    fail_probability: float | None = Field(description="Of failing at least one of those in `ranking`.")
    grades: list[GradeForecast] | None
    ranking: list[PassChance] | None


class WhatIf(Prediction):
    before: Outlook
    after: Outlook = Field(description="With the changes on the transcript; for the term after any that they add.")
    plan: Plan | None = Field(description="The planned courses together; null if there are none.")


class PredictedGrades(BaseModel):
    mean_estimate: float
    grades: list[GradeForecast]


class CourseChoice(Prediction):
    gpa: float | None = Field(description="Over every graded attempt at a known course, weighted by credits.")
    adjusted_gpa: float | None = Field(description="The same, had each course been of average difficulty.")
    programme: list[str] = Field(description="The recorded majors, or else the likeliest.")
    taken: PredictedGrades | None = Field(description="Each course predicted without its own grade.")
    not_taken: PredictedGrades | None = Field(description="The programme's other courses.")

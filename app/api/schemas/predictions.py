"""Replies that hold predictions."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from models.advice.standing import Kind

Support = Annotated[int, Field(description="How many students stand behind this figure.", examples=[412])]
TermLabel = Annotated[str | None, Field(description="The term forecast; null with no terms.", examples=["Fall 2026"])]
CourseName = Annotated[str, Field(description="As in the records.", examples=["MATH 201"])]
Title = Annotated[str | None, Field(description="Null where the records give none.", examples=["Linear Algebra"])]
Conditions = Annotated[
    str | None, Field(description="What the catalogue also asks, and only an adviser can check.", examples=[None])
]
Version = Annotated[str, Field(description="The model that answered.", examples=["20260830-020000-4f2a9c"])]
Registered = Annotated[bool, Field(description="Whether the student has registered for it in that term.")]
Retake = Annotated[bool, Field(description="Whether the student has taken it before, or has credit for it.")]
Remarks = Annotated[list[str], Field(description="What to bear in mind about this answer. Show them.", examples=[[]])]


def probability(meaning: str) -> Any:
    return Field(ge=0, le=1, description=meaning, examples=[0.62])


class Reason(BaseModel):
    course_id: CourseName
    title: Title
    effect: float = Field(description="The prediction, less what it would be without this course.")
    direction: Literal["up", "down"] = Field(description="The sign of `effect`.")


class Obstacle(BaseModel):
    code: Literal["passed", "in_progress", "retired", "not_offered", "prerequisite", "corequisite", "load"] = Field(
        description="The kind, for programs. `load` is about a whole plan."
    )
    detail: str = Field(description="The same, for people.", examples=["Needs MATH 101."])


Because = Annotated[list[Reason] | None, Field(description="With `explain`: the courses that moved this most.")]


class LikelyMajor(BaseModel):
    major: str = Field(description="As in the records.", examples=["Economics"])
    probability: float = probability("How often students with a similar record ended in it, if they stayed.")
    support: Support
    because: Because = None


class CourseEntry(BaseModel):
    course_id: CourseName
    title: Title
    support: Support
    retake: Retake = False
    registered: Registered = False
    conditions: Conditions = None
    obstacles: list[Obstacle] | None = Field(
        None,
        description="What is in the way of a course asked for by name, or of a registration that lacks a prerequisite.",
    )
    because: Because = None


class LikelyCourse(CourseEntry):
    probability: float = probability("Of taking it, if the student enrols again. A registration counts as 1.")


Estimate = Annotated[float, Field(description="Grade points, if the student completes the course.", examples=[3.1])]
Low = Annotated[float, Field(description="The lower end of an 80% interval.", examples=[2.3])]
High = Annotated[float, Field(description="The upper end of that interval.", examples=[3.9])]


class GradeForecast(CourseEntry):
    estimate: Estimate
    low: Low
    high: High


class PassChance(CourseEntry):
    pass_probability: float = probability("Of passing, if the student takes the course and does not withdraw.")


class AboutStudent(BaseModel):
    standing: Kind = Field(
        description="`new` has taken no course yet. `enrolled` took one in the latest term, or has registered. "
        "`away` did neither. `graduated` has a degree on record, and is not studying on after it."
    )
    last_term: str | None = Field(description="The last in which they took a course.", examples=["Spring 2026"])
    declared_majors: list[str] = Field(description="As they stand now; empty if undeclared.", examples=[["Economics"]])


class Prediction(AboutStudent):
    student_id: str | None = Field(description="Null for a transcript that is not stored.", examples=["S000001"])
    model_version: Version
    basis: Literal["transcript", "population"] = Field(
        description="`population` where the transcript has nothing that the model can use."
    )
    unknown_courses: list[str] = Field(
        description="On the transcript or asked for, but never seen in training.", examples=[[]]
    )
    remarks: Remarks


Recorded = Annotated[bool, Field(description="False where a major is the department of most later courses.")]
DeclaredUsed = Annotated[bool, Field(description="Whether the declared major was an input to the likely majors.")]


class Majors(Prediction):
    majors_recorded: Recorded
    declared_major_used: DeclaredUsed
    majors: list[LikelyMajor] = Field(description="What similar students went on to; not a recommendation.")


class Courses(Prediction):
    term: TermLabel
    courses: list[LikelyCourse] = Field(description="Registrations first, then the likeliest that can be taken.")
    note: str | None = Field(None, description="Set where the records have no such season to learn from.")


Ungraded = Annotated[list[str], Field(description="Known courses with no such outcome on record, and so no forecast.")]


class Grades(Prediction):
    grades: list[GradeForecast] = Field(description="In the order asked, or else likeliest to be taken first.")
    ungraded_courses: Ungraded


class Ranking(Prediction):
    courses: list[PassChance] = Field(description="Likeliest to be passed first.")
    ungraded_courses: Ungraded


class Outlook(Prediction):
    term: TermLabel
    majors: list[LikelyMajor] | None = Field(None, description="As `/majors` gives them.")
    majors_recorded: Recorded
    declared_major_used: DeclaredUsed
    courses: list[LikelyCourse] | None = Field(None, description="As `/courses` gives them.")
    grades: list[GradeForecast] | None = Field(None, description="For the likely courses.")
    ranking: list[PassChance] | None = Field(None, description="The likely courses, by chance of passing.")
    unavailable: dict[str, str] = Field(description="For each part that is null, the reason.", examples=[{}])


class Batch(BaseModel):
    model_version: Version
    unknown_students: list[str] = Field(description="Ids that are not stored.")
    students: list[Outlook] = Field(description="In the order asked.")


class Range(BaseModel):
    estimate: float = Field(description="The expected value, in grade points.")
    low: Low
    high: High


Supposed = Annotated[bool, Field(description="True where the result was given in the request, and so is certain.")]


class PlannedGrade(GradeForecast):
    supposed: Supposed


class PlannedPass(PassChance):
    supposed: Supposed


class Plan(BaseModel):
    """All of one term's courses: those planned, those with a supposed grade, and those already on the record."""

    term: TermLabel
    obstacles: list[Obstacle] = Field(description="Of the plan as a whole. Each course has its own too.")
    left_out: list[str] = Field(
        description="Courses with no forecast and no supposed grade points. The GPA lacks them."
    )
    gpa: Range | None = Field(description="For the term, over the courses in `grades`, weighted by credits.")
    fail_probability: float | None = Field(description="Of failing at least one course. A supposed fail makes it 1.")
    grades: list[PlannedGrade] | None = Field(description="Null with no grade model.")
    ranking: list[PlannedPass] | None = Field(description="By chance of passing; null with no pass model.")


class Conflict(BaseModel):
    term: TermLabel
    course_id: CourseName
    obstacles: list[Obstacle] = Field(description="Those that the stored record does not already have.")


class WhatIf(Prediction):
    before: Outlook = Field(description="From the stored record, for the planned term.")
    after: Outlook = Field(description="With the changes on the record; for the term after any that they add.")
    plan: Plan | None = Field(description="The last term that the changes are in; null if that term is over.")
    conflicts: list[Conflict] = Field(description="In the other terms ahead: what the changes would run into.")


class PredictedGrades(BaseModel):
    mean_estimate: float = Field(description="The plain mean of the estimates.")
    grades: list[GradeForecast] = Field(description="Only courses with at least 10 graded students.")


class CourseChoice(Prediction):
    gpa: float | None = Field(description="Over every graded attempt at a known course, weighted by credits.")
    adjusted_gpa: float | None = Field(description="The same, had each course been of average difficulty.")
    programme: list[str] = Field(description="The recorded majors, or else the likeliest.")
    taken: PredictedGrades | None = Field(description="Each course predicted without its own grade.")
    not_taken: PredictedGrades | None = Field(description="The programme's other courses.")

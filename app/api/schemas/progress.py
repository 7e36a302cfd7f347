"""Replies about progress, outreach and paths."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.api.schemas.predictions import (
    AboutStudent,
    Conditions,
    CourseName,
    Estimate,
    High,
    Low,
    Prediction,
    Registered,
    Remarks,
    Retake,
    Support,
    TermLabel,
    Title,
    Version,
    probability,
)

HasRegistered = Annotated[bool, Field(description="Whether they have registered for the coming term.")]
Returning = Annotated[
    float | None,
    probability(
        "Of enrolling in the coming term. A registration counts as 1, and the lack of one counts for more as others "
        "register. Null for a graduate, or with no record to go on."
    ),
]
StopOut = Annotated[
    float | None,
    probability(
        "Of not enrolling in the coming term for a reason other than graduating. Null for someone `about_finished`."
    ),
]
Setback = Annotated[
    float | None,
    probability("Of failing or withdrawing from a course that they are in now. Null if the model knows of none."),
]
AboutFinished = Annotated[
    bool,
    Field(description="They have about as many credits as graduates. Only where the records would lack their degree."),
]


class Graduation(BaseModel):
    years: int = Field(description="Counted from the start of the coming term.", examples=[2])
    by_term: str = Field(description="The last main term of those years.", examples=["Spring 2028"])
    probability: float = probability("Of having a degree by then.")


class Progress(Prediction):
    term: TermLabel
    registered: HasRegistered
    return_probability: Returning
    stop_out_probability: StopOut
    setback_probability: Setback
    about_finished: AboutFinished
    graduation: list[Graduation] | None = Field(description="Cumulative, for as many years as the records can show.")
    leave_probability: float | None = probability(
        "Of having no degree, and not being enrolled, in the last year of `graduation`. "
        "What is left after this and that year's graduation is the chance of still studying."
    )
    unavailable: dict[str, str] = Field(description="For each forecast that is null, the reason.", examples=[{}])


class Contact(AboutStudent):
    student_id: str = Field(description="As imported.", examples=["S000001"])
    registered: HasRegistered
    return_probability: Returning
    stop_out_probability: StopOut
    setback_probability: Setback
    about_finished: AboutFinished
    reasons: list[str] = Field(
        description="Up to three facts from the record. They are not the model's reasoning.",
        examples=[["failed 2 of 4 courses last term", "not registered yet"]],
    )


class Outreach(BaseModel):
    model_version: Version
    term: TermLabel
    total: int = Field(description="How many current students were ordered.")
    students: list[Contact] = Field(description="Whom to call first. It is no label, and nothing is stored.")
    unknown_students: list[str] = Field(description="Ids asked for that are not stored.")
    not_current: list[str] = Field(description="Ids asked for of students who are away or have graduated.")
    remarks: Remarks


class PathCourse(BaseModel):
    course_id: CourseName
    title: Title
    credits: float = Field(description="The course's usual credits, or 1 where the records have none.")
    share: float | None = Field(description="Of the graduates, who took it. Null if under a tenth.", examples=[0.93])
    core: bool = Field(description="Whether at least half of the graduates took it.")
    retake: Retake
    registered: Registered
    conditions: Conditions
    estimate: Estimate | None = Field(None, description="The grade, from today's record. Null with no forecast.")
    low: Low | None = Field(None, description="The lower end of an 80% interval.")
    high: High | None = Field(None, description="The upper end of that interval.")
    pass_probability: float | None = Field(None, description="Of passing, from today's record, without withdrawing.")
    support: Support | None = Field(None, description="How many students stand behind the forecast.")


class PathTerm(BaseModel):
    term: str = Field(description="A main term, from the coming one on.", examples=["Fall 2026"])
    courses: list[PathCourse] = Field(description="Registrations, then failed core courses, then in the usual order.")
    elective_credits: float = Field(description="Room in this term for courses of the student's own choice.")


class Path(Prediction):
    major: str | None = Field(description="Null where the records have no majors.", examples=["Economics"])
    note: str = Field(description="What a path is and is not. Show it.")
    graduates: int = Field(description="How many recent graduates of the major it is drawn from.")
    unit: Literal["credits", "courses"] = Field(description="What the credit figures count.")
    credits_held: float = Field(description="Earned or under way.")
    credits_carried: float = Field(description="Of those, what fits the major's usual courses and room for electives.")
    credits_at_graduation: float = Field(description="The graduates' median.")
    terms_left: int = Field(description="If every course, those under way too, is passed the first time.")
    terms: list[PathTerm] = Field(description="At the graduates' usual load.")
    unplaced: list[PathCourse] = Field(description="Courses that do not run, or whose prerequisites cannot be met.")

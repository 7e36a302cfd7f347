"""Query strings. A parameter that is unknown, or that would be ignored, is refused."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app import limits
from app.api.schemas.bodies import PLAIN, CourseId, MajorName, StudentIdText, TermName

USUAL_LIMIT = 10
Limit = Annotated[int, Field(ge=1, le=1_000_000, description="How many to list, likeliest first.")]
Explain = Annotated[bool, Field(description="Add `because`: the past courses that moved each prediction most.")]
Department = Annotated[
    str, Field(max_length=limits.TITLE_LENGTH, pattern=PLAIN, description="List only this department's courses.")
]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class MajorsQuery(Parameters):
    limit: Limit = USUAL_LIMIT
    use_declared: bool = Field(True, description="False gives the forecast from the transcript alone.")
    explain: Explain = False


class SomeCourses(Parameters):
    course_id: tuple[CourseId, ...] = Field(
        (),
        max_length=limits.TRANSCRIPT_ROWS,
        description="Courses to answer for, such as `MATH 201`, whether or not they can be taken. "
        "Without any, the student's likely courses are listed.",
        examples=[["MATH 201"]],
    )
    limit: Limit = Field(USUAL_LIMIT, description="How many likely courses to list. Not with `course_id`.")
    department: Department = ""
    term: TermName = ""
    explain: Explain = False

    @model_validator(mode="after")
    def _named_or_likely(self) -> Self:
        if self.course_id and ("limit" in self.model_fields_set or self.department):
            raise ValueError("`limit` and `department` choose among likely courses, so they cannot go with `course_id`")
        return self


class CoursesQuery(SomeCourses):
    horizon: Literal["next_term", "later"] = Field(
        "next_term", description="`next_term` is one term. `later` is that term or any after it."
    )
    major: MajorName = ""

    @model_validator(mode="after")
    def _one_horizon(self) -> Self:
        if self.term and self.horizon == "later":
            raise ValueError("give either a `term` or `horizon=later`")
        return self


class GradesQuery(SomeCourses):
    model: Literal["blend", "base", "process", "rbm", "dae"] = Field(
        "blend",
        description="`blend` is the forecast to use. The others are its members alone, for comparison: the course's "
        "level plus the student's ability, the Gaussian process, the RBM and the denoising autoencoder.",
    )


class RankingQuery(SomeCourses):
    model: Literal["blend", "base", "bpr"] = Field(
        "blend",
        description="`blend` is the forecast to use. `base` is the course's pass rate, adjusted by the student's own. "
        "`bpr` is the BPR ranker's order. A ranker gives no chances, so the student's pass rate sets their level.",
    )


class OutlookQuery(Parameters):
    limit: Limit = USUAL_LIMIT
    term: TermName = ""
    department: Department = ""
    major: MajorName = ""
    explain: Explain = False


class PathQuery(Parameters):
    major: MajorName = Field("", description="By default the declared major, or else the likeliest.")


class OutreachQuery(Parameters):
    major: MajorName = Field("", description="Only students who have declared this major.")
    except_major: tuple[MajorName, ...] = Field(
        (), max_length=100, description="Leave out those who have declared only these, such as non-degree students."
    )
    student_id: tuple[StudentIdText, ...] = Field(
        (), max_length=limits.BATCH_STUDENTS, description="Only these students, such as one adviser's caseload."
    )
    order: Literal["stop_out", "setback"] = Field(
        "stop_out", description="Whether `stop_out_probability` or `setback_probability` sets the order."
    )
    limit: int = Field(50, ge=1, le=1_000_000, description="How many students to list.")


class EnrolmentQuery(Parameters):
    term: TermName = ""
    department: Department = ""
    limit: int = Field(1_000_000, ge=1, le=1_000_000, description="How many courses to list, largest first.")


class PageQuery(Parameters):
    search: str = Field("", max_length=200, pattern=PLAIN, description="Text to find, in any letter case.")
    after: str = Field("", max_length=limits.COURSE_ID_LENGTH, pattern=PLAIN, description="The last page's `next`.")
    limit: int = Field(50, ge=1, le=limits.PAGE_SIZE, description="How many on a page.")


class CoursePageQuery(PageQuery):
    department: Department = ""

"""The rules stored with the data, so that every later import and request reads it the same way."""

from typing import Literal

from pydantic import BaseModel

from app.institution.grading import Grading
from app.institution.terms import TermRules

SimilarCourses = Literal["merge", "keep"]


class Rules(BaseModel):
    grading: Grading = Grading()
    terms: TermRules = TermRules()
    similar_courses: SimilarCourses | None = None

"""The rules stored with the data, so that every later import and request reads it the same way."""

from typing import Literal

from pydantic import BaseModel

from app.institution.grading import Grading
from app.institution.terms import TermRules
from models.data.records import NO_TERM

SimilarCourses = Literal["merge", "keep"]
SharedIds = Literal["separate", "same"]


class Rules(BaseModel):
    grading: Grading = Grading()
    terms: TermRules = TermRules()
    similar_courses: SimilarCourses | None = None
    # Whether one student id at two institutions is two people.
    shared_ids: SharedIds | None = None
    # The operator's choice. Without one, the records show which term is coming.
    coming_term: int = NO_TERM
    # The term that imports have seen filling up. It stays the coming one until it starts, however full it gets.
    registration_term: int = NO_TERM

    @property
    def held_term(self) -> int:
        return max(self.coming_term, self.registration_term)

"""The rules, catalogue and model at one moment. A request uses one snapshot throughout."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from fastapi import HTTPException

from app.api.schemas.records import ExpectedEnrolment
from app.institution.courses import CourseSpellings
from app.institution.grading import LETTERS
from app.institution.rules import Rules
from app.institution.text import squeeze
from models.advice.adviser import Adviser, Campus
from models.advice.listing import Item
from models.advice.standing import Standing
from models.data.records import Record
from models.data.terms import Present


@dataclass
class Snapshot:
    rules: Rules = field(default_factory=Rules)
    campus: Campus = field(default_factory=lambda: Campus(Present()))
    loaded: Adviser | None = None
    # Why the current version is not the one being served.
    refusal: str | None = None
    # By term, once it has been asked for. It names no student, and takes seconds to work out.
    enrolment: dict[int, list[tuple[int, ExpectedEnrolment]]] = field(default_factory=dict)

    @property
    def adviser(self) -> Adviser:
        if self.loaded is None:
            raise HTTPException(503, f"{self.refusal or 'No model has been trained.'} Run `coursecast train`.")
        return self.loaded

    @property
    def present(self) -> Present:
        return self.campus.present

    @cached_property
    def spellings(self) -> CourseSpellings:
        return CourseSpellings(self.campus.catalogue, self.rules.similar_courses)

    @cached_property
    def label(self) -> Callable[[int], str | None]:
        return lru_cache(1000)(self.rules.terms.label)

    @cached_property
    def searched_texts(self) -> list[str]:
        """Each course's id and title, as a search reads them."""
        return [f"{squeeze(key)}\n{squeeze(course.title or '')}" for key, course in self.campus.catalogue.items()]

    @cached_property
    def letters(self) -> dict[str, float]:
        grading = self.rules.grading
        meanings = {code.upper(): grading.meaning(code)[0] for code in LETTERS} if grading.scale.letters else {}
        return {code: points for code, points in meanings.items() if points is not None}

    def about(self, record: Record, standing: Standing) -> Item:
        last_term = self.label(standing.last_term)
        return {"standing": standing.kind, "last_term": last_term, "declared_majors": record.declared_majors}

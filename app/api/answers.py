"""Listings from the adviser, in the shape of replies. Each question is answered for several students at once."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from app import limits
from app.api import metrics
from app.api.problems import invalid
from app.api.requests import place_of
from app.institution.terms import TermRules
from models.advice.adviser import Adviser, Horizon
from models.advice.explanation import explain, measure_of
from models.advice.listing import Item, Listing
from models.advice.outcomes import Outcomes
from models.advice.outlook import outlook
from models.arrays import Array
from models.data.records import NO_TERM, YEAR, Record

StudentKey = TypeVar("StudentKey", str, None)
NO_SUCH_SEASON = "The records have no term of this season, so these chances are for a term of any season."


class Consultation:
    """Answers in the order of `records`, all from one model. Only a single student can be `explained`."""

    def __init__(
        self,
        adviser: Adviser,
        terms: TermRules,
        records: Mapping[StudentKey, Record],
        term: str = "",
        explained: bool = False,
    ) -> None:
        self.adviser, self.terms, self.explained = adviser, terms, explained
        self.student_ids: list[str | None] = list(records)
        # With no terms in training, a term can change nothing.
        self.term = place_of(terms, term, "query", "term") if adviser.manifest.calendar.last else NO_TERM
        self.cases = adviser.read(list(records.values()), self.term)

    def majors(self, limit: int) -> list[Item]:
        majors = self._entries(self.adviser.majors(self.cases, limit), "majors")
        return self.replies(majors=majors, majors_recorded=self._recorded())

    def courses(self, named: Sequence[str], limit: int, department: str, horizon: Horizon) -> list[Item]:
        adviser, cases, next_term = self.adviser, self.cases, horizon == "next_term"
        listed = (
            adviser.named_courses(cases, named, horizon)
            if named
            else adviser.courses(cases, horizon, limit, department)
        )
        unseen = self.term and self.term % YEAR not in adviser.manifest.calendar.seasons
        return self.replies(
            named,
            courses=self._entries(listed, "courses" if next_term else "later"),
            term=self._term_labels() if next_term else self._for_each(None),
            note=self._for_each(NO_SUCH_SEASON if unseen else None),
        )

    def grades(self, named: Sequence[str], limit: int, department: str, model: str) -> list[Item]:
        self.adviser.need("grades", self.adviser.forecaster.grades)
        outcomes = self._outcomes(named, limit, department)
        listed = outcomes.grades(model)
        return self.replies(
            named,
            np.isfinite(self.cases.history.grade),
            grades=self._entries(listed, "grades", model),
            ungraded_courses=self._left_out(outcomes.listed, listed),
        )

    def ranking(self, named: Sequence[str], limit: int, department: str, model: str) -> list[Item]:
        self.adviser.need("pass", self.adviser.forecaster.passing)
        outcomes = self._outcomes(named, limit, department)
        listed = outcomes.ranking(model)
        return self.replies(
            named,
            np.isfinite(self.cases.history.passed),
            courses=self._entries(listed, "ranking", model),
            ungraded_courses=self._left_out(outcomes.listed, listed),
        )

    def outlook(self, limit: int, department: str = "") -> list[Item]:
        found = outlook(self.adviser, self.cases, limit, department)
        parts = {part: self._entries(listed, part) for part, listed in found.listings.items()}
        about: dict[str, Sequence[object]] = {"term": self._term_labels(), "majors_recorded": self._recorded()}
        return self.replies((), None, unavailable=self._for_each(found.unavailable), **about, **parts)

    def replies(
        self, named: Sequence[str] = (), informative: Array | None = None, **parts: Sequence[object]
    ) -> list[Item]:
        """What every prediction says, with each student's share of `parts`. `informative` marks the rows used."""
        history, version = self.cases.history, self.adviser.manifest.version
        informed = np.bincount(history.student, informative, history.count).tolist()
        unknown = self.adviser.unknown(self.cases, named)
        read = len(self.cases.attempts.student) + history.count * len(named)
        known = len(history) + history.count * sum(course_id in self.adviser.vocabulary.index for course_id in named)
        metrics.count_courses(read, read - known)
        return [
            {
                "student_id": student_id,
                "model_version": version,
                "basis": "transcript" if informed[own] else "population",
                "unknown_courses": unknown[own],
                **{name: values[own] for name, values in parts.items()},
            }
            for own, student_id in enumerate(self.student_ids)
        ]

    def _outcomes(self, named: Sequence[str], limit: int, department: str) -> Outcomes:
        adviser, cases = self.adviser, self.cases
        return Outcomes(
            adviser, cases, adviser.named(cases, named) if named else adviser.likely(cases, limit, department)
        )

    def _entries(self, listed: Listing, part: str, model: str = "blend") -> list[list[Item]]:
        if self.explained:
            if len(listed.index) > limits.EXPLAINED_ENTRIES:
                raise invalid(
                    f"at most {limits.EXPLAINED_ENTRIES} entries can be explained at once", "query", "explain"
                )
            listed = explain(self.adviser, self.cases, listed, measure_of(part, model))
        return listed.items(len(self.student_ids))

    def _left_out(self, asked: Listing, answered: Listing) -> list[list[str]]:
        if len(asked.index) == len(answered.index):
            return [[] for _ in self.student_ids]
        missing = asked.where(~np.isin(asked.index, answered.index)).items(len(self.student_ids))
        return [[entry["course_id"] for entry in entries] for entries in missing]

    def _term_labels(self) -> list[str | None]:
        terms = self.cases.terms.tolist()
        labels = {term: self.terms.label(term) for term in set(terms)}
        return [labels[term] for term in terms]

    def _recorded(self) -> list[object]:
        return self._for_each(self.adviser.manifest.data.majors_recorded)

    def _for_each(self, value: object) -> list[object]:
        return [value] * len(self.student_ids)

"""Listings from the adviser, in the shape of replies."""

from collections.abc import Sequence

from app import limits
from app.api.problems import invalid
from app.api.requests import place_of
from app.api.service import Service
from models.advice.adviser import Adviser, Caseload
from models.advice.explanation import explain, measure_of
from models.advice.listing import Item, Listing
from models.advice.outlook import outlook
from models.records import NO_TERM, Record


class Consultation:
    """One student's request, answered throughout by the model that was current when it began."""

    def __init__(self, service: Service, student_id: str | None, record: Record, term: str | None = None) -> None:
        self.service, self.student_id, self.adviser = service, student_id, service.adviser
        # With no terms in training, a term can change nothing.
        place = place_of(service.rules.terms, term, "query", "term") if self.adviser.manifest.calendar.last else NO_TERM
        self.cases = self.adviser.read([record], place)

    @property
    def term(self) -> str | None:
        return term_label(self.service, int(self.cases.terms[0]))

    def heading(self, asked: Sequence[str] | None = None, informed: bool = True) -> Item:
        informed = informed and len(self.cases.history) > 0
        return _heading(self.service, self.adviser, self.student_id, self.cases.records[0], asked or (), informed)

    def entries(self, listed: Listing, part: str, explained: bool, model: str = "blend") -> list[Item]:
        if explained:
            if len(listed.index) > limits.EXPLAINED_ENTRIES:
                raise invalid(
                    f"at most {limits.EXPLAINED_ENTRIES} entries can be explained at once", "query", "explain"
                )
            listed = explain(self.adviser, self.cases, listed, measure_of(part, model))
        return listed.items(1)[0]

    def outlook(self, limit: int, department: str | None = None, explained: bool = False) -> Item:
        found = outlook(self.adviser, self.cases, limit, department)
        parts = {part: self.entries(listed, part, explained) for part, listed in found.listings.items()}
        return self.heading() | parts | {"term": self.term, "unavailable": found.unavailable}


def outlooks(service: Service, adviser: Adviser, student_ids: Sequence[str], cases: Caseload, limit: int) -> list[Item]:
    found = outlook(adviser, cases, limit)
    parts = {part: listed.items(len(student_ids)) for part, listed in found.listings.items()}
    return [
        _heading(service, adviser, student_id, cases.records[own], (), cases.history.lengths[own] > 0)
        | {part: entries[own] for part, entries in parts.items()}
        | {"term": term_label(service, int(cases.terms[own])), "unavailable": found.unavailable}
        for own, student_id in enumerate(student_ids)
    ]


def term_label(service: Service, term: int) -> str | None:
    return service.rules.terms.label(term) if term else None


def _heading(
    service: Service, adviser: Adviser, student_id: str | None, record: Record, asked: Sequence[str], informed: bool
) -> Item:
    return {
        "student_id": student_id,
        "model_version": adviser.manifest.version,
        "basis": "transcript" if informed else "population",
        "unknown_courses": service.unknown(adviser, record, asked),
    }

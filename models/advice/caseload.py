"""Students who are asked about together, for one term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.advice.eligibility import CourseStates, Eligibility
from models.advice.standing import Standing, standing_of
from models.arrays import Array
from models.artifacts.manifest import Manifest
from models.data.records import NO_TERM, Record
from models.data.terms import Present
from models.data.transcripts import IN_PROGRESS, AttemptColumns, Transcripts, encode
from models.estimators.features import ChoiceQuery
from models.estimators.progress_features import ProgressQuery


@dataclass
class Caseload:
    records: Sequence[Record]
    attempts: AttemptColumns
    # The rows of courses that the model knows, registrations included.
    history: Transcripts
    term: int
    # Students x MAJORS_READ.
    declared: Array
    supposed: Array
    present: Present
    eligibility: Eligibility
    manifest: Manifest

    @cached_property
    def terms(self) -> Array:
        return np.full(self.history.count, self.term)

    @cached_property
    def states(self) -> CourseStates:
        return self.eligibility.states(self.attempts, self.term)

    @cached_property
    def standings(self) -> list[Standing]:
        return [standing_of(record, self.present) for record in self.records]

    @cached_property
    def query(self) -> ChoiceQuery:
        """The rows before the term, and the registrations for it."""
        history = self.history
        ahead = (history.term >= self.term) & (self.term != NO_TERM)
        registered = history.where(ahead & (history.term == self.term) & (history.status == IN_PROGRESS))
        before = self._before(ahead) if ahead.any() else history
        return ChoiceQuery(before, self.terms, registered, self.declared, self.supposed)

    def _before(self, ahead: Array) -> Transcripts:
        """A newcomer's transfer credit is dated in the term that they enter, but it is earned already."""
        history = self.history
        if history.attended.all():
            return history.where(~ahead)
        is_newcomer = history.total(history.attended & ~ahead) == 0
        brought = ~history.attended & is_newcomer[history.student]
        terms = np.where(brought, np.minimum(history.term, self.present.latest), history.term)
        return replace(history, term=terms).where(~ahead | brought)

    def progress_query(self) -> ProgressQuery:
        history, present = self.query.history, self.present
        if len(self.history) < len(self.attempts.student):
            # A course that is new to the model still earns its credits.
            history = encode(
                self.attempts, self.manifest.vocabulary, self.manifest.scale, present.strays, stand_ins=True
            )
            history = history.before(self.terms)
        last_terms = np.array([standing.last_term for standing in self.standings])
        takes_minor_term = None
        if present.running and (last_terms > present.latest).any():
            # A summer session that has yet to begin must not stand in for the running term.
            is_in_latest = history.total(history.term == present.latest) > 0
            ahead = is_in_latest[history.student] & (history.term > present.latest) & (history.status == IN_PROGRESS)
            takes_minor_term, history = history.total(ahead) > 0, history.where(~ahead)
            last_terms = np.where(is_in_latest, history.last_term, last_terms)
        terms = np.full(history.count, self._next_in_model())
        return ProgressQuery(history, terms, last_terms, self.declared, takes_minor_term)

    def _next_in_model(self) -> int:
        """The term asked about. If the model expects one before it that is not held, nobody has missed that one."""
        calendar, latest = self.manifest.calendar, self.present.latest
        after_latest, asked = calendar.main_terms_before(np.array([latest + 1, self.term]))
        return calendar.after(latest) if self.term == self.present.coming and asked > after_latest else self.term

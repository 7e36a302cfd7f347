"""The terms of an import, and their agreement with those already stored."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection

from app.db.catalogue import read_rules, revise
from app.db.moves import move_attempts, move_majors, stored_terms
from app.importing.fields import Fields
from app.importing.headers import header_key
from app.importing.table import look_up
from app.institution.rules import Rules
from app.institution.terms import TermRules
from models.arrays import Array
from models.data.records import NO_TERM
from models.errors import CoursecastError


def settle_terms(connection: Connection, given: Sequence[Fields], transcripts: Fields | None, rules: Rules) -> bool:
    """Complete `rules` from the files. Returns whether stored rows had to move to agree with them."""
    for fields in given:
        rules.terms = _settled(fields, rules.terms)
    labels = transcripts.rows.term.unique().tolist() if transcripts and "term" in transcripts.rows else []
    dated = rules.terms.style == "dates" or any(map(rules.terms.date_of, labels))
    if not dated and rules.terms.model_dump() == read_rules(connection).terms.model_dump():
        return False
    stored = stored_terms(connection)
    if dated:
        rules.terms = rules.terms.grouped([*labels, *(label for label, _ in stored)])
    return _move_stored(connection, stored, rules)


def term_places(fields: Fields, rules: TermRules, seasons: Collection[int] = ()) -> Array:
    """With `seasons`, a date is an event, such as a graduation, and is of the term that had last begun."""
    rows = fields.rows
    if "term" not in rows:
        return np.full(len(rows), NO_TERM, np.int32)

    def place(label: str) -> int:
        return rules.term_holding(label, seasons) if label else NO_TERM

    return look_up(rows.term, fields.source.parsed(rows.term, "term", place), np.int32)


def _settled(fields: Fields, rules: TermRules) -> TermRules:
    if "term" not in fields.rows:
        return rules
    labels = fields.rows.term.unique().tolist()
    try:
        settled = rules.settle(labels)
    except ValueError as error:
        raise CoursecastError(f"{fields.source.name}: {error}.") from None
    academic = header_key("".join(fields.used.get("year", ""))) in ("academicyear", "acadyear", "schoolyear")
    if academic and settled.style == "seasons" and not settled.year_is and max(labels).split()[0].isdecimal():
        raise CoursecastError(
            f"{fields.source.name}: an academic year written as one number could be the year in which it starts or "
            'ends. Set `year_is` to "start", "end" or "calendar" under [terms] in the settings.'
        )
    return settled


def _move_stored(connection: Connection, stored: list[tuple[str, int]], rules: Rules) -> bool:
    places: dict[str, int] = {}
    for label, _ in stored:
        # A term that the new rules cannot read is one that the snapshot will remove.
        with suppress(ValueError):
            places[label] = rules.terms.place(label)
    moved = {(old, places[label]) for label, old in stored if places.get(label, old) != old}
    if not moved:
        return False
    move_attempts(connection, places, {*pair for pair in moved})
    moves = dict(sorted(moved))
    move_majors(connection, moves)
    rules.coming_term = moves.get(rules.coming_term, rules.coming_term)
    revise(connection)
    return True

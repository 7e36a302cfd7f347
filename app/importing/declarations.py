"""Stated majors, merged into each student's stored changes of major."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from app.db import majors
from app.db.majors import History
from app.db.tables import completions, declarations
from app.importing.majors import UNDECLARED, major_spellings, stated_histories
from models.data.records import NO_TERM
from models.data.terms import Present

# Students merged at a time, which bounds the memory of a large import.
BATCH_STUDENTS = 20_000


@dataclass
class MajorChanges:
    students: int = 0
    majors: int = 0
    changed: int = 0
    # Students with no transcript.
    left_out: int = 0


def merge_declarations(
    connection: Connection, transcripts: pd.DataFrame | None, own_file: pd.DataFrame | None, present: Present
) -> MajorChanges:
    """A file of majors is applied after the transcripts' column, and so wins."""
    tables = [rows for rows in (transcripts, own_file) if rows is not None]
    spellings = major_spellings(tables, majors.stored_majors(connection, [declarations, completions]))
    changes, in_use = MajorChanges(), set[str]()
    for batch in _batches(tables):
        stored = majors.read_histories(connection, declarations, batch[0], batch[-1])
        merged = {student_id: stored[student_id] for student_id in batch if student_id in stored}
        for rows in tables:
            stated = stated_histories(rows[rows.student_id.isin(merged)], spellings)
            undated = any(NO_TERM in history for history in stated.values())
            latest = majors.latest_terms(connection, batch[0], batch[-1]) if undated else {}
            for student_id, history in stated.items():
                before = merged[student_id]
                after = _apply(before, history, latest.get(student_id, NO_TERM), present)
                if rows is transcripts and _held_in(before, max(history)) != _held_in(after, max(history)):
                    after = _keep_later_terms(connection, student_id, before, after, max(history))
                merged[student_id] = _only_changes(after)
        changed = {student_id: history for student_id, history in merged.items() if history != stored[student_id]}
        majors.write_histories(connection, declarations, changed)
        current = [history[max(history)] for history in merged.values() if history]
        in_use.update(*current)
        changes.students += sum(held != (UNDECLARED,) for held in current)
        changes.changed += len(changed)
        changes.left_out += len(batch) - len(merged)
    changes.majors = len(in_use - {UNDECLARED})
    return changes


def _batches(tables: list[pd.DataFrame]) -> Iterator[list[str]]:
    student_ids = sorted({student_id for rows in tables for student_id in rows.student_id.unique().tolist()})
    return (student_ids[start : start + BATCH_STUDENTS] for start in range(0, len(student_ids), BATCH_STUDENTS))


def _apply(stored: History, stated: History, latest_term: int, present: Present) -> History:
    """What is stated replaces the stored changes in its terms, and between terms that follow one another."""
    dated = {term: held for term, held in stated.items() if held and term != NO_TERM}
    if dated:
        first, last = min(dated), max(dated)
        blank = {term for term, held in stated.items() if not held}
        return {term: held for term, held in stored.items() if term in blank or not first <= term <= last} | dated
    if not stated.get(NO_TERM) or (stored and stored[max(stored)] == stated[NO_TERM]):
        return stored
    return stored | {_term_of_current(stored, latest_term, present): stated[NO_TERM]}


def _term_of_current(stored: History, latest_term: int, present: Present) -> int:
    """A major with no term holds from the student's latest term, or from the next if that one has its own change."""
    if latest_term in stored and NO_TERM < latest_term < present.coming:
        return max(present.after(latest_term), *stored)
    return max([latest_term, *stored])


def _keep_later_terms(connection: Connection, student_id: str, before: History, after: History, last: int) -> History:
    """Transcripts speak of their own terms, so an old export does not change the major of later ones."""
    if not (held := _held_in(before, last)):
        return after
    resumed = majors.first_finished_term_after(connection, student_id, last)
    if resumed == NO_TERM or any(last < term <= resumed for term in after):
        return after
    return after | {resumed: held}


def _held_in(history: History, term: int) -> tuple[str, ...]:
    since = [start for start in history if start <= term]
    return history[max(since)] if since else ()


def _only_changes(history: History) -> History:
    changes: History = {}
    previous = None
    for term in sorted(history):
        if history[term] != previous:
            changes[term] = previous = history[term]
    return changes

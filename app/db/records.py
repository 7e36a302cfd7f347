"""Records in the form that the models read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Engine,
    Select,
    bindparam,
    exists,
    func,
    literal_column,
    null,
    select,
    union_all,
)

from app.db.catalogue import read_catalogue, read_rules
from app.db.connection import reading
from app.db.tables import attempts, completions, declarations, students
from models.data.dataset import Dataset, build_dataset
from models.data.records import NO_TERM, Attempt, Record, Status, TermMajor
from models.data.terms import Present

# In a record's rows, these stand where an attempt has its status.
DECLARED, COMPLETED = "declared", "completed"
_as_attempt = partial(tuple.__new__, Attempt)
_ATTEMPTS = select(*attempts.c["student_id", "term_order", "course_id", "attempt", "points", "status", "credits"])
# From a column of student ids to a condition on it.
Chosen = Callable[[ColumnElement[str]], ColumnElement[bool]]


def record_rows(chosen: Chosen) -> CompoundSelect[Any]:
    """One query for the `chosen` students' whole records, in no order. A row starts with what it sorts by."""
    return _with_majors(_ATTEMPTS.where(chosen(attempts.c.student_id)), chosen)


def _recent_rows(chosen: Chosen) -> CompoundSelect[Any]:
    """As `record_rows`, but with attempts only from each student's last term before a given one."""
    past = attempts.alias()
    taken = (past.c.term_order < bindparam("before")) & (past.c.status != Status.TRANSFER)
    terms = select(past.c.term_order).where(past.c.student_id == students.c.student_id, taken)
    last_term = terms.order_by(past.c.term_order.desc()).limit(1).scalar_subquery()
    since = select(students, func.coalesce(last_term, NO_TERM).label("term")).where(chosen(students.c.student_id))
    # The limit keeps a planner from working the last term out anew for each attempt.
    own = since.limit(bindparam("count")).subquery()
    recent = (attempts.c.student_id == own.c.student_id) & (attempts.c.term_order >= own.c.term)
    return _with_majors(_ATTEMPTS.join(own, recent), chosen)


def _with_majors(attempt_rows: Select[*tuple[Any, ...]], chosen: Chosen) -> CompoundSelect[Any]:
    parts = [attempt_rows]
    for table, kind in ((declarations, DECLARED), (completions, COMPLETED)):
        fillers: list[Any] = [literal_column("0"), null(), literal_column(f"'{kind}'"), null()]
        parts.append(select(*table.c["student_id", "term_order", "major"], *fillers).where(chosen(table.c.student_id)))
    return union_all(*parts)


def _named(student_id: ColumnElement[str]) -> ColumnElement[bool]:
    return student_id.in_(bindparam("student_ids", expanding=True))


# Built once, since building them takes longer than reading a student.
_RECORDS, _RECENT_RECORDS = record_rows(_named), _recent_rows(_named)


def by_student(rows: Iterable[tuple[Any, ...]]) -> dict[str, Record]:
    """From the driver's own tuples for `record_rows`. They come nearly sorted, so sorting them here costs least."""
    records = {}
    for student_id, own in groupby(sorted(rows), itemgetter(0)):
        records[student_id] = record = Record()
        for _, term, name, attempt_number, points, status, credits in own:
            if attempt_number:
                record.attempts.append(_as_attempt((name, term, points, status, credits)))
            else:
                majors = record.declarations if status == DECLARED else record.completions
                majors.append(TermMajor(term, name))
    return records


def read_records(connection: Connection, student_ids: Sequence[str]) -> dict[str, Record]:
    """Of students who are stored, in the order given."""
    return _read(connection, _RECORDS, student_ids)


def read_recent_records(connection: Connection, student_ids: Sequence[str], present: Present) -> dict[str, Record]:
    """As `read_records`, with only the attempts that a student's standing goes by."""
    before = present.latest + 1 if present.running else present.coming
    return _read(connection, _RECENT_RECORDS, student_ids, before=before, count=len(student_ids))


def _read(
    connection: Connection, query: CompoundSelect[Any], student_ids: Sequence[str], **values: int
) -> dict[str, Record]:
    with connection.execute(query, {"student_ids": student_ids, **values}) as result:
        found = by_student(result.cursor.fetchall())
    return {student_id: found.get(student_id) or Record() for student_id in student_ids}


def in_chunks(connection: Connection, student_ids: Sequence[str], size: int = 512) -> Iterator[dict[str, Record]]:
    return (read_records(connection, student_ids[start : start + size]) for start in range(0, len(student_ids), size))


def all_students(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(students.c.student_id).order_by(students.c.student_id)).all()


def stored_among(connection: Connection, student_ids: Sequence[str]) -> Sequence[str]:
    return connection.scalars(select(students.c.student_id).where(students.c.student_id.in_(student_ids))).all()


def students_since(connection: Connection, term: int) -> Sequence[str]:
    """Those with a row in `term` or later, or with none but transfer credit. It is everyone, without terms."""
    own = attempts.c.student_id == students.c.student_id
    recent = exists().where(own, attempts.c.term_order >= term)
    started = exists().where(own, attempts.c.term_order != NO_TERM, attempts.c.status != Status.TRANSFER)
    return connection.scalars(
        select(students.c.student_id).where(recent | ~started).order_by(students.c.student_id)
    ).all()


def registration_counts(connection: Connection, term: int) -> dict[str, int]:
    counts = select(attempts.c.course_id, func.count()).where(attempts.c.term_order == term)
    open_rows = counts.where(attempts.c.status == Status.IN_PROGRESS).group_by(attempts.c.course_id)
    return dict(connection.execute(open_rows).all())


def load_dataset(engine: Engine, as_of: int = NO_TERM) -> Dataset:
    """With `as_of`, the records as they stood when that term was coming."""
    with reading(engine) as connection:
        rules, taken = read_rules(connection), select(attempts.c.course_id).distinct()
        chunks = in_chunks(connection, all_students(connection))
        if as_of:
            taken = taken.where(attempts.c.term_order < as_of)
            chunks = (_before(chunk, as_of) for chunk in chunks)
        catalogue, coming = read_catalogue(connection), as_of or rules.held_term
        data = build_dataset(chunks, connection.scalars(taken).all(), catalogue, rules.grading.scale, coming)
    return replace(data, present=replace(data.present, by_class_level=rules.terms.are_class_levels))


def _before(records: dict[str, Record], term: int) -> dict[str, Record]:
    earlier = {student_id: record.before(term) for student_id, record in records.items()}
    return {student_id: record for student_id, record in earlier.items() if record.attempts}

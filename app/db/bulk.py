"""Merging a whole export into the stored rows."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    MetaData,
    Table,
    and_,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
)

from app.db.tables import STUDENT_TABLES, attempts, declarations, students
from models.data.records import NO_TERM

CHUNK_ROWS = 100_000


@dataclass
class Changes:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    # Results changed in a log, which may have been earlier attempts.
    overwritten: int = 0


def has_attempts(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().select_from(attempts))))


def merge_attempts(
    connection: Connection,
    rows: pd.DataFrame,
    compared: list[str],
    snapshot: bool,
    count_overwritten: bool,
    advance: Callable[[int], None],
) -> Changes:
    """Add new rows and update those that differ in the `compared` columns. A snapshot also removes the others."""
    known = set(connection.scalars(select(students.c.student_id)))
    new = sorted(set(rows.student_id.unique()) - known)
    load(connection, students, pd.DataFrame({"student_id": new}))
    if not has_attempts(connection):
        load(connection, attempts, rows, advance)
        if connection.dialect.name == "postgresql":
            # Until the planner has statistics, it takes a student for thousands of rows.
            connection.exec_driver_sql("ANALYZE attempts")
        return Changes(added=len(rows))
    columns = (Column(column.name, column.type, primary_key=column.primary_key) for column in attempts.c)
    incoming = Table("incoming", MetaData(), *columns, prefixes=["TEMPORARY"], sqlite_with_rowid=False)
    incoming.create(connection)
    load(connection, incoming, rows, advance)
    connection.exec_driver_sql("ANALYZE incoming")
    same_key = and_(*(column == incoming.c[column.name] for column in attempts.primary_key))
    differs = or_(*(attempts.c[name].is_distinct_from(incoming.c[name]) for name in compared))
    retried = select(func.count()).where(same_key, _retried(incoming))
    overwritten = connection.execute(retried).scalar_one() if count_overwritten else 0
    counting = connection.execution_options(preserve_rowcount=True)
    changed = counting.execute(attempts.update().where(same_key, differs).values({n: incoming.c[n] for n in compared}))
    missing = select(incoming).where(~exists().where(same_key))
    added = counting.execute(insert(attempts).from_select(list(attempts.c), missing))
    changes = Changes(added.rowcount, changed.rowcount, len(rows) - added.rowcount - changed.rowcount, 0, overwritten)
    if snapshot:
        if "major" in rows:
            connection.execute(delete(declarations).where(_has_term_of_major(attempts), ~_has_term_of_major(incoming)))
        changes.removed = counting.execute(delete(attempts).where(~exists().where(same_key))).rowcount
        for table in STUDENT_TABLES[1:]:
            connection.execute(delete(table).where(~exists().where(attempts.c.student_id == table.c.student_id)))
    incoming.drop(connection)
    return changes


def _retried(incoming: Table) -> ColumnElement[bool]:
    """A result differs, and two of three signs say that it is a new attempt rather than a correction."""
    differs = attempts.c.status.in_(["passed", "failed"]) & (attempts.c.status != incoming.c.status)
    termless, repeats = attempts.c.term_order == NO_TERM, exists().where(attempts.alias().c.attempt > 1)
    ungraded = attempts.c.points.is_(None) | (incoming.c.points.is_(None) & (incoming.c.status == "passed"))
    return differs & or_(termless & ungraded, termless & repeats, ungraded & repeats)


def _has_term_of_major(rows: Table) -> ColumnElement[bool]:
    return exists().where(
        rows.c.student_id == declarations.c.student_id, rows.c.term_order == declarations.c.term_order
    )


def course_spans(connection: Connection, course_ids: list[str]) -> dict[str, dict[int, int]]:
    """For each course, its enrolment by term."""
    counts = select(attempts.c.course_id, attempts.c.term_order, func.count()).where(attempts.c.term_order != NO_TERM)
    wanted, spans = set(course_ids), dict[str, dict[int, int]]()
    for course_id, term, count in connection.execute(counts.group_by(attempts.c.course_id, attempts.c.term_order)):
        if course_id in wanted:
            spans.setdefault(course_id, {})[term] = count
    return spans


def load(
    connection: Connection, table: Table, rows: pd.DataFrame, advance: Callable[[int], None] = lambda _: None
) -> None:
    """Insert by each database's own bulk path, inside the connection's transaction."""
    names, cursor = [column.name for column in table.c], connection.connection.cursor()
    for start in range(0, len(rows), CHUNK_ROWS):
        chunk = rows.iloc[start : start + CHUNK_ROWS][names]
        if connection.dialect.name == "postgresql":
            text = io.BytesIO()
            options = pyarrow.csv.WriteOptions(include_header=False)
            pyarrow.csv.write_csv(pa.Table.from_pandas(chunk, preserve_index=False), text, options)
            with cursor.copy(f"COPY {table.name} ({', '.join(names)}) FROM STDIN (FORMAT csv)") as copy:
                copy.write(text.getbuffer())
        else:
            # SQLite stores a NaN as NULL.
            values = list(zip(*(chunk[name].tolist() for name in names), strict=True))
            cursor.executemany(f"INSERT INTO {table.name} VALUES ({', '.join('?' * len(names))})", values)
        advance(len(chunk))

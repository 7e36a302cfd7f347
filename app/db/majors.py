"""Declared majors and degrees, which are both majors by student and term."""

from collections.abc import Iterable, Mapping

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, func, select

from app.db.bulk import load
from app.db.tables import attempts, completions, declarations, students
from models.data.records import NO_TERM, YEAR, Status

# For each term, its majors in order. ("",) is Undeclared, or a degree whose major is not given.
History = dict[int, tuple[str, ...]]


def read_histories(connection: Connection, table: Table, first: str, last: str) -> dict[str, History]:
    """Of every stored student from `first` to `last`, including those with no rows in the table."""
    student_ids = connection.scalars(select(students.c.student_id).where(_within(students, first, last)))
    histories: dict[str, History] = {student_id: {} for student_id in student_ids}
    rows = select(table).where(_within(table, first, last)).order_by(*table.primary_key)
    for student_id, term, major in connection.execute(rows).all():
        history = histories[student_id]
        history[term] = (*history.get(term, ()), major)
    return histories


def write_histories(connection: Connection, table: Table, histories: Mapping[str, History]) -> None:
    if not histories:
        return
    outdated = [{"id": student_id} for student_id in histories]
    if connection.scalar(select(table.c.student_id).where(table.c.student_id >= min(histories)).limit(1)):
        connection.execute(delete(table).where(table.c.student_id == bindparam("id")), outdated)
    rows = [
        (student_id, term, major)
        for student_id, history in histories.items()
        for term, majors in history.items()
        for major in majors
    ]
    load(connection, table, pd.DataFrame(rows, columns=[column.name for column in table.c]))


def latest_terms(connection: Connection, first: str, last: str) -> dict[str, int]:
    latest = select(attempts.c.student_id, func.max(attempts.c.term_order)).group_by(attempts.c.student_id)
    return dict(connection.execute(latest.where(_within(attempts, first, last))).all())


def first_finished_term_after(connection: Connection, student_id: str, term: int) -> int:
    later = select(func.min(attempts.c.term_order)).where(
        attempts.c.student_id == student_id, attempts.c.term_order > term, attempts.c.status != Status.IN_PROGRESS
    )
    return connection.scalar(later) or NO_TERM


def awards_on_the_way(connection: Connection, fewest: int) -> list[str]:
    """The majors in which at least the `fewest` holders of an award, and most of them, studied on within a year."""
    awarded = completions.c.term_order
    soon_after = attempts.c.term_order.between(awarded + 1, awarded + YEAR) & (attempts.c.status != Status.TRANSFER)
    went_on = func.count().filter(exists().where(attempts.c.student_id == completions.c.student_id, soon_after))
    majors = select(completions.c.major).group_by(completions.c.major).order_by(completions.c.major)
    return list(connection.scalars(majors.having(went_on >= fewest, went_on * 2 > func.count())))


def count_after(connection: Connection, term: int) -> int:
    """The changes of major and the degrees that are dated after `term`."""
    counts = (select(func.count()).where(table.c.term_order > term) for table in (declarations, completions))
    return sum(connection.execute(count).scalar_one() for count in counts)


def remove_declarations_after(connection: Connection, term: int) -> None:
    connection.execute(delete(declarations).where(declarations.c.term_order > term))


def stored_majors(connection: Connection, tables: Iterable[Table]) -> list[str]:
    return sorted({major for table in tables for major in connection.scalars(select(table.c.major).distinct())})


def unmatched_majors(connection: Connection, most: int) -> list[tuple[str, str]]:
    """Some graduates' degrees and declared majors, if no degree at all is in a major that its holder declared."""
    awarded, declared = completions.c.major, declarations.c.major
    pairs = completions.join(declarations, completions.c.student_id == declarations.c.student_id)
    named = select(awarded).select_from(pairs).where(awarded != "", declared != "")
    if connection.scalar(named.where(awarded == declared).limit(1)):
        return []
    each = named.with_only_columns(func.min(awarded), func.min(declared)).group_by(completions.c.student_id)
    return [(degree, major) for degree, major in connection.execute(each.limit(most))]


def _within(table: Table, first: str, last: str) -> ColumnElement[bool]:
    return (table.c.student_id >= first) & (table.c.student_id <= last)

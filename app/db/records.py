"""Records in the form that the models read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Engine, func, select

from app.db.catalogue import read_catalogue, read_rules
from app.db.connection import reading
from app.db.tables import attempts, declarations, students
from models.data.dataset import Dataset, build_dataset
from models.data.records import Record

_ATTEMPT = [attempts.c[name] for name in ("course_id", "term_order", "points", "status", "credits")]
RECORD_ROWS = select(*_ATTEMPT, attempts.c.student_id).order_by(*attempts.primary_key)


def by_student(rows: Iterable[tuple[Any, ...]]) -> dict[str, Record]:
    """From the driver's own tuples for RECORD_ROWS: wrapping each would cost more than reading it."""
    return {student_id: [row[:5] for row in own] for student_id, own in groupby(rows, itemgetter(5))}


def student_ranges(connection: Connection, size: int = 256) -> list[tuple[str, str]]:
    """The first and the last id of every `size` students."""
    ids = connection.scalars(select(students.c.student_id).order_by(students.c.student_id)).all()
    return [(ids[start], ids[start : start + size][-1]) for start in range(0, len(ids), size)]


def records_between(connection: Connection, first: str, last: str) -> dict[str, Record]:
    """Call this while `reading`. Counting each student's rows is cheaper than reading their id with every one."""
    own, of_row = students.c.student_id, attempts.c.student_id
    student_ids = connection.scalars(select(own).where(own >= first, own <= last).order_by(own)).all()
    within = (of_row >= first) & (of_row <= last)
    lengths = connection.execute(select(of_row, func.count()).where(within).group_by(of_row).order_by(of_row)).all()
    with connection.execute(RECORD_ROWS.with_only_columns(*_ATTEMPT).where(within)) as result:
        rows = iter(result.cursor.fetchall())
    found = {student_id: list(islice(rows, length)) for student_id, length in lengths}
    return {student_id: found.get(student_id, []) for student_id in student_ids}


def all_records(connection: Connection) -> Iterator[dict[str, Record]]:
    return (records_between(connection, *ends) for ends in student_ranges(connection))


def load_dataset(engine: Engine) -> Dataset:
    with reading(engine) as connection:
        recorded, since = defaultdict[str, list[str]](list), dict[str, int]()
        for student_id, term, major in connection.execute(select(declarations).order_by(*declarations.primary_key)):
            if since.get(student_id) != term:
                recorded[student_id], since[student_id] = [], term
            recorded[student_id] += [major] if major else []
        taken = connection.scalars(select(attempts.c.course_id).distinct()).all()
        catalogue, scale = read_catalogue(connection), read_rules(connection).grading.scale
        return build_dataset(all_records(connection), taken, catalogue, recorded, scale)

"""Records in the form that the models read."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Connection, Engine, func, select

from app.db.catalogue import read_catalogue, read_rules
from app.db.connection import reading
from app.db.tables import attempts, majors, students
from models.dataset import Dataset, build_dataset
from models.records import Record

ATTEMPT = [attempts.c[name] for name in ("course_id", "term_order", "points", "status", "credits")]


def count_students(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(students)).scalar_one()


def all_records(connection: Connection, size: int = 256) -> Iterator[dict[str, Record]]:
    """Every student, `size` at a time."""
    student_ids = connection.scalars(select(students.c.student_id).order_by(students.c.student_id)).all()
    for start in range(0, len(student_ids), size):
        chunk: dict[str, Record] = {student_id: [] for student_id in student_ids[start : start + size]}
        span = (attempts.c.student_id >= student_ids[start]) & (attempts.c.student_id <= next(reversed(chunk)))
        found = connection.execute(select(*ATTEMPT, attempts.c.student_id).where(span).order_by(*attempts.primary_key))
        # The driver's own tuples: wrapping a million rows would cost more than reading them.
        for student_id, rows in groupby(found.cursor.fetchall(), itemgetter(5)):
            chunk[student_id] = [row[:5] for row in rows]
        found.close()
        yield chunk


def load_dataset(engine: Engine) -> Dataset:
    with reading(engine) as connection:
        recorded = defaultdict(list)
        for student_id, major in connection.execute(
            select(majors.c.student_id, majors.c.major).order_by(majors.c.major)
        ):
            recorded[student_id].append(major)
        taken = connection.scalars(select(attempts.c.course_id).distinct()).all()
        catalogue, scale = read_catalogue(connection), read_rules(connection).grading.scale
        return build_dataset(all_records(connection), taken, catalogue, recorded, scale)

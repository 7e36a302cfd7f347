"""One student's rows: reading, replacing and erasing them."""

import hmac
from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Engine, delete, insert, select

from app.db.catalogue import write_courses
from app.db.tables import attempts, courses, erasures, institution, majors, students
from models.data.records import Course


def exists(connection: Connection, student_id: str) -> bool:
    return connection.scalar(select(students.c.student_id).where(students.c.student_id == student_id)) is not None


def read_transcript(connection: Connection, student_id: str) -> list[dict[str, Any]]:
    rows = select(attempts, courses.c.title).outerjoin(courses, courses.c.course_id == attempts.c.course_id)
    own = rows.where(attempts.c.student_id == student_id).order_by(*attempts.primary_key)
    return [row._asdict() for row in connection.execute(own)]


def read_majors(connection: Connection, student_id: str) -> list[str]:
    own = select(majors.c.major).where(majors.c.student_id == student_id)
    return list(connection.scalars(own.order_by(majors.c.major)))


def page_of_students(connection: Connection, search: str, after: str, limit: int) -> list[str]:
    found = select(students.c.student_id).where(students.c.student_id > after)
    if search:
        # SQLite's LIKE ignores case already, and lowering every id would triple the time.
        own = students.c.student_id
        holds = own.contains if connection.dialect.name == "sqlite" else own.icontains
        found = found.where(holds(search, autoescape=True))
    return list(connection.scalars(found.order_by(students.c.student_id).limit(limit)))


def replace_transcript(connection: Connection, student_id: str, rows: Sequence[dict[str, Any]]) -> None:
    """Writing a transcript on purpose also lifts an erasure."""
    if not exists(connection, student_id):
        connection.execute(insert(students).values(student_id=student_id))
        connection.execute(delete(erasures).where(erasures.c.digest == _digest(_salt(connection), student_id)))
    # A row sent back unchanged keeps its meaning, which an import's outcome column may have decided.
    typed = itemgetter("course_id", "term_order", "attempt", "grade")
    kept = {
        typed(row): {"points": row["points"], "status": row["status"]}
        for row in read_transcript(connection, student_id)
    }
    connection.execute(delete(attempts).where(attempts.c.student_id == student_id))
    if rows:
        connection.execute(
            insert(attempts), [row | kept.get(typed(row), {}) | {"student_id": student_id} for row in rows]
        )
        named = {row["course_id"] for row in rows}
        listed = connection.scalars(select(courses.c.course_id).where(courses.c.course_id.in_(named)))
        write_courses(connection, map(Course, named.difference(listed)))


def erase(connection: Connection, student_id: str) -> None:
    """Leaves only a keyed hash of the id, by which imports know to pass the student over."""
    for table in (attempts, majors, students):
        connection.execute(delete(table).where(table.c.student_id == student_id))
    connection.execute(insert(erasures).values(digest=_digest(_salt(connection), student_id)))


def flush_erased(engine: Engine) -> None:
    """SQLite keeps old pages in its files until a checkpoint."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def erased_among(connection: Connection, student_ids: Collection[str]) -> list[str]:
    erased, salt = set(connection.scalars(select(erasures.c.digest))), _salt(connection)
    return [student_id for student_id in student_ids if _digest(salt, student_id) in erased] if erased else []


def _salt(connection: Connection) -> bytes:
    return str(connection.scalar(select(institution.c.erasure_salt))).encode()


def _digest(salt: bytes, student_id: str) -> str:
    return hmac.digest(salt, student_id.encode(), "sha256").hex()

"""One student's rows: reading, replacing and erasing them."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from app.db.catalogue import drop_unused_courses, read_rules, write_courses
from app.db.erasure import lift_erasure
from app.db.search import search_students
from app.db.tables import attempts, courses, sent_students, students
from app.institution.courses import CourseSpellings
from app.institution.text import squeeze
from models.data.records import Course


def exists(connection: Connection, student_id: str) -> bool:
    return connection.scalar(select(students.c.student_id).where(students.c.student_id == student_id)) is not None


def id_range(connection: Connection) -> tuple[str, str]:
    """The first and the last stored id."""
    first, last = (connection.scalar(select(end(students.c.student_id))) for end in (func.min, func.max))
    return first or "", last or ""


def read_transcript(connection: Connection, student_id: str) -> list[dict[str, Any]]:
    rows = select(attempts, courses.c.title).outerjoin(courses, courses.c.course_id == attempts.c.course_id)
    own = rows.where(attempts.c.student_id == student_id).order_by(*attempts.primary_key)
    return [row._asdict() for row in connection.execute(own)]


def page_of_students(connection: Connection, search: str, after: str, limit: int) -> list[str]:
    if search:
        return search_students(connection, search, after, limit)
    later = select(students.c.student_id).where(students.c.student_id > after)
    return list(connection.scalars(later.order_by(students.c.student_id).limit(limit)))


def replace_transcript(connection: Connection, student_id: str, rows: Sequence[dict[str, Any]]) -> None:
    """Writing a transcript on purpose also lifts an erasure."""
    if not exists(connection, student_id):
        for table in (students, sent_students):
            connection.execute(insert(table).values(student_id=student_id))
        lift_erasure(connection, student_id)
    rows = _with_known_courses(connection, rows)
    before = read_transcript(connection, student_id)
    # A row sent back unchanged keeps its meaning, which an import's outcome column may have decided.
    typed = itemgetter("course_id", "term_order", "attempt", "grade")
    kept = {typed(row): {"points": row["points"], "status": row["status"]} for row in before}
    connection.execute(delete(attempts).where(attempts.c.student_id == student_id))
    if rows:
        connection.execute(
            insert(attempts), [row | kept.get(typed(row), {}) | {"student_id": student_id} for row in rows]
        )
    drop_unused_courses(connection, {row["course_id"] for row in before} - {row["course_id"] for row in rows})


def _with_known_courses(connection: Connection, rows: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """The rows with each course id as it is stored. Courses that are new are added."""
    named = list(dict.fromkeys(row["course_id"] for row in rows))
    listed = connection.scalars(select(courses.c.course_id).where(courses.c.course_id.in_(named))).all()
    if len(listed) == len(named):
        return rows
    known, policy = set(connection.scalars(select(courses.c.course_id))), read_rules(connection).similar_courses
    first_typed = {squeeze(course_id): course_id for course_id in reversed(named)}
    spellings = CourseSpellings(known, policy)
    spelled = {course_id: spellings.resolve(course_id) for course_id in named}
    if policy != "keep":
        spelled |= {typed: first_typed[squeeze(typed)] for typed in named if spelled[typed] not in known}
    write_courses(connection, map(Course, set(spelled.values()) - known))
    # Two spellings of a course in one term are successive attempts.
    seen, respelled = Counter[tuple[str, int]](), []
    for row in rows:
        key = spelled[row["course_id"]], row["term_order"]
        seen[key] += 1
        respelled.append(row | {"course_id": key[0], "attempt": seen[key]})
    return respelled

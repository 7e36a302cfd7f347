"""The institution's rules and courses."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from app.db.tables import attempts, courses, institution
from app.institution.rules import Rules
from models.data.records import Course, Requirement, Requisite

_COURSE_COLUMNS = [courses.c[field.name] for field in fields(Course)]


def read_revision(connection: Connection) -> int:
    return int(connection.execute(select(institution.c.revision)).scalar_one())


def revise(connection: Connection) -> None:
    """Tell workers to read the rules, the catalogue and the registrations again."""
    connection.execute(update(institution).values(revision=institution.c.revision + 1))


def read_rules(connection: Connection) -> Rules:
    return Rules.model_validate(connection.scalar(select(institution.c.rules)))


def write_rules(connection: Connection, rules: Rules) -> None:
    if rules.model_dump() != read_rules(connection).model_dump():
        connection.execute(update(institution).values(rules=rules.model_dump(mode="json")))
        revise(connection)


def read_catalogue(connection: Connection) -> dict[str, Course]:
    catalogue = {}
    for row in connection.execute(select(*_COURSE_COLUMNS).order_by(courses.c.course_id)):
        lists: dict[str, Any] = {"seasons": tuple(row.seasons)}
        lists |= {"prerequisites": _requirement(row.prerequisites), "corequisites": _requirement(row.corequisites)}
        catalogue[row.course_id] = Course(**row._asdict() | lists)
    return catalogue


def write_courses(connection: Connection, changed: Iterable[Course]) -> None:
    rows = [vars(course) for course in changed]
    if not rows:
        return
    stored = set(connection.scalars(select(courses.c.course_id)))
    if known := [row | {"id": row["course_id"]} for row in rows if row["course_id"] in stored]:
        connection.execute(update(courses).where(courses.c.course_id == bindparam("id")), known)
    if new := [row for row in rows if row["course_id"] not in stored]:
        connection.execute(insert(courses), new)
    revise(connection)


def mark_listed(connection: Connection, course_ids: Collection[str]) -> None:
    if course_ids:
        listing = update(courses).where(courses.c.course_id == bindparam("id")).values(listed=True)
        connection.execute(listing, [{"id": course_id} for course_id in course_ids])


def read_title_terms(connection: Connection) -> dict[str, int]:
    """For each title that came from transcripts, the term that it is of."""
    dated = select(courses.c.course_id, courses.c.title_term).where(courses.c.title_term.is_not(None))
    return dict(connection.execute(dated).all())


def write_title_terms(connection: Connection, terms: Mapping[str, int | None]) -> None:
    if terms:
        rows = [{"id": course_id, "title_term": term} for course_id, term in terms.items()]
        connection.execute(update(courses).where(courses.c.course_id == bindparam("id")), rows)


def drop_unused_courses(connection: Connection, among: Collection[str] | None = None) -> None:
    """Remove courses that no transcript has and no catalogue file named."""
    unlisted = select(courses.c.course_id).where(~courses.c.listed)
    if among is None:
        taken = set(connection.scalars(select(attempts.c.course_id).distinct()))
        unused = set(connection.scalars(unlisted)) - taken
    else:
        unused = _untaken(connection, set(connection.scalars(unlisted.where(courses.c.course_id.in_(set(among))))))
    if unused:
        rows = [{"id": course_id} for course_id in unused]
        connection.execute(delete(courses).where(courses.c.course_id == bindparam("id")), rows)
        successors = update(courses).where(courses.c.probable_successor == bindparam("id"))
        connection.execute(successors.values(probable_successor=None), rows)
        revise(connection)


def _untaken(connection: Connection, course_ids: set[str]) -> set[str]:
    """Each search goes on from where the last found a course, so the attempts are read once at most."""
    untaken, reached = set(course_ids), ""
    rows = select(attempts.c.student_id, attempts.c.course_id).order_by(attempts.c.student_id).limit(1)
    while untaken:
        found = connection.execute(
            rows.where(attempts.c.student_id >= reached, attempts.c.course_id.in_(untaken))
        ).first()
        if found is None:
            break
        reached = found.student_id
        untaken.remove(found.course_id)
    return untaken


def _requirement(stored: list[list[list[Any]]]) -> Requirement:
    return tuple(tuple(Requisite(*choice) for choice in group) for group in stored)

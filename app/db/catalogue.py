"""The institution's rules and courses."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from app.db.tables import courses, institution
from app.institution.rules import Rules
from models.data.records import Course, Requirement, Requisite


def read_revision(connection: Connection) -> int:
    return int(connection.execute(select(institution.c.revision)).scalar_one())


def read_rules(connection: Connection) -> Rules:
    return Rules.model_validate(connection.scalar(select(institution.c.rules)))


def write_rules(connection: Connection, rules: Rules) -> None:
    if rules.model_dump() != read_rules(connection).model_dump():
        connection.execute(update(institution).values(rules=rules.model_dump(mode="json")))
        _revise(connection)


def read_catalogue(connection: Connection) -> dict[str, Course]:
    catalogue = {}
    for row in connection.execute(select(courses).order_by(courses.c.course_id)):
        lists: dict[str, Any] = {"seasons": tuple(row.seasons)}
        lists |= {"prerequisites": _requirement(row.prerequisites), "corequisites": _requirement(row.corequisites)}
        catalogue[row.course_id] = Course(**row._asdict() | lists)
    return catalogue


def write_courses(connection: Connection, changed: Iterable[Course]) -> None:
    if rows := [vars(course) for course in changed]:
        connection.execute(delete(courses).where(courses.c.course_id == bindparam("course_id")), rows)
        connection.execute(insert(courses), rows)
        _revise(connection)


def _requirement(stored: list[list[list[Any]]]) -> Requirement:
    return tuple(tuple(Requisite(*choice) for choice in group) for group in stored)


def _revise(connection: Connection) -> None:
    connection.execute(update(institution).values(revision=institution.c.revision + 1))

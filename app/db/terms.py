"""The terms in the records."""

from dataclasses import replace

from sqlalchemy import Connection, func, select

from app.db.catalogue import read_rules
from app.db.tables import attempts
from models.data.records import Status
from models.data.terms import Present, TermSize


def term_sizes(connection: Connection) -> dict[int, TermSize]:
    finished = func.count().filter(attempts.c.status != Status.IN_PROGRESS)
    counts = select(attempts.c.term_order, func.count(), finished).where(attempts.c.status != Status.TRANSFER)
    return {term: TermSize(*size) for term, *size in connection.execute(counts.group_by(attempts.c.term_order))}


def read_present(connection: Connection) -> Present:
    rules = read_rules(connection)
    return replace(Present.of(term_sizes(connection), rules.held_term), by_class_level=rules.terms.are_class_levels)

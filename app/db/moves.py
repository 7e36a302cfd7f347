"""Moving stored rows to the places that their terms have under new rules."""

from collections.abc import Mapping

import pandas as pd
from sqlalchemy import Connection, Table, delete, select

from app.db.bulk import load
from app.db.tables import attempts, completions, declarations


def stored_terms(connection: Connection) -> list[tuple[str, int]]:
    """Each spelling of a term, with its place."""
    spelled = select(attempts.c.term, attempts.c.term_order).where(attempts.c.term.is_not(None)).distinct()
    return [(label, place) for label, place in connection.execute(spelled)]


def move_attempts(connection: Connection, places: Mapping[str, int], touched: set[int]) -> None:
    """`touched` are the places that rows leave or reach. Attempts that meet in one term keep their order."""
    rows = _take(connection, attempts, touched).sort_values(["term_order", "attempt"], kind="stable")
    rows["term_order"] = rows.term.map(places).fillna(rows.term_order).astype(int)
    rows["attempt"] = rows.groupby(["student_id", "term_order", "course_id"]).cumcount() + 1
    load(connection, attempts, rows)


def move_majors(connection: Connection, moves: Mapping[int, int]) -> None:
    """Of declarations that meet in one term, the later holds. Degrees that meet are all kept."""
    for table in (declarations, completions):
        rows = _take(connection, table, {*moves, *moves.values()})
        moved = rows.term_order.map(lambda place: moves.get(place, place))
        kept = rows.term_order == rows.groupby([rows.student_id, moved]).term_order.transform("max")
        load(connection, table, rows.assign(term_order=moved)[kept | (table is completions)].drop_duplicates())


def _take(connection: Connection, table: Table, places: set[int]) -> pd.DataFrame:
    within = table.c.term_order.in_(places)
    rows = pd.DataFrame(connection.execute(select(table).where(within)).all(), columns=list(table.c.keys()))
    connection.execute(delete(table).where(within))
    return rows

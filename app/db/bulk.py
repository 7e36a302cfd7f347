"""Reading and writing many rows at once."""

import io
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sqlalchemy import (
    Connection,
    Table,
    exists,
    func,
    select,
)

from app.db.tables import attempts
from models.data.records import NO_TERM

CHUNK_ROWS = 100_000


def has_attempts(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().select_from(attempts))))


def analyse(connection: Connection, table: Table) -> None:
    """Until PostgreSQL's planner has statistics, it takes a student for thousands of rows."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"ANALYZE {table.name}")
    elif table.metadata is not attempts.metadata:
        # SQLite needs them only to start a join from the smaller table.
        connection.exec_driver_sql("PRAGMA analysis_limit = 1000")
        connection.exec_driver_sql(f"ANALYZE {table.name}")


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

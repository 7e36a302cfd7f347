"""One portable copy of a database, and its return. The file is a SQLite database, packed with gzip."""

import gzip
import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Engine, Table, delete, exc, func, insert, inspect, select, update

from app.db import tables
from app.db.bulk import CHUNK_ROWS, analyse, load
from app.db.catalogue import drop_unused_courses, revise
from app.db.connection import make_engine, migrate, reading, writing
from app.db.erasure import erased_among, request_flush
from app.db.merge import read_student_ids
from app.files import draft_of, needing_room, scratch_folder
from models.errors import CoursecastError

# The name inside the gzip header, by which a backup is told from other files.
MARK = "coursecast-backup"
_GZIP_START, _SQLITE_START = b"\x1f\x8b", b"SQLite format 3\0"
_FAST_PACKING = 1


@dataclass
class Restored:
    students: int
    # Students in the backup who have been erased since, and keys in use that it does not have.
    erased: int
    keys_lost: int


def count_students(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(tables.students)).scalar_one()


def write_backup(engine: Engine, path: Path) -> int:
    """The database at one moment. The file appears whole or not at all, and only its owner can read it."""
    with draft_of(path) as packed:
        copy = packed.with_name("copy.db")
        with _migrated(copy) as target, reading(engine) as source, writing(target) as connection:
            _copy_records(source, connection)
            for table in (tables.erasures, tables.api_keys):
                _replace(connection, table, _rows(source, table))
            students = count_students(connection)
        with copy.open("rb") as plain, packed.open("wb") as file:
            with gzip.GzipFile(MARK, "wb", _FAST_PACKING, file) as packer:
                shutil.copyfileobj(plain, packer)
            file.flush()
            os.fsync(file.fileno())
    return students


@contextmanager
def opened_backup(path: Path) -> Iterator[Connection]:
    """A checked, private copy with this release's schema. A plain copy of a SQLite database is read too."""
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(2) == _GZIP_START else open
    with scratch_folder() as folder:
        copy = folder / "copy.db"
        try:
            with needing_room(), opener(path, "rb") as packed, copy.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
                if opener is open:
                    _copy_log(path, copy)
            _check(path, copy)
        except (EOFError, zlib.error, gzip.BadGzipFile, exc.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            raise CoursecastError(f"{path} is damaged or cut short ({cause}). Nothing was changed.") from error
        with _migrated(copy) as engine, reading(engine) as connection:
            yield connection


def restore(backup: Connection, connection: Connection) -> Restored:
    """Call this while `writing`. The erasures and revocations of both databases hold."""
    erased = erased_among(connection, read_student_ids(backup) - read_student_ids(connection))
    _copy_records(backup, connection, erased)
    erasures = {row["digest"]: row for own in (backup, connection) for row in _rows(own, tables.erasures)}
    _replace(connection, tables.erasures, list(erasures.values()))
    keys, replaced = ({row["digest"]: row for row in _rows(own, tables.api_keys)} for own in (backup, connection))
    keys |= {digest: row for digest, row in replaced.items() if row["revoked_at"]}
    _replace(connection, tables.api_keys, list(keys.values()))
    if erased:
        drop_unused_courses(connection)
    analyse(connection, tables.attempts)
    request_flush(connection)
    revise(connection)
    return Restored(count_students(connection), len(erased), len(replaced.keys() - keys.keys()))


@contextmanager
def _migrated(path: Path) -> Iterator[Engine]:
    engine = make_engine(f"sqlite:///{path}")
    try:
        migrate(engine)
        yield engine
    finally:
        engine.dispose()


def _copy_log(path: Path, copy: Path) -> None:
    """A copy made while the service ran has its latest writes in the log beside it. Another's log would undo writes."""
    log = Path(f"{path}-wal")
    if not log.exists() or not log.stat().st_size:
        return
    if log.stat().st_mtime < path.stat().st_mtime:
        raise CoursecastError(
            f"{log} is older than {path}. If it is left from an earlier copy, remove it. "
            "If both were copied together, `touch` it. Nothing was changed."
        )
    shutil.copyfile(log, f"{copy}-wal")


def _check(path: Path, copy: Path) -> None:
    foreign = CoursecastError(f"{path} is not a backup that `coursecast backup` wrote. Nothing was changed.")
    with copy.open("rb") as file:
        if file.read(len(_SQLITE_START)) != _SQLITE_START:
            raise foreign
    engine = make_engine(f"sqlite:///{copy}")
    try:
        with engine.connect() as connection:
            if not {"alembic_version", "attempts", "erasures"} <= set(inspect(connection).get_table_names()):
                raise foreign
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise CoursecastError(f"{path} is damaged. Nothing was changed.")
    finally:
        engine.dispose()


def _copy_records(source: Connection, target: Connection, left_out: Collection[str] = ()) -> None:
    target.execute(update(tables.institution).values(rules=source.scalar(select(tables.institution.c.rules))))
    _replace(target, tables.courses, _rows(source, tables.courses))
    for table in tables.STUDENT_TABLES:
        target.execute(delete(table))
        in_order = select(table).order_by(*table.primary_key).execution_options(yield_per=CHUNK_ROWS)
        for chunk in source.execute(in_order).partitions(CHUNK_ROWS):
            rows = pd.DataFrame(chunk, columns=list(table.c.keys()))
            load(target, table, rows[~rows.student_id.isin(left_out)])


def _rows(connection: Connection, table: Table) -> list[dict[str, Any]]:
    return [{name: _in_utc(cell) for name, cell in row._asdict().items()} for row in connection.execute(select(table))]


def _in_utc(cell: object) -> object:
    """SQLite keeps times in UTC without saying so."""
    if not isinstance(cell, datetime):
        return cell
    return cell.astimezone(UTC) if cell.tzinfo else cell.replace(tzinfo=UTC)


def _replace(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    connection.execute(delete(table))
    if rows:
        connection.execute(insert(table), rows)

"""Erasing a student, and remembering only that they were erased."""

import hmac
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing

from sqlalchemy import Connection, Engine, delete, insert, select, update

from app.db.catalogue import drop_unused_courses, revise
from app.db.tables import STUDENT_TABLES, attempts, erasures, institution

# An erased id is also recognised with leading zeros added or taken away, up to this many digits.
LONGEST_PADDED_ID = 12
_ID_PARTS = re.compile(r"(?P<start>.*?)(?P<number>[0-9]*)(?P<institution> \(.+\))?", re.DOTALL)


def erase(connection: Connection, student_id: str) -> None:
    """Leaves only a keyed hash of the id, by which imports know to pass the student over."""
    taken = connection.scalars(select(attempts.c.course_id).where(attempts.c.student_id == student_id)).all()
    for table in STUDENT_TABLES:
        connection.execute(delete(table).where(table.c.student_id == student_id))
    salt = connection.execute(select(institution.c.erasure_salt)).scalar_one()
    lift_erasure(connection, student_id)
    connection.execute(insert(erasures).values(digest=_digest(salt, student_id), salt=salt))
    drop_unused_courses(connection, taken)
    request_flush(connection)
    revise(connection)


def lift_erasure(connection: Connection, student_id: str) -> None:
    digests = [_digest(salt, student_id) for salt in _salts(connection)]
    connection.execute(delete(erasures).where(erasures.c.digest.in_(digests)))


def erased_among(connection: Connection, new_ids: Collection[str], prefix: str = "") -> set[str]:
    """Those that were erased under any spelling. `prefix` is what an import put before each id."""
    erased, salts = set(connection.scalars(select(erasures.c.digest))), _salts(connection)
    return {
        key for key in new_ids if any(_digest(salt, own) in erased for salt in salts for own in _spellings(key, prefix))
    }


def _spellings(student_id: str, prefix: str) -> set[str]:
    """With more or fewer leading zeros in its number, and without the institution that --shared-ids adds."""
    parts = _ID_PARTS.fullmatch(student_id.removeprefix(prefix))
    assert parts
    widths = range(1, LONGEST_PADDED_ID + 1) if parts["number"] else ()
    numbers = {parts["number"], *(parts["number"].lstrip("0").zfill(width) for width in widths)}
    endings = {"", parts["institution"] or ""}
    return {student_id, *(prefix + parts["start"] + number + end for number in numbers for end in endings)}


def _salts(connection: Connection) -> list[str]:
    return list(connection.scalars(select(erasures.c.salt).distinct()))


def _digest(salt: str, student_id: str) -> str:
    return hmac.digest(salt.encode(), student_id.encode(), "sha256").hex()


def request_flush(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(update(institution).values(awaiting_vacuum=institution.c.awaiting_vacuum + 1))


def flush_erased(engine: Engine) -> bool:
    """Clear erased rows from SQLite's files. False, at once, if a reader or writer is in the way: try again later.

    Moving rows between pages leaves copies that a deletion does not reach, so the file is rewritten. The log keeps
    the old pages until a checkpoint.
    """
    if engine.dialect.name != "sqlite":
        return True
    try:
        with closing(sqlite3.connect(str(engine.url.database), timeout=0, isolation_level=None)) as database:
            return not _pending(database) or (_checkpoint(database) and _rewrite(database))
    except sqlite3.OperationalError:
        # Locked, or short of room for the copy. The erasure stays pending.
        return False


def _pending(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT awaiting_vacuum + awaiting_checkpoint FROM institution").fetchone()[0])


def _rewrite(database: sqlite3.Connection) -> bool:
    """Each step takes off only the erasures counted before it, since more can arrive meanwhile."""
    (count,) = database.execute("SELECT awaiting_vacuum FROM institution").fetchone()
    if count:
        database.execute("VACUUM")
        database.execute(
            "UPDATE institution SET awaiting_vacuum = awaiting_vacuum - ?1, "
            "awaiting_checkpoint = awaiting_checkpoint + ?1 WHERE awaiting_vacuum >= ?1",
            [count],
        )
    (count,) = database.execute("SELECT awaiting_checkpoint FROM institution").fetchone()
    if not _checkpoint(database):
        return False
    database.execute("UPDATE institution SET awaiting_checkpoint = max(awaiting_checkpoint - ?, 0)", [count])
    return not _pending(database)


def _checkpoint(database: sqlite3.Connection) -> bool:
    busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy

"""The reads that every request makes, run on the driver itself without blocking the event loop.

SQLAlchemy writes the statements once. Its execution layer, or a hop to a thread, would cost more than a prediction.
"""

import asyncio
import json
import socket
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg_pool import AsyncConnectionPool, PoolTimeout
from sqlalchemy import ClauseElement, ColumnElement, Engine, any_, bindparam, column, event, exc, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.types import NullType

from app.db.connection import POSTGRES_OPTIONS
from app.db.records import by_student, record_rows
from app.db.tables import api_keys, institution, students
from models.data.records import Record

# What the database raises when it is down, locked or full.
UNAVAILABLE = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
    sqlite3.OperationalError,
    psycopg.OperationalError,
    TimeoutError,
)
# A database that has not answered by then counts as down. It leaves a request's 503 within three seconds.
ANSWER_SECONDS = 2.8
# Of those, so many are kept for the query itself, however long it has waited for a connection.
QUERY_SECONDS = 0.3
MOST_CONNECTIONS = 8
Rows = list[Any]
_VALUE = bindparam("value", type_=NullType())


class Lookup:
    def __init__(self, engine: Engine) -> None:
        # Named, so that one value serves every place where a statement needs it.
        dialect = sqlite.dialect(paramstyle="named") if engine.dialect.name == "sqlite" else engine.dialect

        def compiled(statement: ClauseElement) -> str:
            return str(statement.compile(dialect=dialect))

        self._driver = _Sqlite(engine) if engine.dialect.name == "sqlite" else _Postgres(engine)
        self._records = compiled(record_rows(self._driver.among))
        self._students = compiled(select(students).where(self._driver.among(students.c.student_id)))
        in_use = select(api_keys.c.digest, api_keys.c.name, api_keys.c.scope).where(api_keys.c.revoked_at.is_(None))
        self._keys = compiled(in_use.where(self._driver.among(api_keys.c.digest)))
        self._revision = compiled(select(institution.c.revision).where(institution.c.id == _VALUE))

    async def records(self, student_ids: Sequence[str]) -> dict[str, Record]:
        """Those of the students that are stored, in the order asked."""
        found = by_student(await self._driver.fetch(self._records, json.dumps(student_ids)))
        if rowless := [student_id for student_id in student_ids if student_id not in found]:
            found |= {
                student_id: Record() for (student_id,) in await self._driver.fetch(self._students, json.dumps(rowless))
            }
        return {student_id: found[student_id] for student_id in student_ids if student_id in found}

    async def keys(self, digests: Sequence[str]) -> dict[str, tuple[str, str]]:
        """The name and scope of those that are in use."""
        rows = await self._driver.fetch(self._keys, json.dumps(digests))
        return {digest: (name, scope) for digest, name, scope in rows}

    async def revision(self) -> int:
        return int((await self._driver.fetch(self._revision, 1))[0][0])

    async def close(self) -> None:
        await self._driver.close()


class _Sqlite:
    """In WAL mode a read never waits, so it can run in place."""

    def __init__(self, engine: Engine) -> None:
        self.connection = engine.raw_connection()
        self.cursor = self.connection.cursor()

    def among(self, ids: ColumnElement[str]) -> ColumnElement[bool]:
        return ids.in_(select(column("value")).select_from(func.json_each(_VALUE)))

    async def fetch(self, statement: str, value: object) -> Rows:
        self.cursor.execute(statement, {"value": value})
        return list(self.cursor.fetchall())

    async def close(self) -> None:
        self.connection.close()


class _Postgres:
    def __init__(self, engine: Engine) -> None:
        stated = engine.dialect.create_connect_args(engine.url)[1]
        options = POSTGRES_OPTIONS | {name: value for name, value in stated.items() if name != "context"}
        # It soon gives up on a lost connection, and tries anew at the next request rather than ever more seldom.
        self.pool = AsyncConnectionPool(
            kwargs=options | {"autocommit": True},
            min_size=0,
            max_size=MOST_CONNECTIONS,
            reconnect_timeout=ANSWER_SECONDS,
            configure=self._configure,
            open=False,
        )
        # The pool's, and the engine's, on which threads do the slower reads and the writes.
        self.connections: set[psycopg.BaseConnection[Any]] = set()
        event.listen(engine, "connect", lambda connection, _: self._note(connection), insert=True)

    def among(self, ids: ColumnElement[str]) -> ColumnElement[bool]:
        # Given an array, the planner would start afresh for each request.
        return ids == any_(func.array(select(func.json_array_elements_text(_VALUE)).scalar_subquery()))

    async def fetch(self, statement: str, value: object) -> Rows:
        deadline = time.monotonic() + ANSWER_SECONDS
        try:
            return await self._run(statement, value, deadline)
        except PoolTimeout:
            raise
        except psycopg.OperationalError:
            # The server restarted or froze, so the other idle connections are dead too.
            await self.pool.drain()
        return await self._run(statement, value, deadline)

    async def close(self) -> None:
        await self.pool.close()

    async def _run(self, statement: str, value: object, deadline: float) -> Rows:
        if self.pool.closed:
            await self.pool.open()
        connection = await self.pool.getconn(deadline - time.monotonic() - QUERY_SECONDS)
        alarm = asyncio.get_running_loop().call_later(deadline - time.monotonic(), self._hang_up)
        try:
            return await (await connection.execute(statement, {"value": value}, binary=True)).fetchall()
        finally:
            alarm.cancel()
            await self.pool.putconn(connection)

    def _hang_up(self) -> None:
        """Frees all that wait on a frozen server, threads too. Cancelling a query would wait for it to agree."""
        for connection in list(self.connections):
            with (
                suppress(OSError, psycopg.OperationalError),
                socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)

    def _note(self, connection: psycopg.BaseConnection[Any]) -> None:
        self.connections.difference_update([own for own in list(self.connections) if own.closed])
        self.connections.add(connection)

    async def _configure(self, connection: psycopg.AsyncConnection[Any]) -> None:
        """Planning costs more than these queries do. A pooler, which loses prepared ones, makes up a process id."""
        self._note(connection)
        served_by = await (await connection.execute("SELECT pg_backend_pid()")).fetchone()
        if served_by == (connection.info.backend_pid,):
            connection.prepare_threshold = 0

"""The reads that every request makes, run on the driver itself without blocking the event loop.

SQLAlchemy writes the statements once. Its execution layer, or a hop to a thread, would cost more than a prediction.
"""

import asyncio
import json
import sqlite3
from collections.abc import Sequence
from typing import Any

import psycopg
from sqlalchemy import ColumnElement, Engine, Select, any_, bindparam, column, exc, func, select
from sqlalchemy.types import NullType

from app.db.records import RECORD_ROWS, by_student
from app.db.tables import api_keys, attempts, institution, students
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
Rows = list[Any]
_VALUE = bindparam("value", type_=NullType())


class Lookup:
    def __init__(self, engine: Engine) -> None:
        def compiled(statement: Select[Any]) -> str:
            return str(statement.compile(dialect=engine.dialect))

        self._driver = _Sqlite(engine) if engine.dialect.name == "sqlite" else _Postgres(engine)
        self._records = compiled(RECORD_ROWS.where(self._driver.among(attempts.c.student_id)))
        self._students = compiled(select(students).where(self._driver.among(students.c.student_id)))
        in_use = select(api_keys.c.digest, api_keys.c.name, api_keys.c.scope).where(api_keys.c.revoked_at.is_(None))
        self._keys = compiled(in_use.where(self._driver.among(api_keys.c.digest)))
        self._revision = compiled(select(institution.c.revision).where(institution.c.id == _VALUE))

    async def records(self, student_ids: Sequence[str]) -> dict[str, Record]:
        """Those of the students that are stored, in the order asked."""
        found = by_student(await self._driver.fetch(self._records, json.dumps(student_ids)))
        if rowless := [student_id for student_id in student_ids if student_id not in found]:
            found |= {student_id: [] for (student_id,) in await self._driver.fetch(self._students, json.dumps(rowless))}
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
        self.cursor.execute(statement, (value,))
        return list(self.cursor.fetchall())

    async def close(self) -> None:
        self.connection.close()


class _Postgres:
    """Connects on demand, so that a database which is down fails at once, and one that is back works at once."""

    def __init__(self, engine: Engine) -> None:
        options = engine.dialect.create_connect_args(engine.url)[1]
        self.options = {name: value for name, value in options.items() if name != "context"}
        self.idle: list[psycopg.AsyncCursor[Any]] = []
        self.turns = asyncio.Semaphore(8)

    def among(self, ids: ColumnElement[str]) -> ColumnElement[bool]:
        # Given an array, the planner would start afresh for each request.
        return ids == any_(func.array(select(func.json_array_elements_text(_VALUE)).scalar_subquery()))

    async def fetch(self, statement: str, value: object) -> Rows:
        async with asyncio.timeout(3), self.turns:
            if self.idle:
                try:
                    return await self._run(self.idle.pop(), statement, value)
                except psycopg.OperationalError:
                    # The server restarted, so the other idle connections are dead too.
                    await self.close()
            connection = await psycopg.AsyncConnection.connect(autocommit=True, **self.options)
            return await self._run(connection.cursor(), statement, value)

    async def close(self) -> None:
        while self.idle:
            await self.idle.pop().connection.close()

    async def _run(self, cursor: psycopg.AsyncCursor[Any], statement: str, value: object) -> Rows:
        try:
            await cursor.execute(statement, {"value": value}, prepare=True, binary=True)
            rows = await cursor.fetchall()
        except BaseException:
            await cursor.connection.close()
            raise
        self.idle.append(cursor)
        return rows

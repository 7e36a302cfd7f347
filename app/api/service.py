"""What a worker holds: its connections, and the current snapshot of the rules, catalogue and model."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.api.answers import Records
from app.api.batching import Batcher
from app.api.problems import no_such_student
from app.api.schemas.queries import Parameters
from app.api.snapshot import Snapshot
from app.db.campus import read_campus
from app.db.catalogue import read_revision, read_rules
from app.db.connection import make_engine, reading, writing
from app.db.erasure import flush_erased
from app.db.keys import digest
from app.db.lookup import ANSWER_SECONDS, UNAVAILABLE, Lookup
from app.settings import Settings
from models.advice.adviser import Adviser
from models.artifacts.store import Store
from models.artifacts.weights import load_for
from models.data.records import Record, Scale
from models.errors import ArtifactError
from models.tasks.forecaster import Forecaster

REFRESH_SECONDS = 1.0
# A refused version may only have been half copied, so it is tried again.
RETRY_SECONDS = 5.0
# How long a revoked key can go on working.
KEY_SECONDS = 2.0
LOCK_SECONDS = 5
# For work that reads every current student.
LONG_SECONDS = 120
log = logging.getLogger("uvicorn.error")


class Question(NamedTuple):
    answer: Callable[[Snapshot, Records, Any], Sequence[Any]]
    query: Parameters


class Service:
    def __init__(self, settings: Settings) -> None:
        self.engine = make_engine(settings.database_url.get_secret_value(), LOCK_SECONDS)
        self.lookup, self.store = Lookup(self.engine), Store(settings.artifact_dir)
        self.snapshot = Snapshot()
        self._promoted: list[str] = []
        self._revision: int | None = None
        self._retry_at = math.inf
        self._keys: dict[bytes, tuple[float, tuple[str, str] | None]] = {}
        self._questions = Batcher(self._answer)
        # Were each request to check its own key, a burst would open a connection apiece.
        self._key_checks = Batcher[None, tuple[str, str]](lambda _, digests: self.lookup.keys(digests))
        # Always the same thread, so that a new version reuses the memory that an old one has freed.
        self._refreshing, self._loader = asyncio.Lock(), ThreadPoolExecutor(1)
        # One long job at a time, so that a burst of them cannot take every thread and the memory.
        self._long_job = asyncio.Lock()
        # Writers take turns in the database anyway. Waiting here instead leaves the threads to readers.
        self._turn_to_write = asyncio.Lock()

    async def key(self, key: bytes) -> tuple[str, str] | None:
        """The name and scope of a key that is in use."""
        until, found = self._keys.get(key, (0.0, None))
        if until < time.monotonic() and (found := await self._key_checks.ask(None, digest(key))):
            self._keys[key] = time.monotonic() + KEY_SECONDS, found
        return found

    async def record(self, student_id: str) -> Record:
        record = (await self.lookup.records([student_id])).get(student_id)
        if record is None:
            raise no_such_student()
        return record

    async def ask[Query: Parameters, Result](
        self, answer: Callable[[Snapshot, Records, Query], Sequence[Result]], student_id: str, query: Query
    ) -> Result:
        """`answer` for one student, in a batch with others who are asked the same at this moment."""
        if getattr(query, "explain", False):
            record = await self.record(student_id)
            return answer(self.snapshot, {student_id: record}, query)[0]
        reply: Result | None = await self._questions.ask(Question(answer, query), student_id)
        if reply is None:
            raise no_such_student()
        return reply

    async def read[Result](self, work: Callable[[Connection], Result], seconds: float = ANSWER_SECONDS) -> Result:
        """On a thread, which is left behind if the database does not answer in time."""

        def run() -> Result:
            with reading(self.engine) as connection:
                return work(connection)

        if seconds <= ANSWER_SECONDS:
            return await asyncio.wait_for(asyncio.to_thread(run), seconds)
        await self.lookup.revision()
        async with asyncio.timeout(seconds), self._long_job:
            return await asyncio.to_thread(run)

    async def write[Result](self, work: Callable[[Connection], Result]) -> Result:
        def run() -> Result:
            with writing(self.engine) as connection:
                return work(connection)

        # A write that has begun cannot be called back, so none begins on a database that is not answering.
        await self.lookup.revision()
        async with asyncio.timeout(LOCK_SECONDS) as waiting, self._turn_to_write:
            waiting.reschedule(None)
            return await asyncio.to_thread(run)

    async def finish_erasures(self) -> None:
        await asyncio.to_thread(flush_erased, self.engine)

    async def refresh(self) -> Snapshot:
        seen = self.store.promoted(), await self.lookup.revision()
        if seen != (self._promoted, self._revision) or time.monotonic() > self._retry_at:
            async with self._refreshing:
                await asyncio.wait_for(asyncio.wrap_future(self._loader.submit(self._reload)), LONG_SECONDS)
        return self.snapshot

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                await self.refresh()
                await self.finish_erasures()
            except UNAVAILABLE:
                continue
            except Exception:
                log.exception("Could not look for a new model; the loaded one goes on serving.")

    async def close(self) -> None:
        self._loader.shutdown()
        await self.lookup.close()
        self.engine.dispose()

    async def _answer(self, question: Question, student_ids: list[str]) -> dict[str, Any]:
        if not (records := await self.lookup.records(student_ids)):
            return {}
        return dict(zip(records, question.answer(self.snapshot, records, question.query), strict=True))

    def _reload(self) -> None:
        """The new snapshot is ready, whole, before the old one is let go."""
        old, promoted = self.snapshot, self.store.promoted()
        with reading(self.engine) as connection:
            revision, rules, campus = read_revision(connection), old.rules, old.campus
            if revision != self._revision:
                rules, campus = read_rules(connection), read_campus(connection)
        forecaster, refusal = self._latest_that_loads(promoted, rules.grading.scale)
        if campus is old.campus and forecaster is (old.loaded.forecaster if old.loaded else None):
            old.refusal = refusal
        else:
            self.snapshot = Snapshot(rules, campus, Adviser(forecaster, campus) if forecaster else None, refusal)
        self._promoted, self._revision = promoted, revision
        self._retry_at = time.monotonic() + RETRY_SECONDS if refusal else math.inf

    def _latest_that_loads(self, promoted: list[str], scale: Scale) -> tuple[Forecaster | None, str | None]:
        """With it comes the reason why that is not the current version."""
        loaded, refusal = self.snapshot.loaded, None
        serving = loaded.forecaster if loaded and loaded.scale == scale else None
        for version in reversed(promoted):
            if serving and serving.manifest.version == version:
                break
            try:
                forecaster = load_for(scale, self.store, version)
            except ArtifactError as error:
                refusal = refusal or str(error)
                if refusal != self.snapshot.refusal:
                    log.error("%s It is not served.", error)
            else:
                log.info("Serving model %s.", version)
                return forecaster, refusal
        return serving, refusal

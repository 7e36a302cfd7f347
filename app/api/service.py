"""What a worker holds: connections, and the current model, rules and catalogue."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from fastapi import HTTPException

from app.api.answers import Consultation
from app.api.pooling import Pool
from app.api.problems import no_such_student
from app.db.catalogue import read_catalogue, read_revision, read_rules
from app.db.connection import make_engine, reading
from app.db.keys import digest
from app.db.lookup import UNAVAILABLE, Lookup
from app.institution.rules import Rules
from app.settings import Settings
from models.advice.adviser import Adviser
from models.advice.listing import Item
from models.artifacts.store import Store
from models.artifacts.weights import load_for
from models.data.records import Course, Record
from models.errors import ArtifactError

REFRESH_SECONDS = 1.0
# A refused version may only have been half copied, so it is tried again.
RETRY_SECONDS = 5.0
# How long a revoked key can go on working.
KEY_SECONDS = 2.0
LOCK_SECONDS = 5
log = logging.getLogger("uvicorn.error")


class Question(NamedTuple):
    # A method of Consultation, and its arguments.
    method: Callable[..., list[Item]]
    options: tuple[object, ...]
    explained: bool = False
    term: str = ""


class Service:
    def __init__(self, settings: Settings) -> None:
        self.engine = make_engine(settings.database_url.get_secret_value(), LOCK_SECONDS)
        self.lookup, self.store = Lookup(self.engine), Store(settings.artifact_dir)
        self.rules, self.catalogue = Rules(), dict[str, Course]()
        self.loaded: Adviser | None = None
        # Why the current version is not the one being served.
        self.refusal: str | None = None
        self._promoted: list[str] = []
        self._revision: int | None = None
        self._retry_at = math.inf
        self._keys: dict[bytes, tuple[float, tuple[str, str] | None]] = {}
        self._questions = Pool(self._answer)
        # Were each request to check its own key, a burst would open a connection apiece.
        self._key_checks = Pool[None, tuple[str, str]](lambda _, digests: self.lookup.keys(digests))
        # Always the same thread, so that a new version reuses the memory that an old one has freed.
        self._refreshing, self._loader = asyncio.Lock(), ThreadPoolExecutor(1)

    @property
    def adviser(self) -> Adviser:
        if self.loaded is None:
            raise HTTPException(503, f"{self.refusal or 'No model has been trained.'} Run `coursecast train`.")
        return self.loaded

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

    async def ask(self, student_id: str, question: Question) -> Item:
        if question.explained:
            answer = (await self._answer(question, [student_id])).get(student_id)
        else:
            answer = await self._questions.ask(question, student_id)
        if answer is None:
            raise no_such_student()
        return answer

    async def refresh(self) -> None:
        async with self._refreshing:
            promoted, revision = self.store.promoted(), await self.lookup.revision()
            if (promoted, revision) != (self._promoted, self._revision) or time.monotonic() > self._retry_at:
                await asyncio.wrap_future(self._loader.submit(self._reload, promoted))

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                await self.refresh()
            except UNAVAILABLE:
                continue
            except Exception:
                log.exception("Could not look for a new model; the loaded one goes on serving.")

    async def close(self) -> None:
        self._loader.shutdown()
        await self.lookup.close()
        self.engine.dispose()

    async def _answer(self, question: Question, student_ids: list[str]) -> dict[str, Item]:
        if not (records := await self.lookup.records(student_ids)):
            return {}
        asked = Consultation(self.adviser, self.rules.terms, records, question.term, question.explained)
        return dict(zip(records, question.method(asked, *question.options), strict=True))

    def _reload(self, promoted: list[str]) -> None:
        """Serve the latest promoted version that loads. It is ready, whole, before the old one is let go."""
        with reading(self.engine) as connection:
            revision, rules, catalogue = read_revision(connection), self.rules, self.catalogue
            if revision != self._revision:
                rules, catalogue = read_rules(connection), read_catalogue(connection)
        forecaster, refusal = self.loaded.forecaster if self.loaded else None, None
        if forecaster and forecaster.manifest.scale != rules.grading.scale:
            forecaster = None
        for version in reversed(promoted):
            if forecaster and forecaster.manifest.version == version:
                break
            try:
                forecaster = load_for(rules.grading.scale, self.store, version)
            except ArtifactError as error:
                refusal = refusal or str(error)
                if refusal != self.refusal:
                    log.error("%s It is not served.", error)
            else:
                log.info("Serving model %s.", version)
                break
        adviser = Adviser(forecaster, catalogue) if forecaster else None
        self.rules, self.catalogue, self.loaded, self.refusal = rules, catalogue, adviser, refusal
        self._promoted, self._revision = promoted, revision
        self._retry_at = time.monotonic() + RETRY_SECONDS if refusal else math.inf

"""Requests that arrive together and ask the same question share one query and one pass through the models."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass

LARGEST_BATCH = 16


@dataclass
class _Batch[Answer]:
    subjects: list[str]
    answers: asyncio.Task[Mapping[str, Answer]]


class Batcher[Question: Hashable, Answer]:
    """No timer runs and no answer is kept: a batch closes as soon as the event loop has no more to add to it."""

    def __init__(self, answer: Callable[[Question, list[str]], Awaitable[Mapping[str, Answer]]]) -> None:
        self._answer = answer
        self._open: dict[Question, _Batch[Answer]] = {}

    async def ask(self, question: Question, subject: str) -> Answer | None:
        batch = self._open.get(question)
        if batch is None or len(batch.subjects) == LARGEST_BATCH:
            subjects: list[str] = []
            batch = self._open[question] = _Batch(subjects, asyncio.create_task(self._close(question, subjects)))
        batch.subjects.append(subject)
        # Shielded, so that one waiter's cancellation leaves the others their answers.
        return (await asyncio.shield(batch.answers)).get(subject)

    async def _close(self, question: Question, subjects: list[str]) -> Mapping[str, Answer]:
        size = 0
        while size < len(subjects):
            size = len(subjects)
            # One turn reads any waiting request, and the next routes it here.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        if question in self._open and self._open[question].subjects is subjects:
            del self._open[question]
        return await self._answer(question, subjects)

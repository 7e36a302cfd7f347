"""Requests that arrive together and ask the same question share one query and one pass through the models."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import Generic, TypeVar

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")
LARGEST_GROUP = 16


class Pool(Generic[Question, Answer]):
    """No timer runs and no answer is kept: a group closes as soon as the event loop has no more to add to it."""

    def __init__(self, answer: Callable[[Question, list[str]], Awaitable[Mapping[str, Answer]]]) -> None:
        self._answer = answer
        self._open: dict[Question, tuple[list[str], asyncio.Task[Mapping[str, Answer]]]] = {}

    async def ask(self, question: Question, subject: str) -> Answer | None:
        group = self._open.get(question)
        if group is None or len(group[0]) == LARGEST_GROUP:
            members: list[str] = []
            group = self._open[question] = members, asyncio.create_task(self._close(question, members))
        group[0].append(subject)
        return (await group[1]).get(subject)

    async def _close(self, question: Question, members: list[str]) -> Mapping[str, Answer]:
        size = 0
        while size < len(members):
            size = len(members)
            # One turn reads any waiting request, and the next routes it here.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        if question in self._open and self._open[question][0] is members:
            del self._open[question]
        return await self._answer(question, members)

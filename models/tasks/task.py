"""What every task has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from torch import nn

from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.estimators.member import Blueprint, Member
from models.evaluation.backtest import Backtest, Measure
from models.training.trainer import Trainer

MemberType = type[Member[Any, Any]]


class Task(nn.Module, ABC):
    """One thing that is forecast. `models.tasks.registry` lists them all."""

    name: ClassVar[str]
    title: ClassVar[str]
    # How often it is right, as a sentence with a place for the percentage; and what it must not be used for.
    verdict: ClassVar[str]
    caution: ClassVar[str]
    # What the simple method is, in a few words.
    base: ClassVar[str]
    # What it is compared with the base by, in a word or two.
    loss: ClassVar[str] = "error"
    # The first is the headline.
    measures: ClassVar[Mapping[str, Measure]]
    member_types: ClassVar[Mapping[str, MemberType]] = {}
    # Tasks whose backtested models this one's backtest uses, where they exist.
    builds_on: ClassVar[tuple[str, ...]] = ()
    # Roughly how long it trains on large records, beside the other tasks. The costliest are started first.
    training_cost: ClassVar[int] = 1
    # False where the test questions are about courses.
    about_students: ClassVar[bool] = True

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__()
        self.blueprint, self.layout = replace(blueprint, inputs=tuple(layout.inputs)), layout
        self.reset_members()

    def reset_members(self) -> None:
        build: Mapping[str, Callable[[Blueprint], nn.Module]] = self.member_types
        self.members = nn.ModuleDict({name: build[name](self.blueprint) for name in self.layout.members})

    def restart(self, trainer: Trainer) -> None:
        """Before a refit. Members whose steps ran out before they stopped early train on, and others start anew."""
        trainer.seeded()
        unfinished = {name: self.members[name] for name, curve in trainer.curves.items() if curve.unfinished}
        self.reset_members()
        self.members.update(unfinished)

    def member(self, name: str) -> Member[Any, Any]:
        member = self.members[name]
        assert isinstance(member, Member)
        return member

    def serving(self, model: str) -> str:
        """The model that answers when `model` is asked for."""
        return self.layout.served_by if model == "blend" else model

    @classmethod
    def prepare(cls, data: Dataset, blueprint: Blueprint) -> None:
        """Adds to the vocabulary what this task decides. It runs before any task is built."""
        return

    @classmethod
    @abstractmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest | None]:
        """Fit on training rows, stop and blend on validation rows, and measure on test rows.

        Raises UnsupportedError, with the reason, if the data cannot support the task. There is no
        backtest if it can support the task, but is too short to test it.
        """

    def forget_backtest(self) -> None:
        """Lets go of what was kept for the tasks that build on this one."""
        return

    @abstractmethod
    def refit(self, data: Dataset, trainer: Trainer) -> None:
        """Learn from all rows, and keep the blends that the backtest chose."""

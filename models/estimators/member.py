"""What every member of a blend has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import nn

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.records import Scale
from models.data.vocabulary import Vocabulary
from models.training.config import Fitting
from models.training.trainer import Trainer


@dataclass(frozen=True)
class Blueprint:
    """All that decides a model's shape. A manifest holds the same, so a stored model is built as it was trained."""

    vocabulary: Vocabulary
    calendar: Calendar
    scale: Scale
    # The training settings, by section.
    config: Mapping[str, Any]
    # The optional inputs that the task reads.
    inputs: tuple[str, ...] = ()

    def settings[Config: Fitting](self, config_type: type[Config]) -> Config:
        return config_type.model_validate(self.config.get(config_type.section, {}))


class Member[Query, Examples](nn.Module, ABC):
    """Built from a Blueprint alone."""

    # None for a member with no settings.
    config_type: ClassVar[type[Fitting] | None] = None

    @abstractmethod
    def forward(self, query: Query) -> Array:
        """Scores, on the scale that its task blends."""

    @abstractmethod
    def fit(self, training: Examples, trainer: Trainer, validation: Examples | None) -> None:
        """Without `validation`, train for as long as the `trainer` found best before."""

"""What a backtest found."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from models.arrays import Array
from models.evaluation.metrics import Series

Task = Literal["majors", "next_term", "later", "grades", "pass"]
Model = TypeVar("Model", covariant=True)


class Curve(BaseModel):
    steps: list[int] = []
    training: list[float] = []
    validation: list[float] = []
    best_epochs: float = 0.0


class Quality(BaseModel):
    """Measured on test rows, which chose nothing."""

    held_out: str = Field(description="How the test rows were set aside.")
    questions: int = Field(description="How many test questions were scored.")
    scores: dict[str, dict[str, float | None]] = Field(
        description="Measures by model: `base`, each member, and `blend`, which answers. The first is the headline."
    )
    weights: dict[str, float] = Field(description="Each member's weight in the blend.")
    clearly_worse: bool = Field(description="Whether the blend is clearly worse than the base.")

    @property
    def headline(self) -> str:
        measure, value = next(iter(self.scores["blend"].items()))
        return f"{measure} {value:.3f} against {self.scores['base'][measure]:.3f}"


@dataclass
class Backtest(Generic[Model]):
    model: Model
    quality: Quality
    curves: dict[str, Curve]
    plots: dict[str, Series]
    # For each kind of error: the student behind every question where it could happen, and whether it did.
    errors: dict[str, tuple[Array, Array]]

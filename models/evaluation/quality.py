"""What a backtest found, as it is stored with a model."""

from typing import Literal

from pydantic import BaseModel, Field

ServedBy = Literal["blend", "base"]
# With fewer test students than this, a figure can be far off.
FEWEST_SURE_STUDENTS = 100


class Curve(BaseModel):
    steps: list[int] = []
    training: list[float] = []
    validation: list[float] = []
    best_epochs: float = 0.0
    # When each stage of training ended.
    stage_epochs: list[float] = []

    def add(self, step: int, training: float, validation: float) -> None:
        self.steps.append(step)
        self.training.append(training)
        self.validation.append(validation)


class Quality(BaseModel):
    """Measured on test rows, which chose nothing."""

    held_out: str = Field(description="How the test rows were set aside.")
    questions: int = Field(description="How many test questions were scored.")
    students: int | None = Field(None, description="How many students they were about.")
    scores: dict[str, dict[str, float | None]] = Field(
        description="Measures by model: `base`, each member, and their `blend`. The first measure is the headline."
    )
    weights: dict[str, float] = Field(description="Each member's weight in the blend that was measured.")
    cost_of_leaving_out: dict[str, float] = Field(
        {}, description="For each member, the share by which the test loss rises in a blend without it."
    )
    gain: float | None = Field(None, description="The share of the base's test loss that the blend saves.")
    gain_error: float | None = Field(None, description="The standard error of `gain`.")
    clearly_worse: bool = Field(description="Whether the blend lost to the base beyond chance.")
    served_by: ServedBy = Field("blend", description="What answers: the base does, where the blend lost to it.")

    @property
    def headline(self) -> str:
        measure, value = next(iter(self.scores["blend"].items()))
        return f"{measure} {value:.3f} against {self.scores['base'][measure]:.3f}"

    @property
    def thin(self) -> bool:
        return self.students is not None and self.students < FEWEST_SURE_STUDENTS

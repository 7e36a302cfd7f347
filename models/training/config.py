"""What the settings of all models share. Each model's own are beside it."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

Share = Annotated[float, Field(ge=0, lt=1)]
Layers = Annotated[list[PositiveInt], Field(min_length=1)]


class Fitting(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # Its table in the settings file.
    section: ClassVar[str]

    optimiser: Literal["adam", "momentum"] = Field("adam", description="AdamW, or SGD with momentum.")
    learning_rate: PositiveFloat = Field(0.003, description="The optimiser's step size.")
    momentum: Share = Field(0.9, description="Also Adam's first beta.")
    weight_decay: NonNegativeFloat = Field(0.0, description="Of matrices, and never of biases.")
    epoch_decay: NonNegativeFloat = Field(0.0, description="More weight decay, shared out over an epoch's steps.")
    batch_size: PositiveInt = Field(128, description="Students in a step.")
    epochs: PositiveInt = Field(200, description="The most passes over the data.")
    max_steps: PositiveInt = Field(1500, description="Bounds the time on large data, which needs few passes.")
    min_steps: NonNegativeInt = Field(100, description="So that one odd validation term cannot stop training at once.")
    patience: PositiveInt = Field(4, description="Validation checks without a gain before training stops.")

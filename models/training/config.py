"""Training settings. With the weights, they reproduce a model."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

Share = Annotated[float, Field(ge=0, lt=1)]
Layers = Annotated[list[PositiveInt], Field(min_length=1)]
Activation = Literal["relu", "gelu", "tanh", "sigmoid"]
Objective = Literal["squared", "hinge", "bpr+", "bpr+-", "bpr+-?"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Fitting(Section):
    optimiser: Literal["adam", "momentum"] = "adam"
    learning_rate: PositiveFloat = 0.003
    momentum: Share = 0.9
    weight_decay: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 128
    epochs: PositiveInt = 200
    # Bounds the time on large data, where far fewer than `epochs` passes are needed.
    max_steps: PositiveInt = 1500
    # Validation checks without a gain before training stops.
    patience: PositiveInt = 4


class Network(Fitting):
    layers: Layers = [256]
    activation: Activation = "relu"
    dropout: Share = 0.5
    input_dropout: Share = 0.2
    # The largest share of a transcript's rows that a training example loses.
    thinning: Share = 0.0
    batch_norm: bool = False
    use_grades: bool = True


class MajorConfig(Network):
    early_years: PositiveInt = 2
    thinning: Share = 0.7
    learning_rate: PositiveFloat = 0.002
    weight_decay: NonNegativeFloat = 0.1
    max_steps: PositiveInt = 2000


class CourseConfig(Network):
    loss: Literal["log", "balanced"] = "log"
    layers: Layers = [256, 96]
    activation: Activation = "gelu"
    dropout: Share = 0.15
    input_dropout: Share = 0.3
    weight_decay: NonNegativeFloat = 0.3
    max_steps: PositiveInt = 3000


class NextTermConfig(CourseConfig):
    # Older examples count for less, since curricula change.
    half_life_years: PositiveFloat = 4.0
    layers: Layers = [256, 48]
    learning_rate: PositiveFloat = 0.006
    thinning: Share = 0.4
    input_dropout: Share = 0.15


class LaterConfig(CourseConfig):
    half_life_years: PositiveFloat = 6.0
    programme_years: PositiveInt = 4


class ProcessConfig(Fitting):
    rank: PositiveInt = 12
    learning_rate: PositiveFloat = 0.04
    epochs: PositiveInt = 150
    max_steps: PositiveInt = 500


class RbmConfig(Fitting):
    hidden: PositiveInt = 50
    gibbs_steps: Layers = [2, 5, 15]
    max_steps: PositiveInt = 600
    weight_decay: NonNegativeFloat = 0.1


class AutoencoderConfig(Fitting):
    layers: Layers = [128, 128]
    activation: Activation = "gelu"
    dropout: Share = 0.2
    corruption: Annotated[float, Field(gt=0, lt=1)] = 0.3
    tied: bool = False
    weight_decay: NonNegativeFloat = 0.1

    @model_validator(mode="after")
    def _can_tie(self) -> Self:
        if self.tied and self.layers[0] != self.layers[-1]:
            raise ValueError("tied weights need the first and the last layer to be equally wide")
        return self


class RankerConfig(Fitting):
    objective: Objective = "bpr+-"
    factors: PositiveInt = 32
    learning_rate: PositiveFloat = 0.01
    penalty: NonNegativeFloat = 3.0
    max_steps: PositiveInt = 1000


class TrainingConfig(Section):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    majors: MajorConfig = MajorConfig()
    next_term: NextTermConfig = NextTermConfig()
    later: LaterConfig = LaterConfig()
    process: ProcessConfig = ProcessConfig()
    rbm: RbmConfig = RbmConfig()
    dae: AutoencoderConfig = AutoencoderConfig()
    ranker: RankerConfig = RankerConfig()

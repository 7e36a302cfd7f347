"""Discrete-time hazard models of progress (Singer and Willett, 1993). Each gives log odds for every event."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from models.arrays import Array, log_odds
from models.data.declarations import NO_MAJOR
from models.estimators.features import STAGES
from models.estimators.layers import pick
from models.estimators.member import Blueprint, Member
from models.estimators.progress_features import feature_count
from models.training import losses
from models.training.config import Fitting, Layers, Share
from models.training.trainer import Trainer

MOST_YEARS = 6
# The events' columns. Those by year come twice: for a student who does not enrol in the coming term, and one who does.
RETURNS, SETBACK = 0, 1
# Graduates in that year, if not before.
GRADUATES = 2 + np.arange(2 * MOST_YEARS).reshape(2, MOST_YEARS)
# Is not enrolled in that year, if still without a degree at its end.
GONE = GRADUATES + GRADUATES.size
EVENTS = 2 + GRADUATES.size + GONE.size
# The base tells absences of 0, 1 and more main terms apart.
ABSENCES = 3
# A group's rate is shrunk to the overall one as if it had so many more students.
GROUP_PRIOR_STUDENTS = 10
# Standardised features are cut off here, so that one odd record cannot get an extreme answer.
MOST_DEVIATIONS = 5


class ProgressConfig(Fitting):
    section = "progress"
    layers: Layers = Field([128, 64], description="The width of each hidden layer.")
    dropout: Share = Field(0.35, description="Of each hidden layer.")
    half_life_years: PositiveFloat = Field(6.0, description="Older terms count for less.")
    learning_rate: PositiveFloat = 0.004
    epoch_decay: NonNegativeFloat = 20.0
    batch_size: PositiveInt = 256
    max_steps: PositiveInt = 2500


@dataclass
class Summaries:
    """Students at the start of a term."""

    features: Array
    stage: Array
    absence: Array
    declared: Array
    # Whether their last term is still without its results.
    running: Array

    def take(self, students: Array) -> Summaries:
        return Summaries(**{name: column[students] for name, column in vars(self).items()})


@dataclass
class Outcomes:
    """Students x events. An event that has not had the time to happen is censored: its weight is zero."""

    students: Summaries
    happened: Array
    weights: Array

    def take(self, students: Array) -> Outcomes:
        return Outcomes(self.students.take(students), self.happened[students], self.weights[students])

    def overall_rate(self) -> Array:
        return np.asarray(((self.happened * self.weights).sum(0) + 0.5) / (self.weights.sum(0) + 1))


class UsualRates(Member[Summaries, Outcomes]):
    """The base: how often it happened to students at the same stage, who had been away as long."""

    log_odds: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.register_buffer("log_odds", torch.zeros(STAGES * ABSENCES, EVENTS))

    def forward(self, query: Summaries) -> Array:
        return np.asarray(self.log_odds.numpy()[self._group(query)])

    def fit(self, training: Outcomes, trainer: Trainer, validation: Outcomes | None) -> None:
        events, at_risk = np.zeros((2, *self.log_odds.shape))
        np.add.at(events, self._group(training.students), training.happened * training.weights)
        np.add.at(at_risk, self._group(training.students), training.weights)
        rate = (events + GROUP_PRIOR_STUDENTS * training.overall_rate()) / (at_risk + GROUP_PRIOR_STUDENTS)
        self.log_odds = torch.tensor(log_odds(rate), dtype=torch.float32)

    def _group(self, students: Summaries) -> Array:
        return np.asarray(students.stage * ABSENCES + np.minimum(students.absence, ABSENCES - 1))


class HazardModel(Member[Summaries, Outcomes]):
    """Reads standardised summaries and, where it is an input, the declared major."""

    mean: Tensor
    std: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        features, self.reads_declared = feature_count(blueprint), "declared" in blueprint.inputs
        # The first stands for none.
        self.majors = 1 + len(blueprint.vocabulary.input_majors) * self.reads_declared
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("std", torch.ones(features))

    def fit_scale(self, students: Summaries) -> None:
        features = torch.from_numpy(students.features)
        self.mean = features.mean(0)
        # A feature that never varied in training says nothing.
        self.std = torch.where(features.std(0) > 1e-4, features.std(0), 1e6)

    def standardised(self, students: Summaries) -> Tensor:
        return ((torch.from_numpy(students.features) - self.mean) / self.std).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def major_index(self, students: Summaries) -> Array:
        return np.asarray((students.declared - NO_MAJOR) * self.reads_declared)


class HazardNetwork(HazardModel):
    config_type = ProgressConfig

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.config = blueprint.settings(ProgressConfig)
        widths = [len(self.mean), *self.config.layers, EVENTS]
        self.layers = nn.ModuleList(nn.Linear(wide, narrow) for wide, narrow in pairwise(widths))
        self.major = nn.Parameter(torch.zeros(self.majors, widths[1]))

    def forward(self, query: Summaries) -> Array:
        return self._logits(query).numpy()

    def fit(self, training: Outcomes, trainer: Trainer, validation: Outcomes | None) -> None:
        self.fit_scale(training.students)
        with torch.no_grad():
            output = dict(self.layers[-1].named_parameters())
            output["bias"].copy_(torch.tensor(log_odds(training.overall_rate())))
            output["weight"].mul_(0.1)

        def loss(outcomes: Outcomes) -> Tensor:
            happened, weights = torch.from_numpy(outcomes.happened), torch.from_numpy(outcomes.weights)
            return losses.log_loss(self._logits(outcomes.students), happened, weights)

        validate = (lambda: loss(validation).item()) if validation else None
        examples = len(training.happened)
        trainer.fit("mlp", self, self.config, examples, lambda batch: loss(training.take(batch)), validate)

    def _logits(self, students: Summaries) -> Tensor:
        first, *others = self.layers
        hidden: Tensor = first(self.standardised(students)) + pick(self.major, self.major_index(students))
        for layer in others:
            hidden = layer(torch.dropout(nn.functional.gelu(hidden), self.config.dropout, self.training))
        return hidden

"""A denoising autoencoder for missing grades (Vincent et al., 2008; Li)."""

from itertools import pairwise
from typing import Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor, nn

from models.arrays import Array
from models.data.transcripts import Transcripts
from models.estimators.layers import ACTIVATIONS, Activation, pick, pick_scores, sum_rows
from models.estimators.member import Blueprint
from models.estimators.outcomes import Evidence, OutcomeMember, OutcomeQuery
from models.training.config import Fitting, Layers, Share
from models.training.trainer import Trainer


class AutoencoderConfig(Fitting):
    section = "dae"
    layers: Layers = Field([128, 128], description="The width of each hidden layer.")
    activation: Activation = "gelu"
    dropout: Share = Field(0.2, description="Of the last hidden layer.")
    corruption: float = Field(0.3, gt=0, lt=1, description="The share of a student's grades that is hidden.")
    tied: bool = Field(False, description="Whether the decoder uses the encoder's weights.")
    weight_decay: NonNegativeFloat = 0.1
    epoch_decay: NonNegativeFloat = 10.0
    max_steps: PositiveInt = 800

    @model_validator(mode="after")
    def _can_tie(self) -> Self:
        if self.tied and self.layers[0] != self.layers[-1]:
            raise ValueError("tied weights need the first and the last layer to be equally wide")
        return self


class Autoencoder(OutcomeMember):
    """Restores the grades that corruption removed, as corrections to the base model.

    Which courses are present is an input of its own, so an absent grade never looks like a zero.
    """

    config_type = AutoencoderConfig

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config = config = blueprint.settings(AutoencoderConfig)
        courses, first, last = len(blueprint.vocabulary), config.layers[0], config.layers[-1]
        self.encoder = nn.Parameter(torch.randn(courses, first) * 0.05)
        self.presence = nn.Parameter(torch.zeros(courses, first))
        self.summary = nn.Linear(4, first)
        self.stack = nn.ModuleList(nn.Linear(wide, narrow) for wide, narrow in pairwise(config.layers))
        self.decoder = None if config.tied else nn.Parameter(torch.zeros(courses, last))
        self.shared = nn.Parameter(torch.zeros(1, last))

    def forward(self, query: OutcomeQuery) -> Array:
        return self._restore(query.evidence, query.asked).numpy()

    def fit(self, training: OutcomeQuery, trainer: Trainer, validation: OutcomeQuery | None) -> None:
        rng, evidence = trainer.seeded(), training.evidence
        students = np.flatnonzero(evidence.rows.lengths)

        def loss(batch: Array) -> Tensor:
            shown, hidden = evidence.take(students[batch]).hide(self.config.corruption, rng)
            errors = self._restore(shown, hidden.rows) - torch.from_numpy(hidden.above_level)
            return errors.square().sum() / max(len(errors), 1)

        trainer.fit("dae", self, self.config, len(students), loss, self.squared_error(validation))

    def _restore(self, evidence: Evidence, asked: Transcripts) -> Tensor:
        rows, activate = evidence.rows, ACTIVATIONS[self.config.activation]
        scale = evidence.fold_in_scale
        weight = scale[rows.student]
        summary = np.empty((rows.count, 4), np.float32)
        summary[:, 0], summary[:, 1] = evidence.ability, scale
        summary[:, 2] = rows.total(np.abs(evidence.residual)) * scale**2
        summary[:, 3] = rows.total(1 - rows.passed) * scale**2
        hidden = activate(
            sum_rows(self.encoder, rows.course, rows.offsets, evidence.residual * weight)
            + sum_rows(self.presence, rows.course, rows.offsets, weight)
            + self.summary(torch.from_numpy(summary))
        )
        for layer in self.stack:
            hidden = activate(layer(hidden))
        hidden = torch.dropout(hidden, self.config.dropout, self.training)
        own = pick_scores(hidden, self.encoder if self.decoder is None else self.decoder, asked.student, asked.course)
        return own + pick(hidden @ self.shared[0] + torch.from_numpy(evidence.ability), asked.student)

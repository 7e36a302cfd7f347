"""A restricted Boltzmann machine with Gaussian visible units (Li, Toronto)."""

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from models.arrays import Array, sum_by
from models.data.transcripts import Transcripts
from models.estimators.layers import pick, pick_scores, sum_rows
from models.estimators.member import Blueprint
from models.estimators.outcomes import Evidence, OutcomeMember, OutcomeQuery
from models.training.config import Fitting, Layers
from models.training.trainer import Loss, Trainer

# A course's variance is shrunk to the overall one as if it had so many more rows.
VARIANCE_PRIOR_ROWS = 20


class RbmConfig(Fitting):
    section = "rbm"
    hidden: PositiveInt = Field(50, description="Binary hidden units.")
    gibbs_steps: Layers = Field([2, 5, 15], description="CD-k's k. It rises when validation stops gaining.")
    max_steps: PositiveInt = 600
    weight_decay: NonNegativeFloat = 0.1


class Rbm(OutcomeMember):
    """E(v, h) = sum_i (v_i - a_i)^2 / 2 - v W h - b h, over a student's observed courses alone.

    v is what the base model leaves of a grade, over its course's standard deviation. A missing grade is the visible
    mean given the hidden probabilities.
    """

    config_type = RbmConfig
    std: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config, courses = blueprint.settings(RbmConfig), len(blueprint.vocabulary)
        self.weight = nn.Parameter(torch.randn(courses, self.config.hidden) * 0.02)
        self.visible_bias = nn.Parameter(torch.zeros(courses))
        self.hidden_bias = nn.Parameter(torch.zeros(self.config.hidden))
        self.register_buffer("std", torch.ones(courses))

    def forward(self, query: OutcomeQuery) -> Array:
        evidence, asked = query.evidence, query.asked
        hidden = self._hidden_input(evidence.rows, self._visible(evidence)).sigmoid()
        mean = self._visible_mean(asked, hidden).numpy()
        return np.asarray(evidence.ability[asked.student] + mean * self.std.numpy()[asked.course])

    def fit(self, training: OutcomeQuery, trainer: Trainer, validation: OutcomeQuery | None) -> None:
        rng, evidence = trainer.seeded(), training.evidence
        students = np.flatnonzero(evidence.rows.lengths)
        course, squares, courses = evidence.rows.course, evidence.residual**2, len(self.weight)
        total = sum_by(course, squares, courses) + VARIANCE_PRIOR_ROWS * squares.mean()
        variance = total / (np.bincount(course, None, courses) + VARIANCE_PRIOR_ROWS)
        self.std = torch.tensor(np.sqrt(variance + 1e-4), dtype=torch.float32)

        def loss_with(gibbs_steps: int) -> Loss:
            return lambda batch: self.contrastive_divergence(evidence.take(students[batch]), gibbs_steps, rng)

        stages = [loss_with(gibbs_steps) for gibbs_steps in self.config.gibbs_steps]
        trainer.fit("rbm", self, self.config, len(students), stages, self.squared_error(validation))

    def contrastive_divergence(self, evidence: Evidence, gibbs_steps: int, rng: np.random.Generator) -> Tensor:
        """The free energy of the data less that of its reconstruction. Its gradient is the CD-k update."""
        rows = evidence.rows
        data = reconstruction = self._visible(evidence)
        with torch.no_grad():
            for _ in range(gibbs_steps):
                hidden = self._hidden_input(rows, reconstruction).sigmoid().nan_to_num().bernoulli()
                reconstruction = self._visible_mean(rows, hidden).numpy() + rng.standard_normal(len(data), np.float32)
        return (self._free_energy(rows, data) - self._free_energy(rows, reconstruction)) / len(data)

    def _visible(self, evidence: Evidence) -> Array:
        return np.asarray(evidence.residual / self.std.numpy()[evidence.rows.course])

    def _hidden_input(self, rows: Transcripts, visible: Array) -> Tensor:
        return sum_rows(self.weight, rows.course, rows.offsets, visible) + self.hidden_bias

    def _visible_mean(self, rows: Transcripts, hidden: Tensor) -> Tensor:
        # Centred units: how many courses a student has then does not shift the visible means.
        return pick_scores(hidden - 0.5, self.weight, rows.student, rows.course) + pick(self.visible_bias, rows.course)

    def _free_energy(self, rows: Transcripts, visible: Array) -> Tensor:
        distance = (torch.from_numpy(visible) - pick(self.visible_bias, rows.course)).square().sum() / 2
        drive = self._hidden_input(rows, visible)
        return distance - (nn.functional.softplus(drive) - drive / 2).sum()

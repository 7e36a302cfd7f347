"""A denoising autoencoder for missing grades (Vincent et al., 2008; Li)."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.transcripts import Transcripts
from models.estimators.baseline import Evidence
from models.estimators.layers import pick, pick_scores, sum_rows
from models.training.config import AutoencoderConfig
from models.training.trainer import ACTIVATIONS, Run


class Autoencoder(nn.Module):
    """Restores the grades that corruption removed, as corrections to the base model.

    Which courses are present is an input of its own, so an absent grade never looks like a zero.
    """

    def __init__(self, config: AutoencoderConfig, courses: int) -> None:
        super().__init__()
        self.config, first, last = config, config.layers[0], config.layers[-1]
        self.encoder = nn.Parameter(torch.randn(courses, first) * 0.05)
        self.presence = nn.Parameter(torch.zeros(courses, first))
        self.summary = nn.Linear(4, first)
        self.stack = nn.ModuleList(nn.Linear(wide, narrow) for wide, narrow in pairwise(config.layers))
        self.decoder = None if config.tied else nn.Parameter(torch.zeros(courses, last))
        self.shared = nn.Parameter(torch.zeros(1, last))

    def forward(self, evidence: Evidence, asked: Transcripts) -> Array:
        return self._restore(evidence, asked).numpy()

    def fit(self, evidence: Evidence, run: Run, validate: Callable[[], float] | None) -> None:
        rng, students = run.seeded(), np.flatnonzero(evidence.rows.lengths)

        def loss(batch: Array, _: float) -> Tensor:
            shown, hidden = evidence.take(students[batch]).hide(self.config.corruption, rng)
            errors = self._restore(shown, hidden.rows) - torch.from_numpy(hidden.deviation)
            return errors.square().sum() / max(len(errors), 1)

        run.fit("dae", self, self.config, len(students), loss, validate)

    def _restore(self, evidence: Evidence, asked: Transcripts) -> Tensor:
        rows, activate = evidence.rows, ACTIVATIONS[self.config.activation]
        scale = ((rows.lengths + 2.0) ** -0.5).astype(np.float32)
        weight = scale[rows.student]
        summary = np.empty((rows.count, 4), np.float32)
        summary[:, 0], summary[:, 1] = evidence.ability, scale
        summary[:, 2] = np.bincount(rows.student, np.abs(evidence.residual), rows.count) * scale**2
        summary[:, 3] = np.bincount(rows.student, 1 - rows.passed, rows.count) * scale**2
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

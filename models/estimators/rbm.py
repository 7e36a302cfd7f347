"""A restricted Boltzmann machine with Gaussian visible units (Li, Toronto)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array, sum_by
from models.data.transcripts import Transcripts
from models.estimators.baseline import Evidence
from models.estimators.layers import pick, pick_scores, sum_rows
from models.training.config import RbmConfig
from models.training.trainer import Run


class Rbm(nn.Module):
    """E(v, h) = sum_i (v_i - a_i)^2 / 2 - v W h - b h, over a student's observed courses alone.

    v is what the base model leaves of a grade, over its course's deviation. A missing grade is the visible mean
    given the hidden probabilities.
    """

    deviation: Tensor

    def __init__(self, config: RbmConfig, courses: int) -> None:
        super().__init__()
        self.config = config
        self.weight = nn.Parameter(torch.randn(courses, config.hidden) * 0.02)
        self.visible_bias = nn.Parameter(torch.zeros(courses))
        self.hidden_bias = nn.Parameter(torch.zeros(config.hidden))
        self.register_buffer("deviation", torch.ones(courses))

    def forward(self, evidence: Evidence, asked: Transcripts) -> Array:
        hidden = self._hidden_input(evidence.rows, self._visible(evidence)).sigmoid()
        mean = self._visible_mean(asked, hidden).numpy()
        return np.asarray(evidence.ability[asked.student] + mean * self.deviation.numpy()[asked.course])

    def fit(self, evidence: Evidence, run: Run, validate: Callable[[], float] | None) -> None:
        rng, students = run.seeded(), np.flatnonzero(evidence.rows.lengths)
        course, squares, courses = evidence.rows.course, evidence.residual**2, len(self.weight)
        variance = (sum_by(course, squares, courses) + 20 * squares.mean()) / (np.bincount(course, None, courses) + 20)
        self.deviation = torch.tensor(np.sqrt(variance + 1e-4), dtype=torch.float32)

        def loss(batch: Array, progress: float) -> Tensor:
            """Contrastive divergence: its gradient is the CD-k update, with k rising as training goes on."""
            own, schedule = evidence.take(students[batch]), self.config.gibbs_steps
            data = dreamt = self._visible(own)
            with torch.no_grad():
                for _ in range(schedule[min(int(progress * len(schedule)), len(schedule) - 1)]):
                    hidden = self._hidden_input(own.rows, dreamt).sigmoid().nan_to_num().bernoulli()
                    dreamt = self._visible_mean(own.rows, hidden).numpy() + rng.standard_normal(len(data), np.float32)
            return (self._free_energy(own.rows, data) - self._free_energy(own.rows, dreamt)) / len(data)

        run.fit("rbm", self, self.config, len(students), loss, validate)

    def _visible(self, evidence: Evidence) -> Array:
        return np.asarray(evidence.residual / self.deviation.numpy()[evidence.rows.course])

    def _hidden_input(self, rows: Transcripts, visible: Array) -> Tensor:
        return sum_rows(self.weight, rows.course, rows.offsets, visible) + self.hidden_bias

    def _visible_mean(self, rows: Transcripts, hidden: Tensor) -> Tensor:
        # Centred units: how many courses a student has then does not shift the visible means.
        return pick_scores(hidden - 0.5, self.weight, rows.student, rows.course) + pick(self.visible_bias, rows.course)

    def _free_energy(self, rows: Transcripts, visible: Array) -> Tensor:
        distance = (torch.from_numpy(visible) - pick(self.visible_bias, rows.course)).square().sum() / 2
        drive = self._hidden_input(rows, visible)
        return distance - (nn.functional.softplus(drive) - drive / 2).sum()

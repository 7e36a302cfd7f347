"""A factor model that ranks courses by how likely a student is to pass (Drumond et al.)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.transcripts import Transcripts
from models.estimators.baseline import Evidence, Levels
from models.estimators.layers import pick, pick_scores, sum_rows
from models.estimators.triples import ordered_pairs, sample_triples
from models.evaluation.splits import Questions
from models.training import losses
from models.training.config import RankerConfig
from models.training.trainer import Run

HIDDEN_SHARE = 0.3


class Ranker(nn.Module):
    """score = student . course + biases. The student's vector is folded in: a learned sum over their transcript.

    Training hides the rows that it scores from the fold-in, as a course not yet taken is hidden in use.
    """

    def __init__(self, config: RankerConfig, courses: int) -> None:
        super().__init__()
        self.config, self.triples = config, 0
        # A row for a course's being on the transcript, and one for how it went.
        self.presence = nn.Parameter(torch.randn(courses, config.factors) * 0.01)
        self.outcome = nn.Parameter(torch.randn(courses, config.factors) * 0.05)
        # The last two columns meet the student's ability and a constant: a discrimination and a bias.
        self.course = nn.Parameter(torch.randn(courses, config.factors + 2) * 0.02)
        # How much the base model's level and ability, and a constant, count.
        self.base = nn.Parameter(torch.tensor([1.0, 1.0, 0.0]))

    def forward(self, evidence: Evidence, asked: Transcripts, level: Tensor) -> Array:
        return self._score(evidence, asked.student, asked.course, level).numpy()

    def fit(self, evidence: Evidence, level: Tensor, run: Run, validate: Callable[[], float] | None) -> None:
        rng, students, courses = run.seeded(), np.flatnonzero(evidence.rows.lengths), len(self.course)
        objective, penalty = self.config.objective, self.config.penalty / len(evidence.rows)

        def loss(batch: Array, _: float) -> Tensor:
            shown, hidden = evidence.take(students[batch]).hide(HIDDEN_SHARE, rng)
            rows = hidden.rows
            if objective in ("squared", "hinge"):
                margin = self._score(shown, rows.student, rows.course, level) * torch.from_numpy(2 * rows.passed - 1)
                each = losses.squared(margin) if objective == "squared" else losses.smooth_hinge(margin)
            else:
                triples = sample_triples(objective, rows, shown.rows, courses, rng)
                scores = self._score(shown, triples.student, triples.course, level)
                each = losses.bpr(pick(scores, triples.preferred), pick(scores, triples.other))
                self.triples += len(each)
            size = self.presence.square().sum() + self.outcome.square().sum() + self.course.square().sum()
            return each.sum() / max(len(each), 1) + penalty * size

        run.fit("bpr", self, self.config, len(students), loss, validate)

    def validator(self, levels: Levels, questions: Questions) -> Callable[[], float]:
        """Log loss of the order of held-out passes and fails, within each student; smoother than their AUC."""
        evidence, asked = levels.evidence(questions.history), questions.asked
        student, passed = questions.source[asked.student], asked.passed == 1
        better, worse = ordered_pairs(student, passed, np.random.default_rng(0))

        def score() -> float:
            scores = self._score(evidence, asked.student, asked.course, levels.forecast)
            if self.config.objective in ("squared", "hinge") or not len(better):
                return losses.smooth_hinge(scores * torch.from_numpy(2 * asked.passed - 1)).mean().item()
            return losses.bpr(scores[better], scores[worse]).mean().item()

        return score

    def _score(self, evidence: Evidence, student: Array, course: Array, level: Tensor) -> Tensor:
        rows = evidence.rows
        weight = ((rows.lengths + 2.0) ** -0.5).astype(np.float32)[rows.student]
        factors = sum_rows(self.presence, rows.course, rows.offsets, weight) + sum_rows(
            self.outcome, rows.course, rows.offsets, evidence.residual * weight
        )
        fixed = np.ones((rows.count, 2), np.float32)
        fixed[:, 0] = evidence.ability
        vector = torch.cat([factors, torch.from_numpy(fixed)], 1)
        by_level, by_ability, constant = self.base.unbind()
        own = pick_scores(vector, self.course, student, course)
        return own + pick(level * by_level + constant, course) + pick(vector[:, -2] * by_ability, student)

"""A factor model that ranks courses by how likely a student is to pass (Drumond et al.)."""

from collections.abc import Callable

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from models.arrays import Array
from models.data.records import YEAR
from models.data.transcripts import Transcripts
from models.estimators.layers import pick, pick_scores, sum_rows
from models.estimators.member import Blueprint
from models.estimators.outcomes import Evidence, OutcomeMember, OutcomeQuery
from models.estimators.triples import Objective, ordered_pairs, sample_triples
from models.training import losses
from models.training.config import Fitting
from models.training.trainer import Trainer

# The share of a student's rows that a training step scores from the others.
HIDDEN_SHARE = 0.3


class RankerConfig(Fitting):
    section = "ranker"
    objective: Objective = Field("bpr+-", description="A pointwise loss, or which pairs BPR orders.")
    factors: PositiveInt = Field(32, description="The length of a student's and a course's vector.")
    penalty: NonNegativeFloat = Field(3.0, description="The weight of the L2 penalty.")
    learning_rate: PositiveFloat = 0.01
    max_steps: PositiveInt = 1000


class Ranker(OutcomeMember):
    """score = student . course + biases. The student's vector is folded in: a learned sum over their transcript.

    Training hides the rows that it scores from the fold-in, as a course not yet taken is hidden in use.
    """

    config_type = RankerConfig

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config = config = blueprint.settings(RankerConfig)
        courses = len(blueprint.vocabulary)
        # A row for a course's being on the transcript, and one for how it went.
        self.presence = nn.Parameter(torch.randn(courses, config.factors) * 0.01)
        self.outcome = nn.Parameter(torch.randn(courses, config.factors) * 0.05)
        # The last two columns meet the student's ability and a constant: a discrimination and a bias.
        self.course = nn.Parameter(torch.randn(courses, config.factors + 2) * 0.02)
        # How much the base model's level and ability, and a constant, count.
        self.base = nn.Parameter(torch.tensor([1.0, 1.0, 0.0]))

    def forward(self, query: OutcomeQuery) -> Array:
        return self._score(query.evidence, query.asked.student, query.asked.course, query.baseline.coming_level).numpy()

    def fit(self, training: OutcomeQuery, trainer: Trainer, validation: OutcomeQuery | None) -> None:
        rng, evidence, level = trainer.seeded(), training.evidence, training.baseline.coming_level
        students, courses = np.flatnonzero(evidence.rows.lengths), len(self.course)
        objective, penalty = self.config.objective, self.config.penalty / len(evidence.rows)

        def loss(batch: Array) -> Tensor:
            shown, hidden = evidence.take(students[batch]).hide(HIDDEN_SHARE, rng)
            rows = hidden.rows
            if objective in ("squared", "hinge"):
                margin = self._score(shown, rows.student, rows.course, level) * torch.from_numpy(2 * rows.passed - 1)
                each = losses.squared(margin) if objective == "squared" else losses.smooth_hinge(margin)
            else:
                triples = sample_triples(objective, rows, shown.rows, courses, rng)
                scores = self._score(shown, triples.student, triples.course, level)
                each = losses.bpr(pick(scores, triples.preferred), pick(scores, triples.other))
            size = self.presence.square().sum() + self.outcome.square().sum() + self.course.square().sum()
            return each.sum() / max(len(each), 1) + penalty * size

        validate = self._ranking_loss(validation) if validation else None
        trainer.fit("bpr", self, self.config, len(students), loss, validate)
        if objective not in ("squared", "hinge"):
            self._centre(evidence.rows, level)

    @torch.no_grad()
    def _centre(self, rows: Transcripts, level: Tensor) -> None:
        """Pairs fix only the order of a student's scores. Left free, their height would differ from fit to fit.

        So the latest year's courses get a mean score that follows the student's ability alone.
        """
        recent = rows.course[rows.term > rows.term.max() - YEAR]
        shares = torch.tensor(np.bincount(recent, minlength=len(level)) / len(recent), dtype=torch.float32)
        self.course.sub_(shares @ self.course)
        self.base[2] = -self.base[0] * (shares @ level)

    def _ranking_loss(self, query: OutcomeQuery) -> Callable[[], float]:
        """Log loss of the order of held-out passes and fails, within each question; smoother than their AUC."""
        asked = query.asked
        better, worse = ordered_pairs(asked.student, asked.passed == 1, np.random.default_rng(0))

        def score() -> float:
            scores = torch.from_numpy(self(query))
            if self.config.objective in ("squared", "hinge") or not len(better):
                return losses.smooth_hinge(scores * torch.from_numpy(2 * asked.passed - 1)).mean().item()
            return losses.bpr(scores[better], scores[worse]).mean().item()

        return score

    def _score(self, evidence: Evidence, student: Array, course: Array, level: Tensor) -> Tensor:
        rows = evidence.rows
        weight = evidence.fold_in_scale[rows.student]
        factors = sum_rows(self.presence, rows.course, rows.offsets, weight)
        factors = factors + sum_rows(self.outcome, rows.course, rows.offsets, evidence.residual * weight)
        fixed = np.ones((rows.count, 2), np.float32)
        fixed[:, 0] = evidence.ability
        vector = torch.cat([factors, torch.from_numpy(fixed)], 1)
        by_level, by_ability, constant = self.base.unbind()
        own = pick_scores(vector, self.course, student, course)
        return own + pick(level * by_level + constant, course) + pick(vector[:, -2] * by_ability, student)

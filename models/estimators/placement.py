"""What pass/fail courses say about a student's next grades, which no member sees: remedial ones say much."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.records import SMALLEST_GROUP
from models.data.transcripts import FAILED, WITHDRAWN, Transcripts
from models.estimators.outcomes import Evidence, OutcomeQuery
from models.estimators.recent_form import fit_signs

# A course's takers are shrunk to the average student as if there were so many more.
PRIOR_TAKERS = 30


class Placement(nn.Module):
    """correction = weights . (takers' ability, -ungraded fails) / (grades on record + 2) + offset."""

    # For each course that has no grades: the mean ability of those who took it. Zero for the others.
    takers_ability: Tensor
    weights: Tensor
    offset: Tensor

    def __init__(self, courses: int) -> None:
        super().__init__()
        self.register_buffer("takers_ability", torch.zeros(courses))
        self.register_buffer("weights", torch.zeros(2))
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, history: Transcripts, query: OutcomeQuery) -> Array:
        weights = self.weights.numpy()
        if not weights.any():
            return np.zeros(len(query.asked), np.float32)
        return np.asarray(weights @ self._signs(history, query) + self.offset.item())

    def fit(self, rows: Transcripts, history: Transcripts, query: OutcomeQuery, errors: Array) -> None:
        """`rows` are all there are, and `errors` are those of the asked ones."""
        evidence, courses = Evidence.of(rows, query.baseline), len(self.takers_ability)
        ungraded = rows.where(np.bincount(evidence.rows.course, minlength=courses)[rows.course] == 0)
        total = np.bincount(ungraded.course, evidence.ability[ungraded.student], courses)
        mean = total / (np.bincount(ungraded.course, minlength=courses) + PRIOR_TAKERS)
        self.takers_ability = torch.tensor(mean * (ungraded.students_by_course(courses) >= SMALLEST_GROUP)).float()
        self.weights, self.offset = fit_signs(self._signs(history, query), errors)

    def _signs(self, history: Transcripts, query: OutcomeQuery) -> Array:
        placed = history.total(self.takers_ability.numpy()[history.course] * (history.status != WITHDRAWN))
        fails = history.total((history.status == FAILED) & np.isnan(history.grade))
        signs = np.array([placed, -fails]) / (query.evidence.rows.lengths + 2)
        return np.asarray(signs[:, query.asked.student], np.float32)

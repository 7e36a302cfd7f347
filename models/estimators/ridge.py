"""Ridge regression from a record to its next term. On few enrolments it is steadier than a network."""

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.data.dataset import Dataset
from models.data.transcripts import Transcripts
from models.estimators.course_examples import CourseExamples
from models.estimators.features import ChoiceQuery
from models.estimators.layers import sum_rows
from models.estimators.member import Blueprint, Member
from models.training.trainer import Trainer

# Past these, the network has enough to learn from, and a weight for each pair of courses costs too much.
MOST_ENROLMENTS, MOST_COURSES = 10_000, 600
PENALTY = 20.0
# Each course has an input for the latest term, from which a sequence goes on, and a weaker one for earlier terms.
EARLIER_VALUE = 0.5
# The estimates are no probabilities. This line takes 0 and 1 to the log odds of about 2% and 98%.
LOG_ODDS_SLOPE, LOG_ODDS_AT_ZERO = 8.0, -4.0


class Ridge(Member[ChoiceQuery, CourseExamples]):
    """W = (X'X + penalty I)^-1 X'Y, where X marks a record's courses and Y those of its next term.

    Results are no input: a rare course's weights follow its few students' records closely enough to show them.
    """

    # Inputs x courses, with a last row for the intercept.
    weights: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.courses = len(blueprint.vocabulary)
        self.register_buffer("weights", torch.zeros(2 * self.courses + 1, self.courses))

    @staticmethod
    def suits(data: Dataset) -> bool:
        return bool(data.rows.terms_enrolled.sum() <= MOST_ENROLMENTS and len(data.vocabulary) <= MOST_COURSES)

    def forward(self, query: ChoiceQuery) -> Array:
        index, values = self._inputs(query.history)
        estimates = sum_rows(self.weights, index, query.history.offsets, values) + self.weights[-1]
        return np.asarray(estimates.numpy() * LOG_ODDS_SLOPE + LOG_ODDS_AT_ZERO)

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        gram, moments = PENALTY * torch.eye(len(self.weights)), torch.zeros_like(self.weights)
        for questions, weight in training.counted_chunks(trainer.seeded()):
            history = questions.query.history
            index, values = self._inputs(history)
            design = np.zeros((history.count, len(self.weights)), np.float32)
            np.add.at(design, (history.student, index), values)
            design[:, -1] = 1
            # A first term has no record to go on from.
            weighted = torch.tensor(design.T * weight * (history.lengths > 0), dtype=torch.float32)
            gram += weighted @ torch.from_numpy(design)
            moments += weighted @ torch.from_numpy(questions.asked.marks(self.courses)).float()
        self.weights = torch.linalg.solve(gram, moments).contiguous()

    def _inputs(self, history: Transcripts) -> tuple[Array, Array]:
        """Each row's input and its value."""
        is_latest = history.in_last_term
        return is_latest * self.courses + history.course, np.where(is_latest, 1, EARLIER_VALUE).astype(np.float32)

"""How much more often than others the students of each major take each course."""

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, log_odds, sigmoid
from models.data.declarations import NO_MAJOR
from models.estimators.course_examples import CourseExamples
from models.estimators.course_models import Popularity, counts_by
from models.estimators.features import ChoiceQuery
from models.estimators.member import Blueprint, Member
from models.training.trainer import Trainer

# A major's rates are shrunk to everyone's as if it had so many more examples.
PRIOR_EXAMPLES = 5
# A product of a rate and a lift is no probability, so it is cut off here.
HIGHEST_CHANCE = 0.97


class Programmes(Member[ChoiceQuery, CourseExamples]):
    """chance = popularity at the student's stage x the mean lift of the majors that they may end in.

    A network's narrow last layer blurs small majors together, which this table does not.
    """

    # Majors x courses, with a last row for students with no final major.
    lift: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.popularity = Popularity(blueprint)
        self.register_buffer("lift", torch.ones(len(blueprint.vocabulary.input_majors) + 1, len(blueprint.vocabulary)))

    def forward(self, query: ChoiceQuery, majors: Array | None = None) -> Array:
        """Log odds. `majors` holds each student's chances of ending in each; a supposed major overrules them."""
        lift, supposed = self.lift.numpy(), query.supposed[:, 0]
        mean_lift = 1 if majors is None else majors @ lift[:-1]
        own = np.where(supposed[:, None] == NO_MAJOR, mean_lift, lift[supposed])
        return log_odds(np.minimum(sigmoid(self.popularity(query)) * own, HIGHEST_CHANCE))

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        self.popularity.fit(training, trainer, None)
        took, expected = np.zeros((2, *self.lift.shape), np.float32)
        for questions, weight in training.counted_chunks(trainer.seeded()):
            taken, counted = training.targets(questions)
            major = training.final_majors[questions.source, 0] % len(took)
            took += counts_by(major, len(took), weight, taken)
            expected += counts_by(major, len(took), weight, sigmoid(self.popularity(questions.query)) * counted)
        prior = PRIOR_EXAMPLES * expected.sum(0) / training.weights.sum() + 1e-6
        self.lift = torch.tensor((took + prior) / (expected + prior), dtype=torch.float32)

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
# Majors take the same course at different times, so each year of study has its own rates, up to this one.
STUDY_YEARS = 4
# A year's rates are shrunk to the major's overall ones in the same way.
YEAR_PRIOR_EXAMPLES = 15
# A product of a rate and a lift is no probability, so it is cut off here.
HIGHEST_CHANCE = 0.97
# Low chances rest on few takers. At this one, the table and the network count the same.
EVEN_TRUST_CHANCE = 0.03


class Programmes(Member[ChoiceQuery, CourseExamples]):
    """chance = popularity at the student's stage x the mean lift of the majors that they may end in.

    A network's narrow last layer blurs small majors together, which this table does not.
    """

    # Years of study x majors x courses. The last major stands for students with no final one.
    lift: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        vocabulary, self.terms_per_year = blueprint.vocabulary, len(blueprint.calendar.main_seasons)
        self.popularity = Popularity(blueprint)
        self.register_buffer("lift", torch.ones(STUDY_YEARS, len(vocabulary.input_majors) + 1, len(vocabulary)))

    def forward(self, query: ChoiceQuery, majors: Array | None = None) -> Array:
        """Log odds. `majors` holds each student's chances of ending in each; a supposed major overrules them."""
        lift, supposed, year = self.lift.numpy(), query.supposed[:, 0], self._study_year(query)
        own = lift[year, supposed]
        if majors is not None:
            for one in np.unique(year[supposed == NO_MAJOR]):
                guessed = (year == one) & (supposed == NO_MAJOR)
                own[guessed] = majors[guessed] @ lift[one, :-1]
        return log_odds(np.minimum(sigmoid(self.popularity(query)) * own, HIGHEST_CHANCE))

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        self.popularity.fit(training, trainer, None)
        years, majors, courses = self.lift.shape
        took, expected = np.zeros((2, years * majors, courses), np.float32)
        examples = np.zeros(years)
        for questions, weight in training.counted_chunks(trainer.seeded()):
            (taken, counted), year = training.targets(questions), self._study_year(questions.query)
            group = year * majors + training.final_majors[questions.source, 0] % majors
            took += counts_by(group, len(took), weight, taken)
            expected += counts_by(group, len(took), weight, sigmoid(self.popularity(questions.query)) * counted)
            examples += np.bincount(year, weight, years)
        took, expected = took.reshape(self.lift.shape), expected.reshape(self.lift.shape)
        overall = _shrunk_lift(took.sum(0), expected.sum(0), 1.0, PRIOR_EXAMPLES / examples.sum())
        by_year = _shrunk_lift(took, expected, overall, YEAR_PRIOR_EXAMPLES / np.maximum(examples, 1)[:, None, None])
        self.lift = torch.tensor(by_year, dtype=torch.float32)

    def _study_year(self, query: ChoiceQuery) -> Array:
        return np.asarray(np.minimum(query.history.terms_enrolled // self.terms_per_year, STUDY_YEARS - 1))


def with_network(table: Array, network: Array) -> Array:
    """Log odds, from both. The network says how many courses a student has ahead, and rates the unlikely ones."""
    table, network = sigmoid(table), sigmoid(network)
    trust = table / (table + EVEN_TRUST_CHANCE)
    scaled = table * (network.sum(1, keepdims=True) / table.sum(1, keepdims=True))
    return log_odds(network + trust * (np.minimum(scaled, HIGHEST_CHANCE) - network))


def _shrunk_lift(took: Array, expected: Array, prior: Array | float, prior_share: Array | float) -> Array:
    """took / expected, by major and course. The `prior` lift counts as `prior_share` of all majors' examples."""
    strength = prior_share * expected.sum(-2, keepdims=True) + 1e-6
    return np.asarray((took + strength * prior) / (expected + strength))

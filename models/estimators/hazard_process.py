"""A Gaussian process classifier for each event of progress. On few students it is steadier than the network."""

import math

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, log_odds
from models.estimators.hazards import EVENTS, GONE, GRADUATES, MOST_YEARS, SETBACK, HazardModel, Outcomes, Summaries
from models.estimators.member import Blueprint
from models.training.trainer import Trainer, minimise

# Prior variances of the log odds: for each standardised summary, for all that is not linear, and for a major.
LINEAR_VARIANCE, SMOOTH_VARIANCE, MAJOR_VARIANCE = 0.02, 2.0, 0.02
CONSTANT_VARIANCE = 9.0
# Prior correlations of an event's weights: from one year to the next, and between returning now and not.
YEAR_CORRELATION, RETURN_CORRELATION = 0.8, 0.5
WAVES = 256


class HazardProcess(HazardModel):
    """log odds = overall rate + weights . [1, x, declared major, cos(x frequencies + phases)], at the posterior mode.

    The waves stand in for a squared exponential kernel (Rahimi and Recht, 2007), so no student's record is stored.
    A running term has weights of its own: it has no results yet, and those about to graduate are still there.
    """

    frequencies: Tensor
    phases: Tensor
    # These two are for a last term that is over, and then for one that is running.
    overall: Tensor
    weights: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        features = len(self.mean)
        self.register_buffer("frequencies", torch.randn(features, WAVES) / math.sqrt(features))
        self.register_buffer("phases", torch.rand(WAVES) * math.tau)
        self.register_buffer("overall", torch.zeros(2, EVENTS))
        self.register_buffer("weights", torch.zeros(2, 1 + features + self.majors + WAVES, EVENTS))

    def forward(self, query: Summaries) -> Array:
        over, running = self._basis(query) @ self.weights + self.overall[:, None]
        # Setbacks are learned from running terms alone, and asked about until a term's last grade is in.
        over[:, SETBACK] = running[:, SETBACK]
        return torch.where(torch.from_numpy(query.running)[:, None], running, over).numpy()

    def fit(self, training: Outcomes, trainer: Trainer, validation: Outcomes | None) -> None:
        self.fit_scale(training.students)
        for running in (0, 1):
            own = training.take(np.flatnonzero(training.students.running == running))
            self.overall[running] = torch.tensor(log_odds(own.overall_rate()))
            self.weights[running] = self._posterior_mode(own, self.overall[running])

    def _posterior_mode(self, outcomes: Outcomes, overall: Tensor) -> Tensor:
        basis, happened = self._basis(outcomes.students), torch.from_numpy(outcomes.happened)
        nll = torch.nn.BCEWithLogitsLoss(torch.from_numpy(outcomes.weights), reduction="sum")
        whitened = torch.zeros(basis.shape[1], EVENTS, requires_grad=True)
        mixing = torch.linalg.cholesky(_event_correlation(), upper=True)

        def weights() -> Tensor:
            """Each event's constant is its own."""
            return torch.cat([whitened[:1], whitened[1:] @ mixing])

        minimise(lambda: nll(basis @ weights() + overall, happened) + whitened.square().sum() / 2, [whitened])
        return weights().detach()

    def _basis(self, students: Summaries) -> Tensor:
        """Scaled so that every weight has a standard normal prior."""
        inputs = self.standardised(students)
        parts = [
            (CONSTANT_VARIANCE, torch.ones(len(inputs), 1)),
            (LINEAR_VARIANCE, inputs),
            (MAJOR_VARIANCE, torch.from_numpy(self.major_index(students)[:, None] == np.arange(self.majors))),
            (2 * SMOOTH_VARIANCE / WAVES, torch.addmm(self.phases, inputs, self.frequencies).cos_()),
        ]
        return torch.cat([part * math.sqrt(variance) for variance, part in parts], 1)


def _event_correlation() -> Tensor:
    """Events x events. With few graduates, one year's hazard has to borrow from its neighbours."""
    years = np.arange(MOST_YEARS)
    by_year = YEAR_CORRELATION ** np.abs(years[:, None] - years)
    by_return = np.array([[1, RETURN_CORRELATION], [RETURN_CORRELATION, 1]])
    correlation = np.eye(EVENTS, dtype=np.float32)
    for events in (GRADUATES.ravel(), GONE.ravel()):
        correlation[np.ix_(events, events)] = np.kron(by_return, by_year)
    return torch.from_numpy(correlation)

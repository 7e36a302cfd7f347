"""What a student's last term, and a break after it, say about their next grades beyond what the members see."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.transcripts import IN_PROGRESS, WITHDRAWN, Transcripts
from models.estimators.outcomes import OutcomeQuery

SIGNS = ("last_term_residual", "last_term_withdrawals", "terms_missed")
# Each standardised sign's weight is shrunk to zero as if so many more rows had no error.
SIGN_PRIOR_ROWS = 1000
# A term's mean is shrunk to zero as if it had so many more courses.
TERM_PRIOR_ROWS = 2
# A longer break says no more.
MOST_TERMS_MISSED = 3


class RecentForm(nn.Module):
    """correction = weights . signs + offset, which is zero on average."""

    weights: Tensor
    offset: Tensor

    def __init__(self, calendar: Calendar) -> None:
        super().__init__()
        self.calendar = calendar
        self.register_buffer("weights", torch.zeros(len(SIGNS)))
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, history: Transcripts, query: OutcomeQuery) -> Array:
        """For each asked row. `history` holds only the terms before it."""
        return np.asarray(self.weights.numpy() @ self._signs(history, query) + self.offset.item())

    def fit(self, history: Transcripts, query: OutcomeQuery, errors: Array) -> None:
        self.weights, self.offset = fit_signs(self._signs(history, query), errors)

    def _signs(self, history: Transcripts, query: OutcomeQuery) -> Array:
        """SIGNS x asked rows. Each is lower for the worse case."""
        evidence, asked, calendar = query.evidence, query.asked, self.calendar
        # Nobody has missed a term that is yet to come.
        until = np.minimum(asked.first_term, calendar.last + 1)
        missed = calendar.main_terms_before(until) - calendar.main_terms_before(history.last_term + 1)
        signs = [
            _last_term_mean(evidence.rows, evidence.residual),
            -_recent_withdrawals(history, evidence.rows.last_term),
            -missed.clip(0, MOST_TERMS_MISSED) * (history.last_term > 0),
        ]
        return np.array(signs, np.float32)[:, asked.student]


def fit_signs(signs: Array, errors: Array) -> tuple[Tensor, Tensor]:
    """Ridge regression: a weight for each row of `signs`, and the offset that makes the correction zero on average."""
    mean, std = signs.mean(1), signs.std(1) + 1e-3
    standardised = (signs.T - mean) / std
    gram = standardised.T @ standardised + SIGN_PRIOR_ROWS * np.eye(len(signs))
    # Noise must not make a worse sign, such as a withdrawal or a break, raise a forecast.
    weights = np.linalg.solve(gram, standardised.T @ errors).clip(0) / std
    return torch.tensor(weights).float(), torch.tensor(-weights @ mean).float()


def _recent_withdrawals(history: Transcripts, last_graded: Array) -> Array:
    """The highest share of a term's courses, from the last graded term on. So a new withdrawal hides no earlier one."""
    recent = history.where((history.term >= last_graded[history.student]) & (history.status <= IN_PROGRESS))
    term = recent.opens_term.cumsum() - 1
    shares = np.bincount(term, recent.status == WITHDRAWN) / (np.bincount(term) + TERM_PRIOR_ROWS)
    highest = np.zeros(history.count)
    np.maximum.at(highest, recent.student[recent.opens_term], shares)
    return highest


def _last_term_mean(rows: Transcripts, values: Array) -> Array:
    is_last = rows.in_last_term
    return np.asarray(rows.total(values * is_last) / (rows.total(is_last) + TERM_PRIOR_ROWS))

"""The chance that a course runs in a coming term, from when it has run."""

import numpy as np
import torch

from models.arrays import Array
from models.calendar import Calendar
from models.fitting import minimise
from models.records import NO_TERM, YEAR
from models.transcripts import Transcripts

# Where there are too few terms to learn from: a course that ran lately, or in this season, probably runs again.
_START = (-2.0, 1.0, 1.5, 0.5, 1.5, 0.3, -0.5, 1.5)


def enrolments(rows: Transcripts, courses: int) -> tuple[Array, Array]:
    """The terms, and terms x courses."""
    timed = rows.term != NO_TERM
    terms, index = np.unique(rows.term[timed], return_inverse=True)
    counts = np.bincount(index * courses + rows.course[timed], minlength=len(terms) * courses)
    return terms, counts.reshape(len(terms), courses)


def offering_chances(terms: Array, counts: Array, calendar: Calendar) -> Array:
    """Seasons x courses, by logistic regression on past terms. Row 0, for an unknown season, is the best case."""
    weights = torch.tensor(_START, requires_grad=True)
    examples = []
    for index in range(max(1, len(terms) - 12), len(terms)):
        old = counts[:index].any(0)
        examples.append((_signs(terms[:index], counts[:index, old], terms[index]), counts[index, old] > 0))
    if examples:
        signs, ran = (torch.tensor(np.concatenate(side), dtype=torch.float32) for side in zip(*examples, strict=True))
        loss, start = torch.nn.BCEWithLogitsLoss(reduction="sum"), torch.tensor(_START)
        minimise(lambda: (loss(signs @ weights, ran) + (weights - start).square().sum()) / len(ran), [weights])
    last = min(int(terms[-1]), calendar.last)
    coming = [last + 1 + (season - last - 1) % YEAR for season in calendar.seasons]
    signs = torch.tensor(np.stack([_signs(terms[terms < term], counts[terms < term], term) for term in coming]))
    chances = (signs.float() @ weights.detach()).sigmoid().numpy()
    return np.vstack([chances.max(0), chances])


def _signs(terms: Array, counts: Array, term: int) -> Array:
    """Courses x what the terms before `term` say about it."""
    ran, age = counts > 0, (term - terms) / YEAR
    begun, same_season = np.cumsum(ran, 0) > 0, (term - terms) % YEAR == 0
    chances = (begun & same_season[:, None]).sum(0)
    idle = np.where(ran, age[:, None], 5).min(0, initial=5)
    return np.column_stack(
        [
            np.ones(ran.shape[1]),
            ran[-1:].any(0),
            ran[age == 1].any(0),
            ran[age == 2].any(0),
            ran[same_season].sum(0) / np.maximum(chances, 1),
            np.log1p(counts[age <= 1].sum(0)),
            np.floor(idle),
            (chances == 0) & (idle <= 1),
        ]
    )

"""The chance that a course runs in a coming term, from when it has run."""

import numpy as np
import torch

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.records import NO_TERM, YEAR
from models.data.transcripts import Transcripts
from models.training.trainer import minimise

# Where there are too few terms to learn from: a course that ran lately, or in this season, probably runs again.
_START = (-2.0, 1.0, 1.5, 0.5, 1.5, 0.3, -0.5, 1.5, 0.0, 0.0, 0.0)
# Courses of one term stop and start together, so the examples say less than their number suggests.
_PULL = 10.0


def enrolments(rows: Transcripts, courses: int) -> tuple[Array, Array]:
    """The terms, and terms x courses."""
    timed = rows.term != NO_TERM
    terms = np.unique(rows.term[timed])
    cells = terms.searchsorted(rows.term[timed]) * courses + rows.course[timed]
    counts = np.bincount(cells, minlength=len(terms) * courses)
    return terms, counts.reshape(len(terms), courses)


def offering_chances(terms: Array, counts: Array, calendar: Calendar) -> Array:
    """Seasons x courses, by logistic regression on past terms. Row 0, for an unknown season, is the best case."""
    start = torch.tensor(_START)
    weights, examples = start.clone().requires_grad_(), []
    for index in range(max(1, len(terms) - 12), len(terms)):
        old = counts[:index].any(0)
        past = counts[:index, old]
        examples.append(
            (_signs(terms[:index], past, terms[index]), counts[index, old] > 0, past.sum(0) / (past > 0).sum(0))
        )
    if examples:
        signs, ran, size = (torch.tensor(np.concatenate(side)).float() for side in zip(*examples, strict=True))
        # A course counts by its usual size, since that is how many students' forecasts it bears on.
        loss = torch.nn.BCEWithLogitsLoss(size / size.mean(), reduction="sum")
        minimise(lambda: (loss(signs @ weights, ran) + _PULL * (weights - start).square().sum()) / len(ran), [weights])
    last = min(int(terms[-1]), calendar.last)
    coming = [last + 1 + (season - last - 1) % YEAR for season in calendar.seasons]
    signs = torch.tensor(np.stack([_signs(terms[terms < term], counts[terms < term], term) for term in coming]))
    chances = (signs.float() @ weights.detach()).sigmoid().numpy()
    return np.vstack([chances.max(0), chances])


def _signs(terms: Array, counts: Array, term: int) -> Array:
    """Courses x what the terms before `term` say about it."""
    ran, age = counts > 0, (term - terms) / YEAR
    begun, idle = np.cumsum(ran, 0) > 0, np.where(ran, age[:, None], 5).min(0, initial=5)

    def habit(other: int) -> tuple[Array, Array]:
        """How many earlier terms of `other`'s season each course could have run in, and the share that it did."""
        same_season = ((other - terms) % YEAR == 0) & (terms < other)
        chances = begun[same_season].sum(0)
        return chances, ran[same_season].sum(0) / np.maximum(chances, 1)

    (chances, share), latest = habit(term), counts[-1:].sum(0)
    signs = {
        "constant": np.ones(ran.shape[1]),
        "ran last term": latest > 0,
        "ran a year before": ran[age == 1].any(0),
        "ran two years before": ran[age == 2].any(0),
        "share of this season": share,
        "size over the last year": np.log1p(counts[age <= 1].sum(0)),
        "years idle": np.floor(idle),
        "new to this season": (chances == 0) & (idle <= 1),
        "size last term": np.log1p(latest),
        "missed its usual term": habit(int(terms.max(initial=0)))[1] * (latest == 0),
        "terms run": np.log1p(ran.sum(0)),
    }
    return np.column_stack(list(signs.values()))

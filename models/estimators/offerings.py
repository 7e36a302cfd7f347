"""The chance that a course runs in a coming term, from when it has run."""

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.records import NO_TERM, YEAR
from models.data.transcripts import Transcripts
from models.training.trainer import minimise

# Log odds to start from: a course that ran lately, or in this season, probably runs again.
PRIOR_WEIGHTS = {
    "constant": -2.0,
    "ran last term": 1.0,
    "ran a year before": 1.5,
    "ran two years before": 0.5,
    "share of this season": 1.5,
    "size over the last year": 0.3,
    "years idle": -0.5,
    "new to this season": 1.5,
    "size last term": 0.0,
    "missed its usual term": 0.0,
    "terms run": 0.0,
}
# Courses of one term stop and start together, so the examples say less than their number suggests.
PRIOR_PRECISION = 10.0
# Timetables older than so many terms teach little about today's.
TRAINING_TERMS = 12
# A course idle for longer than this is no less likely to return.
MOST_IDLE_YEARS = 5


def enrolments(rows: Transcripts, courses: int) -> tuple[Array, Array]:
    """The terms, and terms x courses."""
    timed = rows.term != NO_TERM
    terms = np.unique(rows.term[timed])
    cells = terms.searchsorted(rows.term[timed]) * courses + rows.course[timed]
    counts = np.bincount(cells[rows.attended[timed]], minlength=len(terms) * courses)
    return terms, counts.reshape(len(terms), courses)


def offering_chances(terms: Array, counts: Array, calendar: Calendar) -> Array:
    """Seasons x courses, by logistic regression on past terms. Row 0, for an unknown season, is the best case."""
    weights = _fit(terms, counts)
    last = min(int(terms[-1]), calendar.last)
    coming = [last + 1 + (season - last - 1) % YEAR for season in calendar.seasons]
    features = torch.tensor(np.stack([_features(*_timetables(terms, counts, term, calendar), term) for term in coming]))
    chances = (features.float() @ weights).sigmoid().numpy()
    return np.vstack([chances.max(0), chances])


def _timetables(terms: Array, counts: Array, term: int, calendar: Calendar) -> tuple[Array, Array]:
    """Those before `term`. A main term that lies between the records and `term` is taken to repeat last year's."""
    terms, counts = terms[terms < term], counts[terms < term]
    last = terms.max(initial=NO_TERM)
    repeated = np.isin(terms % YEAR, calendar.main_seasons) & (terms + YEAR > last) & (terms + YEAR < term)
    return np.append(terms, terms[repeated] + YEAR), np.vstack([counts, counts[repeated]])


def _fit(terms: Array, counts: Array) -> Tensor:
    prior = torch.tensor(list(PRIOR_WEIGHTS.values()))
    examples = []
    for index in range(max(1, len(terms) - TRAINING_TERMS), len(terms)):
        known = counts[:index].any(0)
        past = counts[:index, known]
        usual_size = past.sum(0) / (past > 0).sum(0)
        examples.append((_features(terms[:index], past, terms[index]), counts[index, known] > 0, usual_size))
    if not examples:
        return prior
    features, ran, size = (torch.tensor(np.concatenate(side)).float() for side in zip(*examples, strict=True))
    # A course counts by its usual size, since that is how many students' forecasts it bears on.
    nll = torch.nn.BCEWithLogitsLoss(size / size.mean(), reduction="sum")
    weights = prior.clone().requires_grad_()

    def loss() -> Tensor:
        penalty = PRIOR_PRECISION * (weights - prior).square().sum()
        total: Tensor = nll(features @ weights, ran) + penalty
        return total / len(ran)

    minimise(loss, [weights])
    return weights.detach()


def _features(terms: Array, counts: Array, term: int) -> Array:
    """Courses x what the terms before `term` say about it."""
    ran, age = counts > 0, (term - terms) / YEAR
    begun = np.cumsum(ran, 0) > 0
    idle = np.where(ran, age[:, None], MOST_IDLE_YEARS).min(0, initial=MOST_IDLE_YEARS)

    def habit(other: int) -> tuple[Array, Array]:
        """How many earlier terms of `other`'s season each course could have run in, and the share that it did."""
        same_season = ((other - terms) % YEAR == 0) & (terms < other)
        chances = begun[same_season].sum(0)
        return chances, ran[same_season].sum(0) / np.maximum(chances, 1)

    (chances, share), latest = habit(term), counts[-1:].sum(0)
    features = {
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
    return np.column_stack([features[name] for name in PRIOR_WEIGHTS])

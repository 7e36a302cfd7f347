"""A record as a few dozen summaries, for forecasting whether a student goes on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.records import YEAR, Record
from models.data.transcripts import FAILED, FIRST, IN_PROGRESS, WITHDRAWN, Transcripts, by_column, encode
from models.estimators.features import USUAL_GRADE
from models.estimators.member import Blueprint

# A course's setback rate is shrunk to the overall one as if it had so many more rows.
SETBACK_PRIOR_ROWS = 20
# Absences longer than so many main terms say no more.
LONGEST_ABSENCE = 8
CLASS_YEARS = 4


@dataclass
class ProgressQuery:
    # The rows before the term asked about.
    history: Transcripts
    terms: Array
    # It can be later than the history's, whose rows are only of courses that the model knows.
    last_term: Array
    declared: Array
    # Whether each has registered for a minor term between the running one and that asked about.
    takes_minor_term: Array | None = None


class ProgressFeatures(nn.Module):
    """Credits are counted in usual term loads, so the same features serve any institution."""

    term_load: Tensor
    # For each course: how often it is failed or withdrawn from, and how far along its takers are.
    setback_rate: Tensor
    seniority: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.vocabulary, self.calendar = blueprint.vocabulary, blueprint.calendar
        self.register_buffer("term_load", torch.ones(()))
        for name in ("setback_rate", "seniority"):
            self.register_buffer(name, torch.zeros(len(self.vocabulary)))

    def fit(self, rows: Transcripts) -> None:
        courses, credits = len(self.vocabulary), self.vocabulary.credits_of(rows.course, rows.credits)
        self.term_load = torch.tensor(max(float(np.median(np.bincount(rows.opens_term.cumsum(), credits))), 1e-3))
        finished = rows.where(np.isfinite(rows.passed) | rows.setback)
        setbacks = np.bincount(finished.course, finished.setback, courses)
        usual = SETBACK_PRIOR_ROWS * setbacks.sum() / max(len(finished), 1)
        rate = (setbacks + usual) / (np.bincount(finished.course, None, courses) + SETBACK_PRIOR_ROWS)
        self.setback_rate = torch.tensor(rate, dtype=torch.float32)
        earned = np.cumsum(credits * rows.done, dtype=np.float64)
        before = (earned - np.append(0, earned)[rows.offsets[rows.student]]) / self.term_load.item()
        seniority = np.bincount(rows.course, before, courses) / np.maximum(np.bincount(rows.course, None, courses), 1)
        self.seniority = torch.tensor(seniority, dtype=torch.float32)

    def forward(self, query: ProgressQuery) -> Array:
        """Students x features."""
        columns = [*self._timing(query), *self._load(query), *self._results(query.history)]
        return np.array(columns, np.float32).T

    def absence(self, query: ProgressQuery) -> Array:
        """The main terms that each student has missed since they last enrolled."""
        missed = self.calendar.main_terms_before(query.terms) - self.calendar.main_terms_before(query.last_term + 1)
        return np.asarray(missed.clip(0, LONGEST_ABSENCE))

    def class_year(self, history: Transcripts) -> Array:
        """From 0, by the credits earned."""
        years = history.earned_credits(self.vocabulary) / (self.term_load.item() * len(self.calendar.main_seasons))
        return np.asarray(np.minimum(years, CLASS_YEARS - 1), np.int64)

    def _timing(self, query: ProgressQuery) -> list[Array]:
        history, absence, main_seasons = query.history, self.absence(query), self.calendar.main_seasons
        in_main_term = np.isin(history.term % YEAR, main_seasons)
        main_terms = history.total(history.opens_term & in_main_term)
        first_term = np.where(history.lengths > 0, history.first_term, query.terms)
        elapsed = self.calendar.main_terms_before(query.terms) - self.calendar.main_terms_before(first_term)
        years = elapsed / len(main_seasons)
        return [
            np.minimum(years, 10),
            np.log1p(main_terms),
            *(years > bound for bound in (0.5, 1, 2, 3, 4)),
            np.log1p(history.terms_enrolled - main_terms),
            np.log1p(np.maximum(elapsed - main_terms - absence, 0)),
            absence,
            *(absence > bound for bound in (0, 1, 2)),
            ~np.isin(query.last_term % YEAR, main_seasons),
            *(query.terms % YEAR == season for season in main_seasons[1:]),
            *(first_term % YEAR == season for season in main_seasons[1:]),
        ]

    def _load(self, query: ProgressQuery) -> list[Array]:
        history = query.history
        load = self.vocabulary.credits_of(history.course, history.credits) / self.term_load.item()
        terms_back, under_way = history.terms_after, history.status == IN_PROGRESS
        last, last_year = terms_back == 0, history.term >= query.terms[history.student] - YEAR
        earned, current = history.total(load * history.done), history.total(load * under_way * last)
        seniority, last_rows = self.seniority.numpy()[history.course], np.maximum(history.total(last), 1)
        furthest = np.zeros(history.count)
        np.maximum.at(furthest, history.student, seniority * (history.done | under_way))
        return [
            earned,
            earned + current,
            np.sqrt(earned + current),
            earned / np.maximum(history.terms_enrolled, 1),
            current,
            *(history.total(load * (terms_back == back)) for back in range(3)),
            history.total(load * last * history.done),
            history.total(load * last_year),
            history.total(load * last_year * history.done),
            history.total(last & (history.attempt != FIRST)) / last_rows,
            history.total(seniority * last) / last_rows,
            furthest,
            history.total(self.setback_rate.numpy()[history.course] * last) / last_rows,
            history.total(self.setback_rate.numpy()[history.course] * last * under_way),
        ]

    def _results(self, history: Transcripts) -> list[Array]:
        """Over the whole record, its last term with results, and the one before."""
        finished = history.where(history.status != IN_PROGRESS)
        terms_back, graded = finished.terms_after, np.isfinite(finished.grade)
        grade = np.nan_to_num(finished.grade - USUAL_GRADE)
        above_usual = finished.setback - self.setback_rate.numpy()[finished.course]
        columns = [finished.last_term < history.last_term, finished.lengths == 0]
        for chosen in (terms_back >= 0, terms_back == 0, terms_back == 1):
            rows, graded_rows = np.maximum(finished.total(chosen), 1), np.maximum(finished.total(chosen & graded), 1)
            mean = finished.total(grade * chosen) / graded_rows
            columns += [
                mean,
                np.minimum(mean + 0.2, 0),
                np.sqrt(np.maximum(finished.total(grade**2 * chosen) / graded_rows - mean**2, 0)),
                finished.total(chosen & (finished.status == FAILED)) / rows,
                finished.total(chosen & (finished.status == WITHDRAWN)) / rows,
                finished.total(above_usual * chosen) / rows,
                finished.total(chosen & (finished.grade == 0)) / rows,
                finished.total(chosen & finished.done) == 0,
            ]
        return columns


def feature_count(blueprint: Blueprint) -> int:
    nobody = encode(by_column([Record()]), blueprint.vocabulary, blueprint.scale)
    terms = np.array([blueprint.calendar.last])
    return int(ProgressFeatures(blueprint)(ProgressQuery(nobody, terms, terms, terms)).shape[1])

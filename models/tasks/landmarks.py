"""Students at the start of past terms, and what became of them: the examples of the progress task."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from models.arrays import Array, sample
from models.data.dataset import Dataset
from models.data.gaps import degrees_posted_until
from models.data.records import NO_TERM, YEAR
from models.data.transcripts import IN_PROGRESS
from models.estimators.hazards import EVENTS, GONE, GRADUATES, MOST_YEARS, RETURNS, SETBACK
from models.estimators.progress_features import ProgressQuery

# Those away for over a year are many and seldom return, so only this share of them is learned from.
LONG_AWAY_SHARE, LONGEST_AWAY = 0.15, 5 * YEAR
_COLUMNS = ("students", "terms", "running", "shown_before")


@dataclass
class Landmarks:
    data: Dataset
    students: Array
    terms: Array
    # Whether each is shown with their last term still running: without its results, or its degrees.
    running: Array
    # Rows are shown before this term. While a main term runs, nobody knows who will take the summer after it.
    shown_before: Array

    @classmethod
    def draw(cls, data: Dataset, running_share: float, most: int, rng: np.random.Generator) -> Landmarks:
        rows, found = data.rows.where(data.rows.attended), []
        terms = np.unique(rows.term[rows.opens_term & (rows.term <= data.present.last_full)])
        main_terms = terms[np.isin(terms % YEAR, data.calendar.main_seasons) & (terms != NO_TERM)]
        student, enrolled = rows.student[rows.opens_term], rows.term[rows.opens_term]
        degree = data.graduation_term

        def last_before(term: int) -> Array:
            last_term = np.full(rows.count, NO_TERM)
            # Of a student's terms, the last one written stays.
            last_term[student[enrolled < term]] = enrolled[enrolled < term]
            return last_term

        def add(
            chosen: Array, term: int, running: Array, shown_before: Array | int, degrees_before: Array | int
        ) -> None:
            graduated = (degree != NO_TERM) & (degree < degrees_before)
            graduated |= data.degree_gaps.early & (rows.last_term < term)
            columns = np.broadcast_arrays(np.arange(rows.count), term, running, shown_before)
            found.append(np.stack(columns)[:, chosen & ~graduated])

        for previous, term in zip(main_terms[:-1].tolist(), main_terms[1:].tolist(), strict=True):
            is_early, last_of_all = rng.random(rows.count) < running_share, last_before(term)
            last_term = np.where(is_early, last_before(previous + 1), last_of_all)
            running, away = is_early & (last_term == previous), term - last_term
            kept = (away <= YEAR) | ((away <= LONGEST_AWAY) & (rng.random(rows.count) < LONG_AWAY_SHARE))
            shown_before = np.where(is_early, previous + 1, term)
            add(kept & (last_term != NO_TERM), term, running, shown_before, np.where(running, previous, term))
            # Those who took that summer are shown once more, while it runs.
            add(is_early & (last_of_all > previous), term, is_early, term, previous + 1)
        table = np.concatenate([np.empty((4, 0), np.int64), *found], 1)
        students, terms, running, shown_before = table[:, sample(table.shape[1], most, rng)]
        return cls(data, students, terms, running.astype(bool), shown_before)

    @classmethod
    def draw_both_ways(cls, data: Dataset, most: int, rng: np.random.Generator) -> Landmarks:
        """With the term before over, and again with it running; at most `most` of each."""
        over, running = cls.draw(data, 0, most, rng), cls.draw(data, 1, most, rng)
        running = running.where(running.running)
        return cls(data, *(np.append(getattr(over, name), getattr(running, name)) for name in _COLUMNS))

    def __len__(self) -> int:
        return len(self.students)

    def where(self, keep: Array) -> Landmarks:
        return Landmarks(self.data, *(getattr(self, name)[keep] for name in _COLUMNS))

    def among(self, students: Array) -> Landmarks:
        """Those of the `students` that are True."""
        return self.where(students[self.students])

    def query(self) -> ProgressQuery:
        history = self.data.rows.take(self.students).before(self.shown_before).without_latest_results(self.running)
        declared = self.data.declarations.as_of(self.students, self.shown_before - 1)
        return ProgressQuery(history, self.terms, history.where(history.attended).last_term, declared)

    def events(self) -> tuple[Array, Array]:
        """Landmarks x events, twice: what happened, and what has had the time to."""
        happened, observed = np.zeros((2, len(self), EVENTS), bool)
        rows = self.data.rows.take(self.students)
        since = rows.term - self.terms[rows.student]
        returned = rows.total((since == 0) & rows.attended) > 0
        happened[:, RETURNS], observed[:, RETURNS] = returned, True
        past = rows.before(self.shown_before)
        last = past.in_last_term
        happened[:, SETBACK] = past.total(last & past.setback) > 0
        observed[:, SETBACK] = self.running & (2 * past.total(last & (past.status == IN_PROGRESS)) < past.total(last))
        degree_year = self.degree_year()
        each, side = np.arange(len(self)), returned.astype(int)
        for year in range(MOST_YEARS):
            elapsed = year < self.observed_years()
            happened[each, GRADUATES[side, year]] = degree_year == year
            observed[each, GRADUATES[side, year]] = elapsed & (degree_year >= year)
            happened[each, GONE[side, year]] = rows.total(since // YEAR == year) == 0
            observed[each, GONE[side, year]] = elapsed & (degree_year > year)
        return happened, observed

    def take_minor_term(self) -> Array:
        """Whether each is shown while a main term runs, and went on to take a minor one before the landmark."""
        rows = self.data.rows.take(self.students)
        between = (rows.term >= self.shown_before[rows.student]) & (rows.term < self.terms[rows.student])
        return np.asarray(self.running & (rows.total(between & rows.attended) > 0))

    def degree_year(self) -> Array:
        """0 for a degree in the first year from the landmark, or in the running term; MOST_YEARS for none."""
        degree = self.data.graduation_term[self.students]
        return np.asarray(np.where(degree == NO_TERM, MOST_YEARS, ((degree - self.terms) // YEAR).clip(0, MOST_YEARS)))

    def observed_years(self) -> Array:
        """For how many whole years after each landmark the degrees are on record."""
        data, present = self.data, self.data.present
        degrees = data.graduation_term[data.graduation_term != NO_TERM]
        if not len(degrees):
            return np.zeros(len(self), np.int64)
        posted = degrees_posted_until(Counter(degrees.tolist()))
        last = min(posted, present.last_full - (present.running and present.last_full == present.latest))
        years = np.maximum(data.calendar.after(last) - self.terms, 0) // YEAR
        first = degrees.min() if data.degree_gaps.early.any() else NO_TERM
        return np.asarray(years * (data.followed[self.students] & (self.terms >= first)))

"""The rhythm of an institution's terms, as its records show it."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from models.arrays import Array
from models.data.records import NO_TERM, YEAR
from models.data.terms import Present, next_term


class Calendar(BaseModel):
    # The latest main term that training saw.
    last: int
    seasons: list[int]
    main_seasons: list[int]
    # Main terms without a row, as in a strike or a gap in the export. Nobody has missed those.
    empty_terms: list[int] = []

    @classmethod
    def build(cls, present: Present, row_terms: Array) -> Self:
        terms = row_terms[row_terms != NO_TERM].tolist()
        main = [term for term in terms if term % YEAR in present.main_seasons]
        recurring = {*range(term, present.coming, YEAR) for term in main}
        return cls(
            last=present.latest,
            seasons=sorted({term % YEAR for term in terms}),
            main_seasons=list(present.main_seasons),
            empty_terms=sorted(recurring.difference(terms)),
        )

    def after(self, term: int) -> int:
        """The first main term later than `term`."""
        return next_term(term, tuple(self.main_seasons))

    def main_terms_before(self, terms: Array) -> Array:
        """How many main terms lie before each, counted from the year 0. Differences count the terms between."""
        year, season = np.divmod(terms, YEAR)
        count = year * len(self.main_seasons) + np.searchsorted(self.main_seasons, season)
        return np.asarray(count - np.searchsorted(self.empty_terms, terms))

    @cached_property
    def _season_numbers(self) -> Array:
        numbers = np.zeros(YEAR, np.int64)
        numbers[self.seasons] = np.arange(1, len(self.seasons) + 1)
        return numbers

    def season_index(self, terms: Array) -> Array:
        """From 1; 0 stands for a season that the records do not have."""
        return np.asarray(self._season_numbers[terms % YEAR])

    @cached_property
    def _fractions(self) -> Array:
        return np.searchsorted(self.seasons, np.arange(YEAR)) / max(len(self.seasons), 1)

    def years(self, terms: Array) -> Array:
        """Years since the last term, with the seasons evenly spaced."""
        year, season = np.divmod(terms, YEAR)
        return np.asarray(year - self.last // YEAR + self._fractions[season], np.float32)

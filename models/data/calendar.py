"""The rhythm of an institution's terms, as its records show it."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from models.arrays import Array
from models.data.records import NO_TERM, YEAR

# A season with less than this share of the busiest one's rows, such as a summer session, is not a main term.
MAIN_SHARE = 0.25


class Calendar(BaseModel):
    last: int
    seasons: list[int]
    main_seasons: list[int]

    @classmethod
    def build(cls, row_terms: Array) -> Self:
        terms, rows = np.unique(row_terms[row_terms != NO_TERM], return_counts=True)
        if not len(terms):
            return cls(last=NO_TERM, seasons=[], main_seasons=[])
        # A few early registrations for a coming term do not move the present.
        typical = np.array([rows[(terms > term - 2 * YEAR) & (terms <= term)].max() for term in terms])
        # Nor does a mistyped year, which has no neighbours.
        main = terms[rows >= MAIN_SHARE * np.maximum(typical, rows.max() / 10)]
        return cls(
            last=int(main[-1]),
            seasons=np.unique(terms % YEAR).tolist(),
            main_seasons=np.unique(main[main > main[-1] - YEAR] % YEAR).tolist(),
        )

    def after(self, term: int) -> int:
        """The first main term later than `term`."""
        if not self.main_seasons:
            return NO_TERM
        year = term - term % YEAR
        return next((year + s for s in self.main_seasons if year + s > term), year + YEAR + self.main_seasons[0])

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

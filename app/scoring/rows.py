"""Outlooks as rows of numbers: one for each of a student's likely majors and courses."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from models.advice.adviser import Adviser
from models.advice.listing import Listing
from models.advice.outlook import outlook
from models.advice.standing import Kind
from models.arrays import Array
from models.data.records import Record

# The grade model pads transcripts to the longest, so students of like lengths go through it in groups of this size.
GROUP = 256
OUTCOMES = ["estimate", "low", "high", "pass_probability"]
# A student is their place among the records, and a major or a course its index. NaN stands for no value.
_COLUMNS = ["student", "informed", "term", "major", "course", "rank", "probability", *OUTCOMES, "support", "retake"]
_COLUMNS += ["registered", "standing", "last_term"]
STANDINGS: tuple[str, ...] = get_args(Kind)
Rows = dict[str, Array]


def outlook_rows(adviser: Adviser, records: Sequence[Record], term: int, limit: int) -> Rows:
    by_length, parts = np.argsort([len(record.attempts) for record in records]), [np.empty((len(_COLUMNS), 0))]
    for start in range(0, len(records), GROUP):
        parts += _of_group(adviser, records, by_length[start : start + GROUP], term, limit)
    table = np.concatenate(parts, 1)
    return dict(zip(_COLUMNS, table.take(table[0].argsort(kind="stable"), 1), strict=True))


def _of_group(adviser: Adviser, records: Sequence[Record], places: Array, term: int, limit: int) -> Iterator[Array]:
    cases = adviser.read([records[place] for place in places], term)
    standing, last_term = np.array([(STANDINGS.index(own.kind), own.last_term) for own in cases.standings]).T
    found = outlook(adviser, cases, limit)

    def part(listed: Listing, own: Rows) -> Array:
        student, missing = listed.student, np.full(len(listed.student), np.nan)
        own = listed.columns | own | {"student": places[student], "informed": cases.history.lengths[student] > 0}
        own |= {"standing": standing[student], "last_term": last_term[student]}
        own["rank"] = np.arange(len(student)) - student.searchsorted(student) + 1
        return np.array([own.get(name, missing) for name in _COLUMNS], float)

    if listed := found.listings.get("majors"):
        yield part(listed, {"major": listed.index})
    if listed := found.likely:
        own = {"course": listed.index, "term": cases.terms[listed.student], "support": adviser.students[listed.index]}
        for answers in filter(None, map(found.listings.get, ("grades", "ranking"))):
            own |= _aligned(answers, listed)
        yield part(listed, own)


def _aligned(answers: Listing, listed: Listing) -> Rows:
    """The outcomes in `answers` in the order of `listed`."""
    wanted, given = ((own.student << 32) + own.index for own in (listed, answers))
    order, place = wanted.argsort(), np.full(len(wanted), -1)
    place[order[wanted[order].searchsorted(given)]] = np.arange(len(given))
    return {name: np.append(answers.columns[name], np.nan)[place] for name in OUTCOMES if name in answers.columns}

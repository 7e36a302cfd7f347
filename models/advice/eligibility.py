"""Which courses a student can take, and what stands in the way of the others."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from models.arrays import Array, changes, runs
from models.data.records import NO_TERM, YEAR, Course
from models.data.transcripts import Attempts, numbered
from models.data.vocabulary import current_ids
from models.tasks.forecaster import Forecaster

RETIRED_AFTER = 4 * YEAR
UNTRIED, ATTEMPTED, UNDER_WAY, DONE = range(4)
# In the order of Status.
_STATE_OF_STATUS = np.array([DONE, ATTEMPTED, ATTEMPTED, UNDER_WAY, UNTRIED, DONE], np.int8)


class Standing(NamedTuple):
    """Where students stand in each course. Equivalent courses share a number."""

    # Students x numbers: UNTRIED, ATTEMPTED, UNDER_WAY or DONE.
    state: Array
    # The students and numbers that are under way or done.
    held: tuple[Array, Array]


class _Links:
    """From each of `count` numbers to its targets."""

    def __init__(self, pairs: list[tuple[int, int]], count: int) -> None:
        sources, self.targets = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        self.starts, self.sizes = sources.searchsorted(np.arange(count)), np.bincount(sources, minlength=count)

    def follow(self, student: Array, sources: Array) -> tuple[Array, Array]:
        sizes = self.sizes[sources]
        return student.repeat(sizes), self.targets[runs(self.starts[sources], sizes)]


class Eligibility:
    """Reads today's catalogue, which may be newer than the model."""

    def __init__(self, forecaster: Forecaster, catalogue: Mapping[str, Course]) -> None:
        vocabulary, self.last = forecaster.manifest.vocabulary, forecaster.manifest.calendar.last
        self.current = current_ids(catalogue)
        self.courses = [catalogue.get(course_id) or Course(course_id) for course_id in vocabulary.course_ids]
        self.retired = np.array([course.retired for course in self.courses])
        self.retired |= forecaster.facts.last_term.numpy() <= self.last - RETIRED_AFTER
        groups = [(index, group) for index, course in enumerate(self.courses) for group in course.prerequisites]
        self.group_owner = np.array([index for index, _ in groups], np.int64)
        self.groups_needed = np.bincount(self.group_owner, minlength=len(self.courses)).astype(np.int16)
        met = [(key, number) for number, (_, group) in enumerate(groups) for key, *_ in group]
        self.numbers = _number_courses([*vocabulary.course_ids, *(key for key, _ in met)], self.current)
        self.number_of = numbered(vocabulary.course_ids, self.numbers)
        self.closes = self._links([(key, index) for index, key in enumerate(vocabulary.course_ids)])
        self.meets = self._links(met)
        named = {season for course in self.courses for season in course.seasons}
        if named.isdisjoint(forecaster.manifest.calendar.seasons):
            # The catalogue names seasons, and the records only number their terms.
            named = set()
        # Row 0 is for any season that the catalogue does not name.
        self.season_row = np.zeros(YEAR, np.int64)
        self.season_row[list(named)] = np.arange(1, len(named) + 1)
        self.runs = np.array(
            [[not (named and c.seasons) or own in c.seasons for c in self.courses] for own in [-1, *named]]
        )

    def standing(self, attempts: Attempts) -> Standing:
        """A course once done stays done; otherwise the latest attempt counts."""
        student, other = attempts.student, len(self.numbers)
        number, own = numbered(attempts.course_ids, self.numbers, other), _STATE_OF_STATUS[attempts.status]
        own[(own == UNDER_WAY) & self.lapsed(attempts.term)] = ATTEMPTED
        rows = np.lexsort((own == DONE, own != UNTRIED, cells := student * (other + 1) + number))
        deciding = rows[::-1][changes(cells[rows[::-1]])]
        state = np.zeros((attempts.students, other + 1), np.int8)
        state.put(cells[deciding], own[deciding])
        held = deciding[own[deciding] >= UNDER_WAY]
        return Standing(state, (student[held], number[held]))

    def lapsed(self, terms: Array | int) -> Array:
        """A grade still missing after a year no longer holds a place."""
        return np.asarray((terms != NO_TERM) & (terms <= self.last - YEAR))

    def retakes(self, standing: Standing, student: Array, index: Array) -> Array:
        state = standing.state[student, self.number_of[index]]
        return np.asarray((state == ATTEMPTED) | (state == DONE))

    def running(self, terms: Array) -> Array:
        """Terms x courses: those not retired, and offered in the season."""
        return np.asarray(self.runs[self.season_row[terms % YEAR]] & ~self.retired)

    def open_courses(self, standing: Standing, terms: Array | None) -> Array:
        """Students x courses. With `terms`, also by prerequisites and seasons; a course in progress meets one."""
        is_open = np.tile(~self.retired, (len(standing.state), 1)) if terms is None else self.running(terms)
        is_open[self.closes.follow(*standing.held)] = False
        if terms is not None and len(self.group_owner):
            own, group = self.meets.follow(*standing.held)
            # Two courses of one group meet it once.
            pairs = np.sort(own * len(self.group_owner) + group)
            own, group = np.divmod(pairs[changes(pairs)], len(self.group_owner))
            met = np.zeros(is_open.shape, np.int16)
            np.add.at(met.ravel(), own * len(self.courses) + self.group_owner[group], np.int16(1))
            is_open &= met == self.groups_needed
        return is_open

    def obstacles(self, standing: Standing, student: int, index: int, term: int | None) -> list[dict[str, str]]:
        course, states = self.courses[index], standing.state[student]
        state = states[self.number_of[index]]
        found = []
        if state == DONE:
            found.append(("passed", "Already passed."))
        if state == UNDER_WAY:
            found.append(("in_progress", "In progress."))
        if self.retired[index]:
            found.append(("retired", "Retired." if course.retired else "Nobody has enrolled for four years."))
        if term is not None:
            if not self.runs[self.season_row[term % YEAR], index]:
                found.append(("not_offered", "Not offered in that term."))
            for group in ([own.course_id for own in choices] for choices in course.prerequisites):
                if all(states[self.numbers[key]] < UNDER_WAY for key in group):
                    found.append(("prerequisite", f"Needs {' or '.join(group)}."))
        return [{"code": code, "detail": detail} for code, detail in found]

    def _links(self, pairs: list[tuple[str, int]]) -> _Links:
        # One more number, with no links, stands for any other course.
        return _Links([(self.numbers[key], target) for key, target in pairs], len(self.numbers) + 1)


def _number_courses(course_ids: list[str], current: Mapping[str, str]) -> dict[str, int]:
    """A number for each id, which every id equivalent to it shares."""
    numbers = {key: n for n, key in enumerate(dict.fromkeys(map(current.get, course_ids, course_ids)))}
    return numbers | {old: numbers[new] for old, new in current.items() if new in numbers}

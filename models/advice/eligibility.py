"""Which courses a student can take, and what stands in the way of the others."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from models.arrays import Array, changes, runs
from models.forecaster import Forecaster
from models.records import NO_TERM, YEAR, Course, Record
from models.vocabulary import current_ids

RETIRED_AFTER = 4 * YEAR
# A student's standing in each course, by its current id: "passed", "in_progress" or "attempted".
Standing = dict[str, str]
_STANDING = {"passed": "passed", "transfer": "passed", "in_progress": "in_progress"}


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
        self.current_ids = [self.current.get(course_id, course_id) for course_id in vocabulary.course_ids]
        self.retired = np.array([course.retired for course in self.courses])
        self.retired |= forecaster.facts.last_term.numpy() <= self.last - RETIRED_AFTER
        groups = [(index, group) for index, course in enumerate(self.courses) for group in course.prerequisites]
        self.group_owner = np.array([index for index, _ in groups], np.int64)
        self.groups_needed = np.bincount(self.group_owner, minlength=len(self.courses)).astype(np.int16)
        met = [(self.current.get(key, key), number) for number, (_, group) in enumerate(groups) for key in group]
        self.numbers = {key: n for n, key in enumerate(dict.fromkeys(self.current_ids + [key for key, _ in met]))}
        self.closes = self._links([(key, index) for index, key in enumerate(self.current_ids)])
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

    def standing(self, record: Record) -> Standing:
        standing: Standing = {}
        current, stale = self.current.get, self.last - YEAR
        for course_id, term, _, status, _ in record:
            key = current(course_id, course_id)
            if status != "audit" and standing.get(key) != "passed":
                # A grade still missing after a year no longer holds a place.
                lapsed = status == "in_progress" and NO_TERM < term <= stale
                standing[key] = "attempted" if lapsed else _STANDING.get(status, "attempted")
        return standing

    def running(self, terms: Array) -> Array:
        """Terms x courses: those not retired, and offered in the season."""
        return np.asarray(self.runs[self.season_row[terms % YEAR]] & ~self.retired)

    def open_courses(self, standings: Sequence[Standing], terms: Array | None) -> Array:
        """Students x courses. With `terms`, also by prerequisites and seasons; a course in progress meets one."""
        number, nothing = self.numbers.get, len(self.numbers)
        held = [[number(key, nothing) for key, state in own.items() if state != "attempted"] for own in standings]
        student, keys = np.arange(len(held)).repeat([len(own) for own in held]), np.fromiter(chain(*held), np.int64)
        is_open = np.tile(~self.retired, (len(held), 1)) if terms is None else self.running(terms)
        is_open[self.closes.follow(student, keys)] = False
        if terms is not None and len(self.group_owner):
            own, group = self.meets.follow(student, keys)
            # Two courses of one group meet it once.
            pairs = np.sort(own * len(self.group_owner) + group)
            own, group = np.divmod(pairs[changes(pairs)], len(self.group_owner))
            met = np.zeros(is_open.shape, np.int16)
            np.add.at(met.ravel(), own * len(self.courses) + self.group_owner[group], np.int16(1))
            is_open &= met == self.groups_needed
        return is_open

    def obstacles(self, standing: Standing, index: int, term: int | None) -> list[dict[str, str]]:
        course, state = self.courses[index], standing.get(self.current_ids[index])
        found = []
        if state == "passed":
            found.append(("passed", "Already passed."))
        if state == "in_progress":
            found.append(("in_progress", "In progress."))
        if self.retired[index]:
            found.append(("retired", "Retired." if course.retired else "Nobody has enrolled for four years."))
        if term is not None:
            if not self.runs[self.season_row[term % YEAR], index]:
                found.append(("not_offered", "Not offered in that term."))
            for group in course.prerequisites:
                if all(standing.get(self.current.get(key, key), "attempted") == "attempted" for key in group):
                    found.append(("prerequisite", f"Needs {' or '.join(group)}."))
        return [{"code": code, "detail": detail} for code, detail in found]

    def _links(self, pairs: list[tuple[str, int]]) -> _Links:
        # One more number, with no links, stands for any other course.
        return _Links([(self.numbers[key], target) for key, target in pairs], len(self.numbers) + 1)

"""Which courses a student can take, and what stands in the way of the others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from models.arrays import Array
from models.forecaster import Forecaster
from models.records import NO_TERM, YEAR, Course, Record
from models.vocabulary import current_ids

RETIRED_AFTER = 4 * YEAR
# A student's standing in each course, by its current id: "passed", "in_progress" or "attempted".
Standing = dict[str, str]
_STANDING = {"passed": "passed", "transfer": "passed", "in_progress": "in_progress"}


class Eligibility:
    """Reads today's catalogue, which may be newer than the model."""

    def __init__(self, forecaster: Forecaster, catalogue: Mapping[str, Course]) -> None:
        vocabulary, self.last = forecaster.manifest.vocabulary, forecaster.manifest.calendar.last
        self.current = current_ids(catalogue)
        self.courses = [catalogue.get(course_id) or Course(course_id) for course_id in vocabulary.course_ids]
        self.current_ids = [self.current.get(course_id, course_id) for course_id in vocabulary.course_ids]
        self.retired = np.array([course.retired for course in self.courses])
        self.retired |= forecaster.facts.last_term.numpy() <= self.last - RETIRED_AFTER
        self.indices: dict[str, list[int]] = defaultdict(list)
        self.groups_met_by: dict[str, list[int]] = defaultdict(list)
        owners: list[int] = []
        for index, course in enumerate(self.courses):
            self.indices[self.current_ids[index]].append(index)
            for group in course.prerequisites:
                for required in group:
                    self.groups_met_by[self.current.get(required, required)].append(len(owners))
                owners.append(index)
        self.group_owner = np.array(owners, np.int64)
        self.groups_needed = np.bincount(self.group_owner, minlength=len(self.courses))
        named = {season for course in self.courses for season in course.seasons}
        # Row 0 is for any season that the catalogue does not name.
        self.season_row = np.zeros(YEAR, np.int64)
        self.season_row[list(named)] = np.arange(1, len(named) + 1)
        self.runs = np.array([[not c.seasons or season in c.seasons for c in self.courses] for season in [-1, *named]])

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
        held = [[key for key, state in standing.items() if state != "attempted"] for standing in standings]
        is_open = np.tile(~self.retired, (len(held), 1)) if terms is None else self.running(terms)
        for row, keys in zip(is_open, held, strict=True):
            row[[index for key in keys for index in self.indices.get(key, ())]] = False
            if terms is not None and len(self.group_owner):
                met = list(set(chain.from_iterable(self.groups_met_by.get(key, ()) for key in keys)))
                row &= np.bincount(self.group_owner[met], minlength=len(row)) == self.groups_needed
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

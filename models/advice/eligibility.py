"""Which courses a student can take, and what stands in the way of the others."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from models.arrays import Array, changes, runs
from models.data.records import NO_TERM, YEAR, Course, Requisite
from models.data.transcripts import PASSED, AttemptColumns, numbered
from models.data.vocabulary import current_ids
from models.tasks.forecaster import Forecaster

RETIRED_AFTER = 4 * YEAR
UNTRIED, ATTEMPTED, REGISTERED, UNDER_WAY, DONE = range(5)
# In the order of Status.
_STATE_OF_STATUS = np.array([DONE, ATTEMPTED, ATTEMPTED, UNDER_WAY, UNTRIED, DONE], np.int8)
# Single precision must not make a grade miss a minimum that it equals.
TOLERANCE = 1e-4


class CourseStates(NamedTuple):
    """Where students stand in each course, at the start of a term. Equivalent courses share a number."""

    # Students x numbers.
    state: Array
    # The same shape: whether it was tried or done before, whatever has come since.
    tried: Array
    # The students and numbers that are registered for, under way or done.
    held: tuple[Array, Array]
    # The students and the groups of requisites that they meet.
    met: tuple[Array, Array]


class _Links:
    """From each of `count` numbers to the links that start at it."""

    def __init__(self, sources: list[int], count: int) -> None:
        self.order = np.argsort(sources, kind="stable")
        self.sizes = np.bincount(np.array(sources, np.int64), minlength=count)
        self.starts = self.sizes.cumsum() - self.sizes

    def follow(self, sources: Array) -> tuple[Array, Array]:
        """For each link from one of the `sources`: its place among them, and the link."""
        sizes = self.sizes[sources]
        return np.arange(len(sources)).repeat(sizes), self.order[runs(self.starts[sources], sizes)]


class Eligibility:
    """Reads today's catalogue, which may be newer than the model."""

    def __init__(
        self, forecaster: Forecaster, catalogue: Mapping[str, Course], latest: int, registered: Collection[str] = ()
    ) -> None:
        manifest, vocabulary = forecaster.manifest, forecaster.manifest.vocabulary
        self.vocabulary = vocabulary
        self.latest, self.scale, self.current = latest, manifest.scale, current_ids(catalogue)
        self.courses = [catalogue.get(course_id) or Course(course_id) for course_id in vocabulary.course_ids]
        idle = forecaster.facts.last_term.numpy() <= manifest.calendar.last - RETIRED_AFTER
        self.retired = np.array([course.retired for course in self.courses]) | (
            idle & ~np.isin(vocabulary.course_ids, list(registered))
        )
        observed = zip(self.courses, vocabulary.is_repeatable, strict=True)
        self.repeatable = np.array([course.can_repeat(seen) for course, seen in observed])
        self.groups = [group for course in self.courses for group in course.prerequisites + course.corequisites]
        choices = [(number, choice) for number, group in enumerate(self.groups) for choice in group]
        renumbered = [course for course in catalogue.values() if course.probable_successor in vocabulary.index]
        pairs = [(course.course_id, str(course.probable_successor)) for course in renumbered]
        others = [*(choice.course_id for _, choice in choices), *(*pair for pair in pairs)]
        self.numbers = _number_courses([*vocabulary.course_ids, *others], self.current)
        self.number_of = numbered(vocabulary.course_ids, self.numbers)
        # Renumberings that are not confirmed: old and new indices, and each index's other codes.
        index = vocabulary.index
        self.renumberings = [(index[old], index[new]) for old, new in pairs if index.get(old, index[new]) != index[new]]
        self.other_codes = _other_codes(pairs, index)
        # An old code that someone has registered for still runs.
        ended = {old: new for old, new in self.renumberings if vocabulary.course_ids[old] not in registered}
        self.superseded = {old: _newest(old, ended) for old in ended}
        self._link_closures(vocabulary.course_ids)
        self._link_requisites(choices, vocabulary.index)
        self._read_seasons(manifest.calendar.seasons)

    def states(self, attempts: AttemptColumns, term: int) -> CourseStates:
        """A course once done stays done; otherwise the latest attempt counts. A low pass leaves the course open."""
        student, other = attempts.student, len(self.numbers)
        number, own = numbered(attempts.course_ids, self.numbers, other), _STATE_OF_STATUS[attempts.status]
        if term != NO_TERM and (under_way := own == UNDER_WAY).any():
            own[under_way & self.lapsed(attempts.term)] = ATTEMPTED
            own[under_way & (attempts.term == term)] = REGISTERED
            own[under_way & (attempts.term > term)] = UNTRIED
        is_low = self._low_passes(attempts)
        own[is_low] = ATTEMPTED
        cells = student * (other + 1) + number
        last_first = np.lexsort((own == DONE, own != UNTRIED, cells))[::-1]
        deciding = last_first[changes(cells[last_first])]
        state = np.zeros((attempts.students, other + 1), np.int8)
        state.put(cells[deciding], own[deciding])
        tried = np.zeros(state.shape, bool)
        tried.put(cells[(own == ATTEMPTED) | (own == DONE)], True)
        held = (own >= REGISTERED) & (state.take(cells) >= REGISTERED)
        counting = np.flatnonzero(held | is_low)
        met = self._met(student[counting], number[counting], own[counting], attempts.points[counting])
        return CourseStates(state, tried, (student[held], number[held]), met)

    def lapsed(self, terms: Array | int) -> Array:
        """A grade still missing after a year no longer holds a place."""
        return np.asarray((terms != NO_TERM) & (terms <= self.latest - YEAR))

    def retakes(self, states: CourseStates, student: Array, index: Array) -> Array:
        tried = np.asarray(states.tried[student, self.number_of[index]])
        for entry, course in enumerate(index.tolist() if self.other_codes else ()):
            for key in self.other_codes.get(course, ()):
                tried[entry] |= states.tried[student[entry], self.numbers[key]]
        return tried

    def offered(self, term: int) -> Array:
        """The courses that are not retired, and that the catalogue allows in the term's season."""
        return self.by_season.get(term % YEAR, self.in_any_season)

    def open_courses(self, states: CourseStates, term: int | None) -> Array:
        """Students x courses. With a `term`, also by requisites and seasons; a course in progress meets one."""
        is_open = (self.in_any_season if term is None else self.offered(term))[None].repeat(len(states.state), 0)
        student, number = states.held
        row, link = self.closing.follow(number)
        is_open[student[row], self.closed_by_link[link]] = False
        return is_open if term is None else self._with_requisites(is_open, states.met)

    def open_after(self, met: set[int], passed: Array, term: int) -> Array:
        """The courses open in `term` to one student who has `met` some groups, and then `passed` some known courses."""
        _, links = self.meeting.follow(self.number_of[passed])
        groups = np.array(list(met.union(self.group_of_link[links].tolist())), np.int64)
        return np.asarray(self._with_requisites(self.offered(term)[None].copy(), (np.zeros_like(groups), groups))[0])

    def lacks_prerequisite(self, states: CourseStates, student: Array, index: Array) -> Array:
        """For each `student`, whether the course at `index` has a prerequisite that they do not meet."""
        own, group = states.met
        met = np.sort(((own << 32) + self.group_owner[group])[~self.is_joint[group]])
        wanted = (student << 32) + index
        return np.asarray(met.searchsorted(wanted, "right") - met.searchsorted(wanted) < self.strict_groups[index])

    def held_as(self, state: Array, index: int) -> list[str]:
        """The course's probable other codes that are done or under way, in one student's `state`."""
        return [key for key in self.other_codes.get(index, ()) if state[self.numbers[key]] >= UNDER_WAY]

    def obstacles(self, states: CourseStates, student: int, index: int, term: int | None) -> list[dict[str, str]]:
        course, own = self.courses[index], states.state[student]
        state, found = own[self.number_of[index]], []
        if state == DONE and not self.repeatable[index]:
            found.append(("passed", "Already passed."))
        elif other := self.held_as(own, index):
            found.append(("passed", f"Already taken as {other[0]}, which looks like another code for it."))
        if state == UNDER_WAY and not self.repeatable[index]:
            found.append(("in_progress", "In progress."))
        if self.retired[index]:
            found.append(("retired", "Retired." if course.retired else "Nobody has enrolled for four years."))
        elif term is not None and not self.offered(term)[index]:
            found.append(("not_offered", "Not offered in that term."))
        obstacles = [{"code": code, "detail": detail} for code, detail in found]
        return obstacles if term is None else obstacles + self.unmet(states, student, index)

    def unmet(self, states: CourseStates, student: int, index: int) -> list[dict[str, str]]:
        met = set(states.met[1][states.met[0] == student].tolist())
        groups = np.flatnonzero(self.group_owner == index).tolist()
        return [_as_obstacle(self.groups[group]) for group in groups if group not in met]

    def _low_passes(self, attempts: AttemptColumns) -> Array:
        if not self.vocabulary.retaken_below:
            return np.zeros(len(attempts.student), bool)
        index, grade = numbered(attempts.course_ids, self.vocabulary.index), self.scale.height(attempts.points)
        return np.asarray((attempts.status == PASSED) & (index >= 0) & self.vocabulary.is_too_low(index, grade))

    def _met(self, student: Array, number: Array, state: Array, points: Array) -> tuple[Array, Array]:
        if not self.groups:
            return student[:0], student[:0]
        row, link = self.meeting.follow(number)
        # A pass without points, or a course under way, is given the benefit of the doubt.
        too_low = (points[row] - self.minimum[link]) * self.scale.span < -TOLERANCE
        meets = ~too_low & ((state[row] != REGISTERED) | self.concurrent[link])
        # Two courses of one group meet it once.
        pairs = np.sort(student[row[meets]] * len(self.groups) + self.group_of_link[link[meets]])
        student, group = np.divmod(pairs[changes(pairs)], len(self.groups))
        return student, group

    def _with_requisites(self, is_open: Array, met: tuple[Array, Array]) -> Array:
        if not self.groups:
            return is_open
        student, group = met
        strict = ~self.is_joint[group]
        counts = np.zeros(is_open.shape, np.int16)
        np.add.at(counts.ravel(), student[strict] * len(self.courses) + self.group_owner[group[strict]], np.int16(1))
        is_open &= counts == self.strict_groups
        if len(self.joint_groups):
            # These are met, too, by a course that can be taken alongside.
            unmet = np.ones((len(is_open), len(self.joint_groups)), bool)
            unmet[student[~strict], self.joint_groups.searchsorted(group[~strict])] = False
            own, link = np.nonzero(is_open[:, self.partners] | (self.partners < 0))
            unmet[own, self.group_of_partner[link]] = False
            own, place = np.nonzero(unmet)
            is_open[own, self.group_owner[self.joint_groups[place]]] = False
        return is_open

    def _link_closures(self, course_ids: list[str]) -> None:
        pairs = [(key, index) for index, key in enumerate(course_ids) if not self.repeatable[index]]
        pairs += [(key, index) for index, keys in self.other_codes.items() for key in keys]
        self.closing = self._links([key for key, _ in pairs])
        self.closed_by_link = np.array([index for _, index in pairs], np.int64)

    def _link_requisites(self, choices: list[tuple[int, Requisite]], index: Mapping[str, int]) -> None:
        sizes = [len(course.prerequisites + course.corequisites) for course in self.courses]
        self.group_owner = np.arange(len(self.courses)).repeat(sizes)
        self.meeting = self._links([choice.course_id for _, choice in choices])
        self.group_of_link = np.array([group for group, _ in choices], np.int64)
        self.minimum = np.array([choice.minimum for _, choice in choices], float)
        self.concurrent = np.array([choice.concurrent for _, choice in choices], bool)
        self.joint_groups = np.unique(self.group_of_link[self.concurrent])
        self.is_joint = np.isin(np.arange(len(self.groups)), self.joint_groups)
        self.strict_groups = np.bincount(self.group_owner[~self.is_joint], minlength=len(sizes)).astype(np.int16)
        self.partners = numbered([choice.course_id for _, choice in choices if choice.concurrent], index)
        self.group_of_partner = self.joint_groups.searchsorted(self.group_of_link[self.concurrent])

    def _read_seasons(self, recorded: list[int]) -> None:
        """A season that the records or the catalogue lack rules nothing out."""
        self.in_any_season = ~self.retired
        named = {season for course in self.courses for season in course.seasons}
        self.by_season: dict[int, Array] = {
            season: self.in_any_season & [not course.seasons or season in course.seasons for course in self.courses]
            for season in (() if named.isdisjoint(recorded) else named.union(recorded))
        }

    def _links(self, course_ids: list[str]) -> _Links:
        # One more number, with no links, stands for any other course.
        return _Links([self.numbers[key] for key in course_ids], len(self.numbers) + 1)


def _as_obstacle(group: tuple[Requisite, ...]) -> dict[str, str]:
    def named(choice: Requisite) -> str:
        return choice.course_id + ("" if choice.minimum is None else f" with {choice.minimum:g} or better")

    needed = " or ".join(map(named, group))
    if any(choice.concurrent for choice in group):
        return {"code": "corequisite", "detail": f"Needs {needed}, before or in the same term."}
    return {"code": "prerequisite", "detail": f"Needs {needed}."}


def _other_codes(renumberings: list[tuple[str, str]], index: Mapping[str, int]) -> dict[int, list[str]]:
    """For each known course, the codes that a chain of renumberings joins it to, forwards or backwards."""
    joined: dict[str, set[str]] = {}
    for old, new in renumberings:
        codes = joined.get(old, {old}) | joined.get(new, {new})
        joined |= dict.fromkeys(codes, codes)
    return {index[key]: sorted(codes - {key}) for key, codes in joined.items() if key in index}


def _newest(code: int, successors: Mapping[int, int]) -> int:
    codes = [code]
    while successors.get(codes[-1], code) not in codes:
        codes.append(successors[codes[-1]])
    return codes[-1]


def _number_courses(course_ids: list[str], current: Mapping[str, str]) -> dict[str, int]:
    """A number for each id, which every id equivalent to it shares."""
    numbers = {key: n for n, key in enumerate(dict.fromkeys(current.get(key, key) for key in course_ids))}
    return numbers | {old: numbers[new] for old, new in current.items() if new in numbers}

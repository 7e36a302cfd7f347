"""What a major's graduates took, less what a student has, laid out over the terms ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.data.calendar import Calendar

# A course is core if this share of a major's graduates took it, and one of its options down to the second share.
CORE_SHARE, OPTION_SHARE = 0.5, 0.1
# Below this share, many graduated without it, so it is no reason to stay longer.
REQUIRED_SHARE = 0.8
# A last term may be this much over the usual load, rather than leave a course or two for one more.
OVERLOAD = 1.15
# A course that all graduates took goes ahead of an option that they took this much of a degree earlier.
CORE_LEAD = 0.4
LONGEST_SEQUENCE = 4


class Rules:
    """What a catalogue adds to the records. This one, for a backtest, adds nothing."""

    def is_open(self, placed: Array, term: int) -> Array:
        """The courses that the student can take in `term`, after those `placed` in the path's earlier terms."""
        return np.ones(len(placed), bool)

    def with_requisites(self, courses: list[int], start: Start) -> list[int]:
        return courses

    def alongside(self, course: int, placed: Array, waiting: list[int]) -> list[int]:
        """Those of the `waiting` courses that must be taken with `course`."""
        return []


class Path(NamedTuple):
    # Each term with its courses, and the credits left in it for courses that the student chooses freely.
    terms: list[tuple[int, list[int], float]]
    # Credits that the student has, and that graduates' choices have room for.
    carried: float
    # Courses that found no term: their prerequisites cannot be met, or they do not run.
    unplaced: list[int]


@dataclass
class Start:
    """One student, for each course: the credits earned or under way, and whether it was tried without a pass."""

    held: Array
    credits: Array
    owed: Array
    # The courses registered for in the first term of the path.
    registered: list[int] = field(default_factory=list)


@dataclass
class Programme:
    """One major, as its graduates took it."""

    calendar: Calendar
    # For each course: its credits, the share who took it, and how far through their courses they were, from 0 to 1.
    credits: Array
    share: Array
    position: Array
    # Whether it earns its credits each time.
    repeatable: Array
    # The course that they took instead, never both.
    alternative: Array
    # The courses that came after it, for nearly all who took both.
    sequels: Array
    # Seasons x courses: whether it has lately run. Row 0 is for any season.
    runs: Array
    # Their median credits: in all, in courses too rare to be options, and a term.
    total: float
    free: float
    load: float

    def renumbered(self, codes: Sequence[tuple[int, int]]) -> Programme:
        """What graduates took under each old code counts for its new one."""
        share, position, runs = self.share.copy(), self.position.copy(), self.runs.copy()
        for old, new in codes:
            if share[old] > share[new]:
                share[new], position[new] = share[old], position[old]
            runs[:, old] = False
        return replace(self, share=share, position=position, runs=runs)

    def path(self, start: Start, term: int, rules: Rules) -> Path:
        is_common = self.share >= OPTION_SHARE
        free_used = min(start.credits[~is_common].sum(), self.free)
        carried = start.credits[is_common].sum() + free_used
        # A retake of a pass earns nothing.
        earns = self.credits * ((start.credits == 0) | self.repeatable)
        remaining = self.total - carried - earns[start.registered].sum()
        free_left = max(self.free - free_used - (earns * ~is_common)[start.registered].sum(), 0)
        lacking = set(rules.with_requisites(self._choose(start, remaining - free_left), start))
        free = max(remaining - earns[list(lacking)].sum(), 0.0)
        waiting = self._in_order(lacking, start, carried / max(self.total, 1e-6))
        terms, unplaced = self._schedule(waiting, free, start, term, rules)
        return Path(terms, float(carried), unplaced)

    def _choose(self, start: Start, budget: float) -> list[int]:
        """Every lacking course that seems required, and then the commonest others while the `budget` lasts."""
        is_required, has = self._seems_required(start), start.held.copy()
        has[start.registered] = True
        is_outgrown = self._has_sequel_among(has) & ~is_required
        # A course with no credits fits any budget. Such a one is remedial, and only for those on their way to it.
        is_under_way = start.owed | np.isin(np.arange(len(has)), self.sequels[has & (self.credits == 0)])
        is_needless = is_outgrown | ((self.credits == 0) & (self.share < CORE_SHARE) & ~is_under_way)
        candidates = np.flatnonzero((self.share >= OPTION_SHARE) & ~has & ~is_needless & self.runs[0])
        ranked = self._without_alternatives(candidates[(-self.share[candidates]).argsort(kind="stable")], has)
        fits = np.cumsum(self.credits[ranked]) - self.credits[ranked] / 2 <= budget
        return list(ranked[fits | is_required[ranked]].tolist())

    def _has_sequel_among(self, courses: Array) -> Array:
        return np.asarray(np.isin(self.sequels, np.flatnonzero(courses)).any(1))

    def _seems_required(self, start: Start) -> Array:
        return np.asarray(self.share >= np.where(start.owed, CORE_SHARE, REQUIRED_SHARE))

    def _without_alternatives(self, ranked: Array, has: Array) -> Array:
        """Of two alternatives, the one that the student has, or else the one ranked first."""
        chosen, kept = set(np.flatnonzero(has).tolist()), []
        for course in ranked.tolist():
            if self.alternative[course] not in chosen:
                chosen.add(course)
                kept.append(course)
        return np.array(kept, np.int64)

    def _in_order(self, courses: set[int], start: Start, progress: float) -> list[int]:
        """Failed core courses first. An early option is no more urgent for a student who is past its usual time."""
        is_core = self.share >= CORE_SHARE
        due = np.maximum(self.position, progress * ~is_core) - CORE_LEAD * self.share
        # A course goes ahead of its sequels, and so does what goes ahead of it.
        listed, sequels = np.array(sorted(courses), np.int64), self.sequels[sorted(courses)]
        for _ in range(LONGEST_SEQUENCE):
            soonest = np.where(np.isin(sequels, listed), due[sequels], np.inf).min(1, initial=np.inf)
            due[listed] = np.minimum(due[listed], soonest - 1e-3)
        return sorted(courses, key=lambda course: (not (start.owed[course] and is_core[course]), due[course], course))

    def _schedule(
        self, waiting: list[int], free: float, start: Start, term: int, rules: Rules
    ) -> tuple[list[tuple[int, list[int], float]], list[int]]:
        """Fills each term in the order of `waiting`, until a year passes in which nothing more fits."""
        calendar, credits = self.calendar, self.credits
        placed, chosen, smallest = np.zeros_like(start.held), list(start.registered), float(np.median(credits)) / 2
        terms: list[tuple[int, list[int], float]] = []
        idle, is_required = 0, self._seems_required(start)
        # A course holds its sequels back for a term, unless the student has already gone on without it.
        has_sequel = self._has_sequel_among(start.held)
        while (waiting or chosen or free > smallest) and idle < len(calendar.main_seasons):
            is_open = self.runs[calendar.season_index(np.asarray(term))] & rules.is_open(placed, term)
            is_last = credits[waiting + chosen].sum() + free <= OVERLOAD * self.load
            room = self.load * (OVERLOAD if is_last else 1) - credits[chosen].sum()
            for course in waiting:
                is_early = not is_last and course in self.sequels[chosen][~has_sequel[chosen]]
                if is_open[course] and course not in chosen and room > credits[course] / 2 and not is_early:
                    together = [own for own in (course, *rules.alongside(course, placed, waiting)) if own not in chosen]
                    chosen += together
                    room -= credits[together].sum()
            waiting = [course for course in waiting if course not in chosen]
            if is_last and not is_required[waiting].any():
                # Nobody stays another term for an option. They take something else.
                waiting, free = [], free + credits[waiting].sum()
            own_choice = min(free, room) if min(free, room) > smallest else 0.0
            terms.append((term, chosen, float(own_choice)))
            placed[chosen], free = True, free - own_choice
            idle = 0 if chosen or own_choice else idle + 1
            chosen, term = [], calendar.after(term)
        return terms[: len(terms) - idle], waiting

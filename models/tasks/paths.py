"""A path through a major: what its graduates took, less what the student has, laid out over the terms ahead."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, sample
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.records import NO_TERM, SMALLEST_GROUP, YEAR
from models.data.transcripts import IN_PROGRESS, Transcripts
from models.errors import UnsupportedError
from models.estimators.member import Blueprint
from models.evaluation.backtest import Backtest, Measure, Scores, Tested, assess
from models.tasks.courses import check_terms
from models.tasks.task import Task
from models.training.trainer import Trainer

# A course is core if this share of a major's graduates took it, and one of its options down to the second share.
CORE_SHARE, OPTION_SHARE = 0.5, 0.1
# Curricula change, so a major goes by the graduates of these last years, or else by its last so many.
RECENT_YEARS, FEWEST_RECENT = 4, 30
# A course that nobody has taken for so long is left out, and seasons go by as many years.
IDLE_YEARS = 2
TESTED_SHARE, MOST_TESTED = 0.2, 400
# A last term may be this much over the usual load, rather than leave a course or two for one more.
OVERLOAD = 1.15
# A course that all graduates took goes ahead of an option that they took this much of a degree earlier.
CORE_LEAD = 0.4


class Rules:
    """What a catalogue adds to the records. This one, for a backtest, adds nothing."""

    def is_open(self, held: Array, term: int) -> Array:
        """The courses that can be taken in `term` after those `held`."""
        return np.ones(len(held), bool)

    def with_requisites(self, courses: list[int], held: Array) -> list[int]:
        return courses

    def alongside(self, course: int, held: Array, waiting: list[int]) -> list[int]:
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


class PathTask(Task):
    name, title = "path", "Paths through a major"
    verdict = "A path from a graduate's early record holds {:.0%} of the courses that they went on to take."
    caution = "Do not use it as a degree audit. It is what graduates did, and knows no degree rules."
    base = "as many of the major's most common courses"
    measures = {
        "recall": Measure("later courses on the path", "The share of what a graduate went on to take."),
        "precision": Measure("path courses taken", "The share of the path that they did take."),
        "terms_error": Measure("error in terms left", "The base is the major's usual length, less the terms so far."),
    }
    # Programmes x courses. Programme 0 is all graduates together; the others follow the vocabulary's input majors.
    share: Tensor
    # How far through their credits graduates were when they took it, from 0 to 1.
    position: Tensor
    # For each programme: its graduates, and their median credits in all, in rare courses and a term, and terms.
    graduates: Tensor
    total: Tensor
    free: Tensor
    load: Tensor
    length: Tensor
    # Seasons x courses: whether it has lately run.
    runs: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        programmes, courses = 1 + len(blueprint.vocabulary.input_majors), len(blueprint.vocabulary)
        for name in ("share", "position"):
            self.register_buffer(name, torch.zeros(programmes, courses))
        for name in ("graduates", "total", "free", "load", "length"):
            self.register_buffer(name, torch.zeros(programmes))
        self.register_buffer("runs", torch.zeros(len(blueprint.calendar.seasons) + 1, courses, dtype=torch.bool))

    def start(self, history: Transcripts) -> Start:
        courses, held = len(self.blueprint.vocabulary), history.done | (history.status == IN_PROGRESS)
        credits = self.blueprint.vocabulary.credits_of(history.course, history.credits)
        has = np.bincount(history.course[held], minlength=courses) > 0
        owed = np.bincount(history.course[history.setback], minlength=courses) > 0
        return Start(has, np.bincount(history.course, credits * held, courses), owed & ~has)

    def forward(self, programme: int, start: Start, term: int, rules: Rules) -> Path:
        share, credits = self.share.numpy()[programme], self.blueprint.vocabulary.usual_credits
        common = share >= OPTION_SHARE
        carried = start.credits[common].sum() + min(start.credits[~common].sum(), self.free[programme].item())
        remaining = self.total[programme].item() - carried
        lacking = rules.with_requisites(self.choose(programme, start, remaining), start.held)
        free = max(remaining - credits[list({*lacking, *start.registered})].sum(), 0.0)
        progress = carried / max(self.total[programme].item(), 1e-6)
        position = np.maximum(self.position.numpy()[programme], progress * (share < CORE_SHARE)) - CORE_LEAD * share
        core_owed = start.owed & (share >= CORE_SHARE)
        waiting = sorted(set(lacking) - set(start.registered), key=lambda own: (~core_owed[own], position[own], own))
        terms, unplaced = self._schedule(waiting, free, self.load[programme].item(), start, term, rules)
        return Path(terms, float(carried), unplaced)

    def choose(self, programme: int, start: Start, remaining: float) -> list[int]:
        """Every lacking core course, then the commonest options, leaving graduates' usual room for rare ones."""
        share, credits = self.share.numpy()[programme], self.blueprint.vocabulary.usual_credits
        rare = start.credits[share < OPTION_SHARE].sum()
        budget = remaining - max(self.free[programme].item() - rare, 0)
        candidates = np.flatnonzero((share >= OPTION_SHARE) & ~start.held & self.runs.numpy()[0])
        ranked = candidates[(-share[candidates]).argsort(kind="stable")]
        fits = np.cumsum(credits[ranked]) - credits[ranked] / 2 <= budget
        return list(ranked[fits | (share[ranked] >= CORE_SHARE)].tolist())

    def _schedule(
        self, waiting: list[int], free: float, load: float, start: Start, term: int, rules: Rules
    ) -> tuple[list[tuple[int, list[int], float]], list[int]]:
        """Fills each term in the order of `waiting`, until a year passes in which nothing more fits."""
        calendar, credits = self.blueprint.calendar, self.blueprint.vocabulary.usual_credits
        held, chosen, smallest = start.held.copy(), list(start.registered), float(np.median(credits)) / 2
        terms: list[tuple[int, list[int], float]] = []
        idle = 0
        while (waiting or chosen or free > smallest) and idle < len(calendar.main_seasons):
            is_open = self.runs.numpy()[calendar.season_index(np.asarray(term))] & rules.is_open(held, term)
            is_last = credits[waiting + chosen].sum() + free <= OVERLOAD * load
            room = load * (OVERLOAD if is_last else 1) - credits[chosen].sum()
            for course in waiting:
                if is_open[course] and course not in chosen and room > credits[course] / 2:
                    together = [own for own in (course, *rules.alongside(course, held, waiting)) if own not in chosen]
                    chosen += together
                    room -= credits[together].sum()
            own_choice = min(free, room) if min(free, room) > smallest else 0.0
            terms.append((term, chosen, float(own_choice)))
            held[chosen], free = True, free - own_choice
            waiting = [course for course in waiting if course not in chosen]
            idle = 0 if chosen or own_choice else idle + 1
            chosen, term = [], calendar.after(term)
        return terms[: len(terms) - idle], waiting

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        self._fit(data, np.flatnonzero(data.finished))

    def _fit(self, data: Dataset, graduates: Array) -> None:
        rows, calendar = data.rows, data.calendar
        lately = rows.term > data.present.latest - IDLE_YEARS * YEAR
        self.runs.zero_()
        self.runs.numpy()[calendar.season_index(rows.term[lately]), rows.course[lately]] = True
        self.runs[0] = self.runs.any(0)
        self.graduates.zero_()
        for programme, members in _by_programme(data, graduates).items():
            members = members[(-rows.last_term[members]).argsort(kind="stable")]
            recent = np.count_nonzero(rows.last_term[members] > data.present.latest - RECENT_YEARS * YEAR)
            if len(members) >= SMALLEST_GROUP:
                self._fit_programme(programme, rows.take(members[: max(recent, FEWEST_RECENT)]))

    def _fit_programme(self, programme: int, rows: Transcripts) -> None:
        vocabulary, calendar, done = self.blueprint.vocabulary, self.blueprint.calendar, rows.where(rows.done)
        credits = vocabulary.credits_of(done.course, done.credits)
        takers = done.students_by_course(len(vocabulary))
        share = takers / rows.count
        position = done.position / done.lengths[done.student]
        main_terms = rows.total(rows.opens_term & np.isin(rows.term % YEAR, calendar.main_seasons))
        self.share[programme] = torch.tensor(share * (share >= OPTION_SHARE))
        counts = np.maximum(np.bincount(done.course, minlength=len(share)), 1)
        self.position[programme] = torch.tensor(np.bincount(done.course, position, len(share)) / counts) * (
            self.share[programme] > 0
        )
        self.graduates[programme] = rows.count
        self.total[programme] = float(np.median(done.total(credits)))
        self.free[programme] = float(np.median(done.total(credits * (share[done.course] < OPTION_SHARE))))
        self.load[programme] = max(float(np.median(done.total(credits) / np.maximum(main_terms, 1))), 1e-3)
        self.length[programme] = float(np.median(main_terms))

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest | None]:
        check_terms(data)
        graduates, rng = np.flatnonzero(data.finished & (data.rows.last_term != NO_TERM)), trainer.seeded()
        if len(graduates) < SMALLEST_GROUP:
            raise UnsupportedError(
                f"Fewer than {SMALLEST_GROUP} students have finished. Load degrees with `import --completions`."
            )
        recent = graduates[data.rows.last_term[graduates] > data.present.latest - RECENT_YEARS * YEAR]
        test = recent[sample(len(recent), min(MOST_TESTED, int(TESTED_SHARE * len(recent))), rng)]
        task = cls(blueprint, Layout())
        task._fit(data, np.setdiff1d(graduates, test))
        return task, task._measure(data, test, rng)

    def _measure(self, data: Dataset, test: Array, rng: np.random.Generator) -> Backtest | None:
        found: dict[str, list[list[float]]] = {"base": [], "blend": []}
        asked = []
        programmes = {int(own): key for key, members in sorted(_by_programme(data, test).items()) for own in members}
        for student, programme in programmes.items():
            rows = data.rows.take(np.array([student]))
            terms = np.unique(rows.term[np.isin(rows.term % YEAR, data.calendar.main_seasons)])
            if len(terms) < 2 or not self.graduates[programme]:
                continue
            stage = int(rng.integers(1, 1 + len(terms) // 2))
            start = self.start(rows.where(rows.term < terms[stage]))
            taken = set(rows.course[rows.done & ~start.held[rows.course]].tolist())
            path = self(programme, start, int(terms[stage]), Rules())
            listed = [course for _, courses, _ in path.terms for course in courses]
            common = (self.share.numpy()[programme] * ~start.held).argsort(kind="stable")[::-1][: len(listed)].tolist()
            answers = {"base": (common, self.length[programme].item() - stage), "blend": (listed, len(path.terms))}
            for name, (courses, terms_left) in answers.items():
                hits = len(taken.intersection(courses))
                found[name].append(
                    [hits / max(len(taken), 1), hits / max(len(courses), 1), abs(terms_left - len(terms) + stage)]
                )
            asked.append((student, int(terms[stage])))
        if len(asked) < SMALLEST_GROUP:
            return None
        figures = {name: dict(zip(self.measures, np.array(own).T, strict=True)) for name, own in found.items()}
        scores: Scores = {name: {key: float(v.mean()) for key, v in own.items()} for name, own in figures.items()}
        students, terms = np.array(asked).T
        tested = Tested(
            students, terms, {name: 1 - own["recall"] for name, own in figures.items()}, figures["blend"]["recall"]
        )
        errors = {"taken, but not on the path": (students, tested.loss["blend"])}
        quality = assess("recent graduates left out, from the first half of their records", tested, scores, {})
        # The base is a list without terms, so it cannot answer in the path's place.
        quality.served_by = "blend"
        return Backtest(quality, tested, {}, {}, errors)


def _by_programme(data: Dataset, graduates: Array) -> dict[int, Array]:
    index, members = data.vocabulary.input_major_index, {0: graduates.tolist()}
    for student in graduates.tolist():
        for major in data.final_majors[student]:
            if major in index:
                members.setdefault(1 + index[major], []).append(student)
    return {programme: np.array(own, np.int64) for programme, own in members.items()}

"""Paths through a major, learned from its recent graduates."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, quantile_by, sample
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.records import NO_TERM, SMALLEST_GROUP, YEAR
from models.data.transcripts import IN_PROGRESS, PASSED, RETAKE, Transcripts
from models.errors import UnsupportedError
from models.estimators.course_pairs import MOST_SEQUELS, NO_COURSE, alternatives, borne_out, sequels
from models.estimators.member import Blueprint
from models.estimators.scheduling import OPTION_SHARE, Programme, Rules, Start
from models.evaluation.backtest import Backtest, Measure, Scores, Tested, assess
from models.tasks.courses import check_terms
from models.tasks.task import Task
from models.training.trainer import Trainer

# Curricula change, so a major goes by the graduates of these last years, or else by its last so many.
RECENT_YEARS, FEWEST_RECENT = 4, 30
# A course that nobody has taken for so long is left out, and seasons go by as many years.
IDLE_YEARS = 2
TESTED_SHARE, MOST_TESTED = 0.2, 400
# A path and its base share nearly all their courses, so even a loss this slight is beyond chance. It is not reported.
SLIGHT_LOSS = 0.01
# So many of the latest graduates show such pairs; more would only cost memory.
MOST_COMPARED = 2000


class PathTask(Task):
    name, title = "path", "Paths through a major"
    verdict = "A path from a graduate's early record holds {:.0%} of the courses that they went on to take."
    caution = "Do not use it as a degree audit. It is what graduates did, and knows no degree rules."
    base = "a list of the major's most common courses, as long as the path"
    measures = {
        "recall": Measure("later courses on the path", "The share of what a graduate went on to take."),
        "precision": Measure("path courses taken", "The share of the path that they did take."),
        "terms_error": Measure("error in terms left", "The base is the major's usual length, less the terms so far."),
    }
    # Programmes x courses. Programme 0 is all graduates together; the others follow the vocabulary's input majors.
    share: Tensor
    # How far through their credits graduates were when they took it, from 0 to 1.
    position: Tensor
    # The course that graduates took instead of it, never both; or NO_COURSE.
    alternative: Tensor
    # Courses x MOST_SEQUELS, from all graduates: those that came after it, padded with NO_COURSE.
    sequels: Tensor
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
        self.register_buffer("alternative", torch.full((programmes, courses), NO_COURSE, dtype=torch.int32))
        self.register_buffer("sequels", torch.full((courses, MOST_SEQUELS), NO_COURSE, dtype=torch.int32))
        for name in ("graduates", "total", "free", "load", "length"):
            self.register_buffer(name, torch.zeros(programmes))
        self.register_buffer("runs", torch.zeros(len(blueprint.calendar.seasons) + 1, courses, dtype=torch.bool))

    def start(self, history: Transcripts) -> Start:
        courses, held = len(self.blueprint.vocabulary), history.done | (history.status == IN_PROGRESS)
        credits = self._credits(history)
        has = np.bincount(history.course[held], minlength=courses) > 0
        owed = np.bincount(history.course[history.setback], minlength=courses) > 0
        return Start(has, np.bincount(history.course, credits * held, courses), owed & ~has)

    def forward(self, programme: int) -> Programme:
        return Programme(
            calendar=self.blueprint.calendar,
            credits=self.blueprint.vocabulary.usual_credits,
            repeatable=self.blueprint.vocabulary.is_repeatable,
            share=self.share.numpy()[programme],
            position=self.position.numpy()[programme],
            alternative=self.alternative.numpy()[programme],
            sequels=self.sequels.numpy(),
            runs=self.runs.numpy(),
            total=self.total[programme].item(),
            free=self.free[programme].item(),
            load=self.load[programme].item(),
        )

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        self._fit(data, np.flatnonzero(data.finished))

    def _credits(self, rows: Transcripts) -> Array:
        """A course that is taken again after a pass in the lower half earns nothing more."""
        vocabulary, scale = self.blueprint.vocabulary, self.blueprint.scale
        is_modest = (rows.status == PASSED) & (rows.grade < (scale.height(scale.pass_mark) + 1) / 2)
        is_again = rows.follows(is_modest | rows.low_passes(vocabulary)) & (rows.attempt == RETAKE)
        is_again &= rows.attended & ~vocabulary.is_repeatable[rows.course]
        return np.asarray(vocabulary.credits_of(rows.course, rows.credits) * ~is_again)

    def _fit(self, data: Dataset, graduates: Array) -> None:
        rows, calendar = data.rows, data.calendar
        lately = rows.attended & (rows.term > data.present.latest - IDLE_YEARS * YEAR)
        self.runs.zero_()
        self.runs.numpy()[calendar.season_index(rows.term[lately]), rows.course[lately]] = True
        self.runs[0] = self.runs.any(0)
        self.graduates.zero_()
        self.alternative.fill_(NO_COURSE)
        first_ran = quantile_by(rows.course, rows.term, 0.0, len(data.vocabulary), data.present.coming)
        for programme, members in _by_programme(data, graduates).items():
            members = members[(-rows.last_term[members]).argsort(kind="stable")]
            recent = np.count_nonzero(rows.last_term[members] > data.present.latest - RECENT_YEARS * YEAR)
            if len(members) >= SMALLEST_GROUP:
                self._fit_programme(programme, _until_degree(data, members[: max(recent, FEWEST_RECENT)]), first_ran)

    def _fit_programme(self, programme: int, rows: Transcripts, first_ran: Array) -> None:
        vocabulary, calendar, done = self.blueprint.vocabulary, self.blueprint.calendar, rows.where(rows.done)
        credits = self._credits(done)
        share = _shares(done, rows.first_term, first_ran)
        position = done.position / done.lengths[done.student]
        main_terms = rows.where(rows.attended & np.isin(rows.term % YEAR, calendar.main_seasons)).terms_enrolled
        self.share[programme] = torch.tensor(share * (share >= OPTION_SHARE))
        counts = np.maximum(np.bincount(done.course, minlength=len(share)), 1)
        self.position[programme] = torch.tensor(np.bincount(done.course, position, len(share)) / counts) * (
            self.share[programme] > 0
        )
        latest = np.arange(min(done.count, MOST_COMPARED))
        found = alternatives(done.take(latest), vocabulary.department_index)
        inherited = borne_out(done, self.alternative[0].numpy())
        self.alternative[programme] = torch.tensor(np.where(found != NO_COURSE, found, inherited))
        if programme == 0:
            self.sequels[:] = torch.tensor(sequels(rows.take(latest), vocabulary.department_index))
        self.graduates[programme] = rows.count
        self.total[programme] = float(np.median(done.total(credits)))
        self.free[programme] = float(np.median(done.total(credits * (share[done.course] < OPTION_SHARE))))
        earned_here = done.total(credits * done.attended)
        self.load[programme] = max(float(np.median(earned_here / np.maximum(main_terms, 1))), 1e-3)
        self.length[programme] = float(np.median(main_terms))

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest | None]:
        check_terms(data)
        graduates, rng = np.flatnonzero(data.finished & (data.rows.last_term != NO_TERM)), trainer.seeded()
        if len(graduates) < SMALLEST_GROUP <= np.count_nonzero(data.graduation_term):
            raise UnsupportedError("Too few graduates' records are whole. Export earlier terms too.")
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
        # A student is tested in their own major, and only without one among all graduates.
        programmes = {int(own): key for key, members in sorted(_by_programme(data, test).items()) for own in members}
        students, terms, figures = [], [], []
        for student, programme in programmes.items():
            rows = _until_degree(data, np.array([student]))
            own_terms = np.unique(rows.term[rows.attended & np.isin(rows.term % YEAR, data.calendar.main_seasons)])
            if len(own_terms) > 1 and self.graduates[programme]:
                stage = int(rng.integers(1, 1 + len(own_terms) // 2))
                students.append(student)
                terms.append(own_terms[stage])
                figures.append(self._compare(programme, rows, own_terms, stage))
        if len(students) < SMALLEST_GROUP:
            return None
        by_model = dict(zip(("base", "blend"), np.array(figures).transpose(1, 2, 0), strict=True))
        scores: Scores = {
            name: dict(zip(self.measures, own.mean(1).tolist(), strict=True)) for name, own in by_model.items()
        }
        recall = {name: own[0] for name, own in by_model.items()}
        tested = Tested(
            np.array(students), np.array(terms), {name: 1 - own for name, own in recall.items()}, recall["blend"]
        )
        quality = assess("recent graduates left out, from the first half of their records", tested, scores, {})
        # The base is a list without terms, so it cannot answer in the path's place.
        quality.served_by = "blend"
        quality.clearly_worse &= bool(recall["base"].mean() - recall["blend"].mean() > SLIGHT_LOSS)
        return Backtest(quality, tested, {}, {}, {"taken, but not on the path": (tested.student, tested.loss["blend"])})

    def _compare(self, programme: int, rows: Transcripts, terms: Array, stage: int) -> list[list[float]]:
        """The `measures` of the base and of the path, for one graduate after `stage` of their `terms`."""
        start = self.start(rows.where(rows.term < terms[stage]))
        taken = set(rows.course[rows.done & ~start.held[rows.course]].tolist())
        path = self(programme).path(start, int(terms[stage]), Rules())
        listed = [course for _, courses, _ in path.terms for course in courses]
        common = (self.share.numpy()[programme] * ~start.held).argsort(kind="stable")[::-1][: len(listed)].tolist()

        def measures(courses: list[int], terms_left: float) -> list[float]:
            hits = len(taken.intersection(courses))
            return [hits / max(len(taken), 1), hits / max(len(courses), 1), abs(terms_left - (len(terms) - stage))]

        return [measures(common, self.length[programme].item() - stage), measures(listed, len(path.terms))]


def _until_degree(data: Dataset, graduates: Array) -> Transcripts:
    """What they took afterwards, as for a master's, is no part of it."""
    rows, degree = data.rows.take(graduates), data.graduation_term[graduates]
    return rows.before(np.where(degree > rows.first_term, degree, rows.last_term) + 1)


def _shares(done: Transcripts, began: Array, first_ran: Array) -> Array:
    """Who took each course. A newer one goes by the graduates who began once it ran, where there are enough."""
    could = len(began) - np.sort(began).searchsorted(first_ran)
    took = done.where(began[done.student] >= first_ran[done.course]).students_by_course(len(first_ran))
    of_all = done.students_by_course(len(first_ran)) / len(began)
    return np.where(could >= SMALLEST_GROUP, took / np.maximum(could, 1), of_all)


def _by_programme(data: Dataset, graduates: Array) -> dict[int, Array]:
    index, members = data.vocabulary.input_major_index, {0: graduates.tolist()}
    for student in graduates.tolist():
        for major in data.final_majors[student]:
            if major in index:
                members.setdefault(1 + index[major], []).append(student)
    return {programme: np.array(own, np.int64) for programme, own in members.items()}

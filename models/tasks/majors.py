"""Majors: where students with a similar record ended."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import Self

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, sample
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.records import NO_TERM, SMALLEST_GROUP, YEAR
from models.data.transcripts import Transcripts
from models.data.vocabulary import Vocabulary
from models.errors import UnsupportedError
from models.estimators.features import ChoiceQuery
from models.estimators.major_models import MajorConfig, MajorExamples, MajorMlp, MajorShares, NaiveBayes
from models.estimators.member import Blueprint
from models.evaluation.backtest import CALIBRATION, Backtest, Measure, Scores, Tested, assess
from models.evaluation.metrics import calibration, means_by
from models.evaluation.splits import (
    FEWEST_STUDENTS,
    MOST_QUESTIONS,
    TEST,
    TRAIN,
    VALIDATION,
    split_students,
    term_starts,
)
from models.tasks.task import Task
from models.training.blending import ClassBlend
from models.training.trainer import Trainer


class MajorTask(Task):
    name, title = "majors", "Likely majors"
    verdict = "From a student's early years, the first major listed is the one they end in {:.0%} of the time."
    caution = "Do not use it to urge or discourage a major. It says what similar students did."
    base = "the commonest major, given the declared one where that is known"
    loss = "squared error"
    measures = {
        "error": Measure("first choice wrong", "The share of students whose major is not the first listed."),
        "top3_error": Measure("not in the first three", "The share whose major is not among the first three."),
        "calibration_error": CALIBRATION,
    }
    member_types = {"base": MajorShares, "mlp": MajorMlp, "bayes": NaiveBayes}
    support: Tensor
    # Whether each has been closed or renamed.
    discontinued: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.config, self.blend = blueprint.settings(MajorConfig), ClassBlend()
        self.register_buffer("support", torch.zeros(len(blueprint.vocabulary.majors), dtype=torch.int64))
        self.register_buffer("discontinued", torch.zeros(len(self.support), dtype=torch.bool))

    def forward(self, query: ChoiceQuery, model: str = "blend") -> Array:
        """Students x majors. An empty transcript gets the base's shares."""
        scores, model = self._scores(query), self.serving(model)
        chances = scores["base"].numpy()
        if model != "base":
            own = self.blend(scores) if model == "blend" else scores[model].softmax(1)
            chances = np.where(query.history.lengths[:, None] > 0, own.numpy(), chances)
        if (discontinued := self.discontinued.numpy()).any():
            chances = chances * ~discontinued
            chances /= chances.sum(1, keepdims=True)
        return chances

    @classmethod
    def prepare(cls, data: Dataset, blueprint: Blueprint) -> None:
        vocabulary = data.vocabulary
        vocabulary.majors = sorted({*own for own in final_majors(data, blueprint).values()})
        vocabulary.input_majors = vocabulary.majors + sorted(data.often_declared().difference(vocabulary.majors))

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest]:
        labels = checked_labels(data, blueprint)
        rng, students = trainer.seeded(), np.flatnonzero(labels.any(1))
        part = split_students(len(students), rng)
        task = cls(blueprint, Layout(members=list(cls.member_types), inputs=["declared"] * data.declared_at_the_time))
        validation = task._early_years(data, labels, students[part == VALIDATION])
        task._fit(_prefixes(data, labels, students[part == TRAIN]), trainer, validation)
        with torch.no_grad():
            task.blend.fit(task._scores(validation.query()), validation.truth())
            return task, task._measure(data, labels, students[part == TEST], trainer)

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        labels = checked_labels(data, self.blueprint)
        self.restart(trainer)
        self._fit(_prefixes(data, labels, np.flatnonzero(labels.any(1))), trainer, None)
        self.discontinued = torch.from_numpy(_discontinued(data))

    def _scores(self, query: ChoiceQuery) -> dict[str, Tensor]:
        return {name: torch.from_numpy(member(query)) for name, member in self.members.items()}

    def _fit(self, training: MajorExamples, trainer: Trainer, validation: MajorExamples | None) -> None:
        self.support = torch.tensor(np.count_nonzero(training.labels[np.unique(training.students)], axis=0))
        for name in self.members:
            self.member(name).fit(training, trainer, validation)

    def _early_years(self, data: Dataset, labels: Array, students: Array) -> MajorExamples:
        ends = data.rows.first_term[students] + self.config.early_years * YEAR - 1
        return MajorExamples(data, students, ends, labels)

    def _measure(self, data: Dataset, labels: Array, students: Array, trainer: Trainer) -> Backtest:
        test, truth = self._early_years(data, labels, students), labels[students]
        chances = {name: self(test.query(), name) for name in ("base", "mlp", "blend")}
        right = {name: _hits(chance, truth, 1) for name, chance in chances.items()}
        scores: Scores = {
            name: {
                "error": float(1 - right[name].mean()),
                "top3_error": float(1 - _hits(chance, truth, 3).mean()),
                "calibration_error": calibration(chance.max(1), right[name])[0],
            }
            for name, chance in chances.items()
        }
        # Where most keep their declared major, first choices differ for a handful of students, and decide by luck.
        loss = {name: np.square(chance - truth).sum(1) for name, chance in chances.items()}
        tested = Tested(students, test.terms + 1, loss, right["blend"])
        held_out = f"students left out of training, from their first {self.config.early_years} years"
        prefixes = _prefixes(data, labels, students)
        some = sample(len(prefixes.students), MOST_QUESTIONS, trainer.seeded())
        query = prefixes.query(some)
        plots = {
            "calibration": calibration(chances["blend"].max(1), right["blend"])[1],
            "accuracy_by_terms": means_by(
                query.history.terms_enrolled, _hits(self(query), prefixes.truth(some).numpy(), 1)
            ),
        }
        quality = assess(held_out, tested, scores, self.blend.shares())
        return Backtest(quality, tested, trainer.curves, plots, {"first choice wrong": (students, ~right["blend"])})


def final_majors(data: Dataset, blueprint: Blueprint) -> dict[int, list[str]]:
    """For graduates, and students who got past the early years: their majors, or else their main later department."""
    rows, early_years = data.rows, blueprint.settings(MajorConfig).early_years
    later = rows.where((rows.term - rows.first_term[rows.student] >= early_years * YEAR) & (rows.term != NO_TERM))
    if not any(data.final_majors):
        return _main_departments(later, data.vocabulary)
    settled = (later.lengths > 0) | ((data.graduation_term != NO_TERM) & (rows.first_term != NO_TERM))
    return {student: own for student in np.flatnonzero(settled).tolist() if (own := data.final_majors[student])}


def checked_labels(data: Dataset, blueprint: Blueprint) -> Array:
    if data.calendar.last == NO_TERM:
        raise UnsupportedError("The records have no terms, so early years cannot be told from later ones.")
    known, vocabulary = final_majors(data, blueprint), data.vocabulary
    if len(known) >= FEWEST_STUDENTS and len(vocabulary.majors) < 2:
        raise UnsupportedError("The records show fewer than two majors or departments to choose from.")
    if len(known) < 2 * FEWEST_STUDENTS:
        years = blueprint.settings(MajorConfig).early_years
        raise UnsupportedError(f"Fewer than {2 * FEWEST_STUDENTS} students have a major and got past {years} years.")
    labels = np.zeros((data.rows.count, len(vocabulary.majors)), np.float32)
    for student, majors in known.items():
        labels[student, [vocabulary.input_major_index[major] for major in majors]] = 1 / len(majors)
    return labels


def _discontinued(data: Dataset) -> Array:
    """For each major, whether no student of the latest term has it, though by its size several would."""
    is_current = (data.rows.last_term >= data.present.last_full).tolist()
    ever = Counter(major for record in data.records for major in record.declared_majors)
    now = Counter(major for record in compress(data.records, is_current) for major in record.declared_majors)
    expected = {major: students * now.total() / ever.total() for major, students in ever.items()}
    gone = np.array([not now[major] and expected.get(major, 0) >= SMALLEST_GROUP for major in data.vocabulary.majors])
    # If all have new names, the old ones still say more than nothing.
    return np.asarray(gone & (2 * gone.sum() <= len(gone)))


def _prefixes(data: Dataset, labels: Array, students: Array) -> MajorExamples:
    return MajorExamples(data, *term_starts(data.rows, np.isin(data.rows.student, students)), labels)


def _main_departments(later: Transcripts, vocabulary: Vocabulary) -> dict[int, list[str]]:
    named = later.where(np.array([name is not None for name in vocabulary.departments])[later.course])
    pair = (named.student << 32) + vocabulary.department_index[named.course]
    _, first, counts = np.unique(pair, return_index=True, return_counts=True)
    rows = first[counts.argsort(kind="stable")]
    # A later entry replaces an earlier one, so each student keeps their largest department.
    main = dict(zip(named.student[rows].tolist(), named.course[rows].tolist(), strict=True))
    return {student: [str(vocabulary.departments[course])] for student, course in main.items()}


def _hits(chances: Array, labels: Array, top: int) -> Array:
    return np.asarray(np.take_along_axis(labels, (-chances).argsort(1)[:, :top], 1).any(1))

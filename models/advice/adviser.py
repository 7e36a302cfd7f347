"""The one path from records to answers. A single student is a caseload of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from models.advice.eligibility import Eligibility, Standing
from models.advice.listing import Listing, rounded, top
from models.arrays import Array
from models.data.records import Course, Record
from models.data.transcripts import Attempts, Transcripts, by_column, encode
from models.data.vocabulary import department_of, departments_named
from models.errors import UnsupportedError
from models.evaluation.backtest import Task
from models.tasks.forecaster import Forecaster

Horizon = Literal["next_term", "later"]
Model = TypeVar("Model")


@dataclass
class Caseload:
    records: Sequence[Record]
    history: Transcripts
    # The term that each student's forecasts are for.
    terms: Array
    attempts: Attempts


class Adviser:
    def __init__(self, forecaster: Forecaster, catalogue: Mapping[str, Course]) -> None:
        self.forecaster, self.manifest = forecaster, forecaster.manifest
        self.vocabulary, self.scale = self.manifest.vocabulary, self.manifest.scale
        self.eligibility = Eligibility(forecaster, catalogue)
        courses = self.eligibility.courses
        self.course_ids, self.major_names = _texts(self.vocabulary.course_ids), _texts(self.vocabulary.majors)
        self.titles = _texts([course.title for course in courses])
        self.departments = np.array([department_of(course) or "" for course in courses])
        self.department_names = set(self.departments.tolist())
        self.students = forecaster.facts.students.numpy()

    def need(self, task: Task, model: Model | None) -> Model:
        if model is None:
            raise UnsupportedError(self.manifest.skipped[task])
        return model

    def read(self, records: Sequence[Record], term: int | None = None) -> Caseload:
        """Without `term`, each student is forecast for the term after the model's last, or their own if later."""
        calendar = self.manifest.calendar
        terms = [term or calendar.after(max(calendar.last, record[-1][1] if record else 0)) for record in records]
        attempts = by_column(records)
        return Caseload(records, encode(attempts, self.vocabulary, self.scale), np.array(terms, np.int64), attempts)

    def unknown(self, cases: Caseload, asked: Sequence[str] = ()) -> list[list[str]]:
        """For each student, the courses on their record or asked for that the model has not seen."""
        index, found = self.vocabulary.index, []
        for record, known in zip(cases.records, cases.history.lengths.tolist(), strict=True):
            taken = [row[0] for row in record] if known < len(record) else []
            found.append([course_id for course_id in dict.fromkeys([*taken, *asked]) if course_id not in index])
        return found

    def major_chances(self, cases: Caseload) -> Array:
        return np.asarray(self.need("majors", self.forecaster.majors)(cases.history))

    def majors(self, cases: Caseload, limit: int) -> Listing:
        student, major, chance = top(self.major_chances(cases), limit)
        support = self.need("majors", self.forecaster.majors).support.numpy()[major]
        columns = {"major": self.major_names[major], "probability": rounded(chance, 7), "support": support}
        return Listing(student, major, columns)

    def course_chances(self, cases: Caseload, horizon: Horizon) -> Array:
        return np.asarray(self.need(horizon, getattr(self.forecaster, horizon))(cases.history, cases.terms))

    def courses(self, cases: Caseload, horizon: Horizon, limit: int, department: str = "") -> Listing:
        """Each student's likeliest courses among those they can take."""
        listed, chance = self._best_open(cases, self.course_chances(cases, horizon), horizon, limit, department)
        return self._with_chance(listed, chance)

    def named(self, cases: Caseload, course_ids: Sequence[str], horizon: Horizon = "next_term") -> Listing:
        """The known ones of `course_ids`, for each student, with whatever stands in the way."""
        ids = [course_id for course_id in dict.fromkeys(course_ids) if course_id in self.vocabulary.index]
        index = np.array([self.vocabulary.index[course_id] for course_id in ids] * len(cases.records), np.int64)
        student, standing = np.arange(len(cases.records)).repeat(len(ids)), self.eligibility.standing(cases.attempts)
        obstacles = np.empty(len(index), object)
        for entry, (own, course) in enumerate(zip(student.tolist(), index.tolist(), strict=True)):
            term = int(cases.terms[own]) if horizon == "next_term" and cases.terms[own] else None
            obstacles[entry] = self.eligibility.obstacles(standing, own, course, term)
        listed = self._list(standing, student, index)
        return listed.with_columns(course_id=_texts(ids * len(cases.records)), obstacles=obstacles)

    def named_courses(self, cases: Caseload, course_ids: Sequence[str], horizon: Horizon) -> Listing:
        listed = self.named(cases, course_ids, horizon)
        # The models forecast only courses not yet passed.
        ahead = [all(obstacle["code"] != "passed" for obstacle in found) for found in listed.columns["obstacles"]]
        chance = self.course_chances(cases, horizon)[listed.student, listed.index] * ahead
        return self._with_chance(listed, chance).by_falling(chance)

    def likely(self, cases: Caseload, limit: int, department: str = "") -> Listing:
        """The courses that grades and pass chances cover by default."""
        if self.forecaster.next_term is not None:
            return self.courses(cases, "next_term", limit, department)
        # With no order of courses to learn from: those most taken by students with the same courses.
        process = (self.forecaster.grades or self.need("pass", self.forecaster.passing)).process
        assert process is not None
        scores = (process.kinship(cases.history) ** 2 + 1e-3) * self.students
        return self._best_open(cases, scores, "next_term", limit, department)[0]

    def in_department(self, department: str) -> Array:
        named = departments_named(department, self.department_names)
        return np.isin(self.departments, np.array(list(named), str)) if department else np.asarray(True)

    def to_points(self, grade: Array) -> Array:
        return rounded(grade.astype(np.float64) * self.scale.span + self.scale.worst, 4)

    def _best_open(
        self, cases: Caseload, scores: Array, horizon: Horizon, limit: int, department: str
    ) -> tuple[Listing, Array]:
        standing = self.eligibility.standing(cases.attempts)
        is_open = self.eligibility.open_courses(standing, cases.terms if horizon == "next_term" else None)
        if department:
            is_open &= self.in_department(department)
        student, index, score = top(scores * is_open - ~is_open, limit)
        return self._list(standing, student, index), score

    def _list(self, standing: Standing, student: Array, index: Array) -> Listing:
        retake = self.eligibility.retakes(standing, student, index)
        columns = {"course_id": self.course_ids[index], "title": self.titles[index], "retake": retake}
        return Listing(student, index, columns)

    def _with_chance(self, listed: Listing, chance: Array) -> Listing:
        return listed.with_columns(probability=rounded(chance, 9), support=self.students[listed.index])


def _texts(values: Sequence[str | None]) -> Array:
    return np.array(values, object)

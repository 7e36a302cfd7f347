"""The one path from records to answers. A single student is a caseload of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from models.advice.caseload import Caseload
from models.advice.eligibility import Eligibility
from models.advice.listing import Listing, rounded, top
from models.arrays import Array, moved
from models.data.declarations import NO_MAJOR, major_inputs
from models.data.records import NO_TERM, Course, Record
from models.data.terms import Present
from models.data.transcripts import by_column, encode
from models.data.vocabulary import department_of, departments_named
from models.estimators.features import ChoiceQuery
from models.estimators.progress_features import CLASS_YEARS
from models.estimators.registrations import Registrations
from models.tasks.findings import doubts_about
from models.tasks.forecaster import Forecaster
from models.tasks.grades import GradeTask
from models.tasks.later import LaterTask
from models.tasks.majors import MajorTask
from models.tasks.next_term import NextTermTask
from models.tasks.passing import PassTask
from models.tasks.progress import ProgressTask

Horizon = Literal["next_term", "later"]
# However far registration has come, some of those who return have yet to register.
MOST_REGISTERED_SHARE = 0.9
# Seniors often register first. A class year's share is shrunk to everyone's as if it had so many more students.
YEAR_PRIOR_STUDENTS = 20


@dataclass
class Campus:
    """What the database says of the institution today. It follows imports, with no training."""

    present: Present
    catalogue: Mapping[str, Course] = field(default_factory=dict)
    # Registrations for the coming term by course, and a sample of current students' records.
    registrations: Mapping[str, int] = field(default_factory=dict)
    sample: Sequence[Record] = ()
    # Whether the degrees on record end before the latest term.
    degrees_lag: bool = False


class Adviser:
    def __init__(self, forecaster: Forecaster, campus: Campus) -> None:
        self.forecaster, self.manifest, self.present = forecaster, forecaster.manifest, campus.present
        self.vocabulary, self.scale = self.manifest.vocabulary, self.manifest.scale
        self.eligibility = Eligibility(forecaster, campus.catalogue, self.present.latest, campus.registrations)
        courses = self.eligibility.courses
        self.course_ids, self.major_names = _texts(self.vocabulary.course_ids), _texts(self.vocabulary.majors)
        self.titles = _texts([course.title for course in courses])
        self.conditions = _texts([course.conditions for course in courses])
        self.departments = np.array([department_of(course) or "" for course in courses])
        self.department_names = set(self.departments.tolist())
        self.degrees_lag = campus.degrees_lag
        self.students = forecaster.facts.students.numpy()
        self.doubts = {task: doubts_about(self.manifest, task) for task in self.manifest.tasks}
        # Registrations for the courses that training did not see.
        self.new_courses = {key: n for key, n in campus.registrations.items() if key not in self.vocabulary.index}
        self.registrations: Registrations | None = None
        # By class year: of the students who will return in the coming term, the share who have registered.
        self.registered_shares = np.zeros(CLASS_YEARS)
        if campus.registrations and campus.sample and self.manifest.calendar.last:
            self._observe(campus)

    def read(self, records: Sequence[Record], term: int = NO_TERM, major: str = "") -> Caseload:
        """For `term`, or else the coming one; and supposing that the students go on in `major`."""
        attempts, index = by_column(records), self.vocabulary.input_major_index
        history = encode(attempts, self.vocabulary, self.scale, self.present.strays)
        declared = major_inputs([record.declared_majors for record in records], index)
        supposed = np.full(declared.shape, NO_MAJOR)
        if major:
            # Those who go on in a major have declared it.
            supposed[:, 0] = index[major]
            declared = supposed
        term = term or self.present.coming
        return Caseload(
            records, attempts, history, term, declared, supposed, self.present, self.eligibility, self.manifest
        )

    def unknown(self, cases: Caseload, asked: Sequence[str] = ()) -> list[list[str]]:
        """For each student, the courses on their record or asked for that the model has not seen."""
        index, found = self.vocabulary.index, []
        for record, known in zip(cases.records, cases.history.lengths.tolist(), strict=True):
            taken = [attempt.course_id for attempt in record.attempts] if known < len(record.attempts) else []
            found.append([course_id for course_id in dict.fromkeys([*taken, *asked]) if course_id not in index])
        return found

    def major_chances(self, cases: Caseload) -> Array:
        query = ChoiceQuery(cases.history, cases.terms, cases.history, cases.declared, cases.supposed)
        return np.asarray(self.forecaster.need(MajorTask)(query))

    def majors(self, cases: Caseload, limit: int) -> Listing:
        student, major, chance = top(self.major_chances(cases), limit)
        support = self.forecaster.need(MajorTask).support.numpy()[major]
        columns = {"major": self.major_names[major], "probability": rounded(chance, 7), "support": support}
        return Listing(student, major, columns)

    def registrations_for(self, term: int) -> Registrations | None:
        return self.registrations if term == self.present.coming else None

    def course_chances(self, cases: Caseload, horizon: Horizon) -> Array:
        """Students x courses, whether or not they can be taken. A registration is supposed to be kept."""
        if horizon == "next_term":
            chances = self.forecaster.need(NextTermTask)(cases.query, self.registrations_for(cases.term))
        else:
            chances = self.forecaster.need(LaterTask)(cases.query)
        if self.eligibility.superseded:
            chances = np.minimum(moved(chances, self.eligibility.superseded), 1)
        if horizon == "later" and self.forecaster.get(NextTermTask):
            # Later includes next term, of which newer cohorts and registrations say more.
            np.maximum(chances, self.course_chances(cases, "next_term"), out=chances)
        chances[cases.query.registered.student, cases.query.registered.course] = 1
        return np.asarray(chances)

    def courses(self, cases: Caseload, horizon: Horizon, limit: int, department: str = "") -> Listing:
        """Each student's registrations, and their likeliest courses among those they can take."""
        listed, chance = self._best_open(cases, self.course_chances(cases, horizon), horizon, limit, department)
        return self._with_chance(listed, chance)

    def named(self, cases: Caseload, course_ids: Sequence[str], horizon: Horizon = "next_term") -> Listing:
        """The known ones of `course_ids`, for each student, with whatever stands in the way."""
        ids = [course_id for course_id in dict.fromkeys(course_ids) if course_id in self.vocabulary.index]
        index = np.array([self.vocabulary.index[course_id] for course_id in ids] * len(cases.records), np.int64)
        student, obstacles = np.arange(len(cases.records)).repeat(len(ids)), np.empty(len(index), object)
        term = cases.term if horizon == "next_term" and cases.term else None
        for entry, (own, course) in enumerate(zip(student.tolist(), index.tolist(), strict=True)):
            obstacles[entry] = self.eligibility.obstacles(cases.states, own, course, term)
        listed = self._list(cases, student, index)
        return listed.with_columns(course_id=_texts(ids * len(cases.records)), obstacles=obstacles)

    def named_courses(self, cases: Caseload, course_ids: Sequence[str], horizon: Horizon) -> Listing:
        listed = self.named(cases, course_ids, horizon)
        # The models forecast only courses that are neither passed nor under way.
        codes = [{obstacle["code"] for obstacle in found} for found in listed.columns["obstacles"]]
        ahead = listed.columns["registered"] | np.array([not own & {"passed", "in_progress"} for own in codes], bool)
        chance = self.course_chances(cases, horizon)[listed.student, listed.index] * ahead
        return self._with_chance(listed, chance).by_falling(chance)

    def likely(self, cases: Caseload, limit: int, department: str = "") -> Listing:
        """The courses that grades and pass chances cover by default."""
        if self.forecaster.get(NextTermTask):
            return self.courses(cases, "next_term", limit, department)
        # With no order of courses to learn from: those most taken by students with the same courses.
        process = (self.forecaster.get(GradeTask) or self.forecaster.need(PassTask)).process
        assert process is not None
        scores = (process.similarity(cases.history) ** 2 + 1e-3) * self.students
        return self._best_open(cases, scores, "next_term", limit, department)[0]

    def in_department(self, department: str) -> Array:
        named = departments_named(department, self.department_names)
        return np.isin(self.departments, np.array(list(named), str)) if department else np.asarray(True)

    def to_points(self, grade: Array) -> Array:
        return rounded(grade.astype(np.float64) * self.scale.span + self.scale.worst, 4)

    def _observe(self, campus: Campus) -> None:
        cases, counts = self.read(campus.sample), np.zeros(len(self.vocabulary))
        for course_id in campus.registrations.keys() & self.vocabulary.index.keys():
            counts[self.vocabulary.index[course_id]] += campus.registrations[course_id]
        if courses := self.forecaster.get(NextTermTask):
            self.registrations = courses.observe(cases.query, counts)
        if progress := self.forecaster.get(ProgressTask):
            continuing = np.array(
                [own.kind == "enrolled" and own.last_term >= self.present.last_full for own in cases.standings]
            )
            query = cases.progress_query()
            year = progress.features.class_year(query.history)
            registered = np.bincount(year, continuing & [own.registered for own in cases.standings], CLASS_YEARS)
            expected = np.bincount(year, continuing * progress(query).returning, CLASS_YEARS)
            overall = registered.sum() / max(expected.sum(), 1)
            shares = (registered + YEAR_PRIOR_STUDENTS * overall) / (expected + YEAR_PRIOR_STUDENTS)
            self.registered_shares = np.minimum(shares, MOST_REGISTERED_SHARE)

    def _best_open(
        self, cases: Caseload, scores: Array, horizon: Horizon, limit: int, department: str
    ) -> tuple[Listing, Array]:
        is_open = self.eligibility.open_courses(cases.states, cases.term if horizon == "next_term" else None)
        is_open[cases.query.registered.student, cases.query.registered.course] = True
        if department:
            is_open &= self.in_department(department)
        student, index, score = top(scores * is_open - ~is_open, limit)
        return self._with_lacking_prerequisites(cases, self._list(cases, student, index)), score

    def _with_lacking_prerequisites(self, cases: Caseload, listed: Listing) -> Listing:
        """A registration stands even where its prerequisite has since been failed, and the adviser must see that."""
        registered = np.flatnonzero(listed.columns["registered"])
        if not (len(registered) and self.eligibility.groups):
            return listed
        lacks = self.eligibility.lacks_prerequisite(cases.states, listed.student[registered], listed.index[registered])
        if not lacks.any():
            return listed
        obstacles = np.full(len(listed.index), None, object)
        for entry in registered[lacks]:
            obstacles[entry] = self.eligibility.unmet(cases.states, listed.student[entry], listed.index[entry])
        return listed.with_columns(obstacles=obstacles)

    def _list(self, cases: Caseload, student: Array, index: Array) -> Listing:
        columns = {
            "course_id": self.course_ids[index],
            "title": self.titles[index],
            "retake": self.eligibility.retakes(cases.states, student, index),
            "registered": cases.query.registered.marks(len(self.vocabulary))[student, index],
            "conditions": self.conditions[index],
        }
        return Listing(student, index, columns)

    def _with_chance(self, listed: Listing, chance: Array) -> Listing:
        return listed.with_columns(probability=rounded(chance, 9), support=self.students[listed.index])


def without_declared(cases: Caseload) -> Caseload:
    """For the forecast from the transcript alone."""
    return replace(cases, declared=np.full(cases.declared.shape, NO_MAJOR))


def _texts(values: Sequence[str | None]) -> Array:
    return np.array(values, object)

"""A record as a sparse input vector, for the networks that forecast what a student will choose."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.data.declarations import MAJORS_READ, NO_MAJOR
from models.data.transcripts import IN_PROGRESS, Transcripts
from models.estimators.member import Blueprint

# Students with more terms than this count as being at the same stage.
STAGES = 16
# Grades are centred on about the usual one, from 0 (worst) to 1 (best).
USUAL_GRADE = 0.7


@dataclass
class ChoiceQuery:
    history: Transcripts
    # The term asked about, and each student's registrations for it.
    terms: Array
    registered: Transcripts
    # Students x MAJORS_READ: the majors declared now, and those that the student is supposed to go on in.
    declared: Array
    supposed: Array

    @classmethod
    def of(cls, history: Transcripts, terms: Array) -> ChoiceQuery:
        """From the transcript alone."""
        no_majors = np.full((history.count, MAJORS_READ), NO_MAJOR)
        return cls(history, terms, history.where(np.zeros(len(history), bool)), no_majors, no_majors)

    def take(self, students: Array) -> ChoiceQuery:
        history, registered = self.history.take(students), self.registered.take(students)
        return ChoiceQuery(history, self.terms[students], registered, self.declared[students], self.supposed[students])


def stage_of(history: Transcripts) -> Array:
    return np.minimum(history.terms_enrolled, STAGES - 1)


def is_running(history: Transcripts) -> Array:
    """For each student, whether most of their last term is still in progress."""
    latest = history.in_last_term
    return np.asarray(2 * history.total(latest & (history.status == IN_PROGRESS)) > history.total(latest))


class Features:
    """Each row switches on its course, tier and department, and once more if it is from the latest term.

    Tiers and departments let rare courses borrow from their neighbours.
    """

    def __init__(self, blueprint: Blueprint, use_grades: bool, seasonal: bool) -> None:
        self.seasonal = seasonal
        self.vocabulary = vocabulary = blueprint.vocabulary
        self.calendar, self.optional, self.use_grades = blueprint.calendar, blueprint.inputs, use_grades
        course, tier, department = np.arange(len(vocabulary)), vocabulary.tier_index, vocabulary.department_index
        self.size = 0
        # Taken: course, tier, department. Taken last term: course, department. Then the grade, and a setback.
        blocks = [course, tier, department, course, department, department, course]
        self.row_inputs = np.stack([block + self._reserve(int(block.max()) + 1) for block in blocks], 1)
        self.stage = self._reserve(STAGES)
        self.season = self._reserve(len(self.calendar.seasons) + 1)
        sizes = {"running": 2} | dict.fromkeys(["declared", "supposed"], len(vocabulary.input_majors) + 1)
        self.starts = {name: self._reserve(size) for name, size in sizes.items() if name in self.optional}

    def of_rows(self, history: Transcripts) -> tuple[Array, Array, Array]:
        """The inputs that are on, where each student's begin, and their values."""
        student = history.student
        # Long and short records give sums of about the same size.
        scale = ((history.lengths + 4.0) ** -0.5 * 2)[student]
        values = np.zeros((len(history), self.row_inputs.shape[1]), np.float32)
        values[:, :3] = scale[:, None]
        values[:, 3:5] = history.in_last_term[:, None] * 0.5
        if self.use_grades:
            values[:, 5] = (history.grade - USUAL_GRADE) * scale * 2
            values[:, 6] = history.setback | history.low_passes(self.vocabulary)
        on = np.flatnonzero(np.abs(values) > 0)
        offsets = on.searchsorted(history.offsets * values.shape[1])
        return self.row_inputs[history.course].take(on), offsets, values.take(on)

    def of_students(self, query: ChoiceQuery) -> Array:
        """Students x inputs that are on: the stage, the season asked about, and the optional inputs."""
        season = self.calendar.season_index(query.terms * self.seasonal)
        columns = [self.stage + stage_of(query.history), self.season + season]
        if "running" in self.starts:
            columns.append(self.starts["running"] + is_running(query.history))
        for name, majors in (("declared", query.declared), ("supposed", query.supposed)):
            if name in self.starts:
                columns.extend(self.starts[name] - NO_MAJOR + majors.T)
        return np.array(columns).T

    def _reserve(self, inputs: int) -> int:
        self.size += inputs
        return self.size - inputs

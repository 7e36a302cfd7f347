"""A transcript as a sparse input vector."""

import numpy as np

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.transcripts import FAILED, WITHDRAWN, Transcripts
from models.data.vocabulary import Vocabulary

# Students with more terms than this count as being at the same stage.
STAGES = 16


def stage_of(history: Transcripts) -> Array:
    return np.minimum(history.terms_enrolled, STAGES - 1)


def unfinished(history: Transcripts) -> Array:
    return np.asarray((history.status == FAILED) | (history.status == WITHDRAWN))


class Features:
    """Each row switches on its course, tier and department, and once more if it is from the latest term.

    Tiers and departments let rare courses borrow from their neighbours. A recorded major is never an input.
    """

    def __init__(self, vocabulary: Vocabulary, calendar: Calendar, use_grades: bool) -> None:
        self.calendar, self.use_grades = calendar, use_grades
        course, tier, department = np.arange(len(vocabulary)), vocabulary.tier_index, vocabulary.department_index
        blocks = [course, tier, department, course, department, department, course]
        starts = np.cumsum([0] + [block.max() + 1 for block in blocks])
        self.inputs = np.stack([block + start for block, start in zip(blocks, starts, strict=False)], 1)
        self.first_stage = int(starts[-1])
        self.size = self.first_stage + STAGES + len(calendar.seasons) + 1

    def of_rows(self, history: Transcripts) -> tuple[Array, Array, Array]:
        """The inputs that are on, where each student's begin, and their values."""
        student, behind = history.student, unfinished(history)
        values = np.zeros((len(history), self.inputs.shape[1]), np.float32)
        latest = history.term == history.last_term[student]
        values[:, :3] = ((history.lengths + 4.0) ** -0.5 * 2)[student, None]
        values[:, 3:5] = latest[:, None] * 0.5
        if self.use_grades:
            values[:, 5] = (history.grade - 0.7) * values[:, 0] * 2
            values[:, 6] = behind
        on = np.flatnonzero(np.abs(values) > 0)
        offsets = on.searchsorted(history.offsets * values.shape[1])
        return self.inputs[history.course].take(on), offsets, values.take(on)

    def of_students(self, history: Transcripts, terms: Array) -> Array:
        """Two inputs for each student: their stage, and the season asked about."""
        inputs = np.empty((history.count, 2), np.int64)
        inputs[:, 0], inputs[:, 1] = stage_of(history), STAGES + self.calendar.season_index(terms)
        return inputs + self.first_stage

"""Ways to hold rows out, each mirroring how a task is used."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array, sample
from models.data.records import NO_TERM
from models.data.transcripts import Transcripts

# Each row's or student's part. Further validation folds count on from VALIDATION.
TEST, VALIDATION, TRAIN = 0, 1, 99
HELD_OUT_SHARE = 0.12
# More held-out students than this add time and no certainty.
MOST_HELD_OUT = 2000
MOST_QUESTIONS = 3000
# Below these, nothing learned could be checked.
FEWEST_STUDENTS = 20
FEWEST_QUESTIONS = 10
FEWEST_TRAINING_SHARE = 0.6


@dataclass
class Questions:
    """What was known about each student, and the rows to be forecast from it."""

    history: Transcripts
    asked: Transcripts
    # Each question's student in the data set.
    source: Array

    def take(self, questions: Array) -> Questions:
        return Questions(self.history.take(questions), self.asked.take(questions), self.source[questions])


def split_students(count: int, rng: np.random.Generator) -> Array:
    """TRAIN, VALIDATION or TEST for each student."""
    size = min(max(1, round(count * HELD_OUT_SHARE)), MOST_HELD_OUT)
    part = np.full(count, TRAIN)
    part[:size], part[size : 2 * size] = VALIDATION, TEST
    return rng.permutation(part)


def split_terms(term: Array, share: float, folds: int) -> Array:
    """The last terms test, and those before them validate, in `folds` steps back. Each part has `share` of rows."""
    part = np.full(len(term), TRAIN, np.int8)
    for held in range(TEST, VALIDATION + folds):
        left = term[(part == TRAIN) & (term != NO_TERM)]
        if len(left):
            rank = max(0, len(left) - max(1, int(share * len(term))))
            part[(part == TRAIN) & (term >= np.partition(left, rank)[rank])] = held
    return part


def leaves_enough(term: Array, train: Array) -> bool:
    """Whether a cut in time leaves most rows, and two terms, to learn from."""
    return bool(train.mean() >= FEWEST_TRAINING_SHARE and len(np.unique(term[train])) >= 2)


def term_starts(rows: Transcripts, chosen: Array) -> tuple[Array, Array]:
    """The student and the term of each enrolment whose first row is `chosen`."""
    starts = rows.opens_term & chosen & (rows.term != NO_TERM)
    return rows.student[starts], rows.term[starts]


def ask_terms(rows: Transcripts, students: Array, terms: Array, onward: bool = False) -> Questions:
    """Each student's term, or with `onward` all from it on, to be forecast from the terms before it."""
    own = rows.take(students)
    since = own.term - terms[own.student]
    return Questions(own.where(since < 0), own.where(since >= 0 if onward else since == 0), students)


def some_terms(rows: Transcripts, chosen: Array, rng: np.random.Generator, onward: bool = False) -> Questions:
    """Questions about the enrolments that are `chosen`, sampled down where there are very many."""
    students, terms = term_starts(rows, chosen)
    kept = sample(len(students), MOST_QUESTIONS, rng)
    return ask_terms(rows, students[kept], terms[kept], onward)

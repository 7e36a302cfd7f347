"""Many students' rows in flat arrays: the one form that every model reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from models.arrays import Array, changes, runs
from models.data.records import Attempt, Record, Scale, Status
from models.data.vocabulary import Vocabulary

STATUS_INDEX = {status.value: index for index, status in enumerate(Status)}
PASSED, FAILED, WITHDRAWN, IN_PROGRESS, AUDIT, TRANSFER = range(len(Status))
# In training, a pass or a fail in a course with too few of them to learn from.
CONCEALED = len(Status)
# Which attempt a row is: the first, one in a later term, or one more within the same term or log.
FIRST, RETAKE, REPEAT = range(3)

_PASS_LABEL = np.array([1, 0, np.nan, np.nan, np.nan, np.nan, np.nan], np.float32)
_DONE = np.array([True, False, False, False, False, True, True])
_COLUMNS = ("course", "term", "grade", "status", "attempt", "credits")


@dataclass
class Transcripts:
    """Rows are sorted by student and then by time. A student may have none."""

    count: int
    student: Array
    course: Array
    term: Array
    # 0 is the worst grade and 1 the best, whichever way the scale runs; NaN without points.
    grade: Array
    status: Array
    attempt: Array
    # NaN where the record has none.
    credits: Array

    def __len__(self) -> int:
        return len(self.course)

    @cached_property
    def offsets(self) -> Array:
        return self.student.searchsorted(np.arange(self.count + 1))

    @cached_property
    def lengths(self) -> Array:
        return np.bincount(self.student, minlength=self.count)

    @property
    def position(self) -> Array:
        return np.asarray(np.arange(len(self)) - self.offsets[self.student])

    @property
    def passed(self) -> Array:
        """1, 0, or NaN where the row has no pass label."""
        return np.asarray(_PASS_LABEL[self.status])

    @property
    def done(self) -> Array:
        return np.asarray(_DONE[self.status])

    @property
    def attended(self) -> Array:
        """Transfer credit takes no seat, and does not show that the course ran."""
        return np.asarray(self.status != TRANSFER)

    @property
    def takes_seat(self) -> Array:
        """Nor does a resit within the term take a further one."""
        return np.asarray(self.attended & (self.attempt != REPEAT))

    @property
    def setback(self) -> Array:
        """True where the course was failed or withdrawn from."""
        return np.asarray((self.status == FAILED) | (self.status == WITHDRAWN))

    @cached_property
    def first_term(self) -> Array:
        return self._term_at(self.offsets[:-1])

    @cached_property
    def last_term(self) -> Array:
        return self._term_at(self.offsets[1:] - 1)

    @property
    def in_last_term(self) -> Array:
        return np.asarray(self.term == self.last_term[self.student])

    @cached_property
    def opens_term(self) -> Array:
        """True at each student's first row of each term."""
        return changes(self.term + (self.student << 32))

    @cached_property
    def terms_enrolled(self) -> Array:
        return np.bincount(self.student[self.opens_term], minlength=self.count)

    @property
    def terms_after(self) -> Array:
        """0 for the rows of each student's last term, 1 for the term before, and so on."""
        return np.asarray(self.terms_enrolled.cumsum()[self.student] - self.opens_term.cumsum())

    def low_passes(self, vocabulary: Vocabulary) -> Array:
        """True where the course was passed, with a grade that students often take it again to raise."""
        return np.asarray((self.status == PASSED) & vocabulary.is_too_low(self.course, self.grade))

    def has_course(self, student: Array, course: Array, among: Array) -> Array:
        """For each `student`, whether one of their rows that are True in `among` is of that `course`."""
        held, wanted = np.sort(((self.student << 32) + self.course)[among]), (student << 32) + course
        return np.asarray(held.searchsorted(wanted, "right") > held.searchsorted(wanted))

    def earned_credits(self, vocabulary: Vocabulary) -> Array:
        """For each student."""
        return self.total(vocabulary.credits_of(self.course, self.credits) * self.done)

    def follows(self, among: Array) -> Array:
        """True where the student has an earlier row of the same course that is True in `among`."""
        _, pair = np.unique((self.student << 32) + self.course, return_inverse=True)
        first = np.full(len(self), len(self))
        np.minimum.at(first, pair[among], np.flatnonzero(among))
        return np.asarray(first[pair] < np.arange(len(self)))

    def students_by_course(self, courses: int) -> Array:
        pairs = np.sort(self.student * courses + self.course)
        return np.bincount(pairs[changes(pairs)] % courses, minlength=courses)

    def where(self, keep: Array) -> Transcripts:
        """The same students with some of their rows."""
        rows = np.flatnonzero(keep)
        return self._rows(self.count, self.student[rows], rows)

    def take(self, students: Array) -> Transcripts:
        """Some of the students, numbered anew. One may appear several times."""
        lengths = self.lengths[students]
        student = np.repeat(np.arange(len(students)), lengths)
        return self._rows(len(students), student, runs(self.offsets[students], lengths))

    def before(self, terms: Array) -> Transcripts:
        return self.where(self.term < terms[self.student])

    def without_latest_results(self, students: Array) -> Transcripts:
        """The records of the `students` that are True as they stood while their last term was running."""
        running = students[self.student] & self.in_last_term & self.attended
        grade = np.where(running, np.float32("nan"), self.grade)
        hidden = replace(self, grade=grade, status=np.where(running, np.int8(IN_PROGRESS), self.status))
        # A resit's row would give away that the first sitting was failed.
        is_resit = running & (self.attempt == REPEAT)
        return hidden.where(~is_resit) if is_resit.any() else hidden

    def marks(self, courses: int) -> Array:
        """Students x courses: True where there is a row."""
        marked = np.zeros((self.count, courses), bool)
        marked[self.student, self.course] = True
        return marked

    def total(self, values: Array) -> Array:
        """The sum of each student's `values`."""
        return np.bincount(self.student, values, self.count)

    def chunks(self, size: int) -> Iterator[tuple[Array, Transcripts]]:
        for start in range(0, self.count, size):
            students = np.arange(start, min(start + size, self.count))
            yield students, self.take(students)

    def _rows(self, count: int, student: Array, rows: Array) -> Transcripts:
        return Transcripts(count, student, *[getattr(self, name)[rows] for name in _COLUMNS])

    def _term_at(self, rows: Array) -> Array:
        if not len(self):
            return np.zeros(self.count, np.int64)
        return np.asarray(self.term.take(rows, mode="clip") * (self.lengths > 0))


class AttemptColumns(NamedTuple):
    """Records by column, with every course, known to the models or not."""

    students: int
    student: Array
    course_ids: Sequence[str]
    term: Array
    points: Array
    status: Array
    credits: Array


def by_column(records: Sequence[Record]) -> AttemptColumns:
    attempts = [*record.attempts for record in records]
    course_ids, terms, points, statuses, credits = tuple(zip(*attempts, strict=True)) or ((),) * len(Attempt._fields)
    return AttemptColumns(
        students=len(records),
        student=np.arange(len(records)).repeat([len(record.attempts) for record in records]),
        course_ids=course_ids,
        term=np.fromiter(terms, np.int64, len(terms)),
        points=np.array(points, np.float32),
        status=numbered(statuses, STATUS_INDEX).astype(np.int8),
        credits=np.array(credits, np.float32),
    )


def numbered(names: Sequence[str], numbers: Mapping[str, int], otherwise: int = -1) -> Array:
    return np.fromiter(map(numbers.get, names, repeat(otherwise)), np.int64, len(names))


def encode(
    attempts: AttemptColumns, vocabulary: Vocabulary, scale: Scale, strays: Sequence[int] = (), stand_ins: bool = False
) -> Transcripts:
    """Courses outside the vocabulary are left out, and so are rows in the mistyped terms `strays`.

    With `stand_ins`, such a course is a first attempt at the student's last known one instead.
    """
    course = numbered(attempts.course_ids, vocabulary.index)
    is_new = course < 0
    if stand_ins:
        last_known = np.full(attempts.students, -1)
        last_known[attempts.student[~is_new]] = course[~is_new]
        course = np.where(is_new, last_known[attempts.student], course)
    known = course >= 0
    if strays:
        known &= attempts.term < min(strays)
    student, course, term = attempts.student[known], course[known], attempts.term[known]
    if not term.all() and term.any():
        # Credit with no term, such as a transfer, counts from the student's first term.
        dated = np.flatnonzero(term)
        following = dated.take(dated.searchsorted(np.arange(len(term))), mode="clip")
        term = term[following] * (student[following] == student)
    grade = scale.height(attempts.points[known])
    attempt = number_attempts(student, course, term)
    if stand_ins:
        attempt[is_new[known]] = FIRST
    status, credits = attempts.status[known], attempts.credits[known]
    return Transcripts(attempts.students, student, course, term, grade, status, attempt, credits)


def number_attempts(student: Array, course: Array, term: Array) -> Array:
    pair = (student << 32) + course
    order = pair.argsort(kind="stable")
    again = np.flatnonzero(~changes(pair[order]))
    attempt = np.zeros(len(pair), np.int8)
    attempt[order[again]] = RETAKE + (term[order[again]] == term[order[again - 1]])
    return attempt


def concatenate(parts: Sequence[Transcripts]) -> Transcripts:
    starts = np.cumsum([0, *(part.count for part in parts)])
    student = np.concatenate([part.student + start for part, start in zip(parts, starts, strict=False)])
    columns = (np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS)
    return Transcripts(int(starts[-1]), student, *columns)


def planned(history: Transcripts, student: Array, course: Array, terms: Array) -> Transcripts:
    """Rows to forecast: each `student` of `history` takes `course`, in that student's entry of `terms`."""
    retake = history.has_course(student, course, among=history.status <= WITHDRAWN)
    unknown = np.full(len(course), np.nan, np.float32)
    status = np.full(len(course), IN_PROGRESS, np.int8)
    return Transcripts(history.count, student, course, terms[student], unknown, status, retake.astype(np.int8), unknown)

"""Enrolments as examples for the course models, shown as they would have looked in registration week."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Array, sample
from models.data.dataset import Dataset
from models.data.declarations import NO_MAJOR
from models.data.transcripts import IN_PROGRESS, Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.features import ChoiceQuery
from models.evaluation.splits import ask_terms

# The shares of training examples shown with their last term still running, with part of their next term as
# registrations, and with the major that they went on in.
RUNNING_SHARE, REGISTERED_SHARE, SUPPOSED_SHARE = 0.3, 0.2, 0.4
# Rates are counted on at most so many examples.
MOST_COUNTED, CHUNK = 30_000, 500


def closed_courses(query: ChoiceQuery, vocabulary: Vocabulary) -> Array:
    """Students x courses: those done or under way, unless they can be repeated, and those registered for."""
    history = query.history
    may_repeat = vocabulary.is_repeatable[history.course] | history.low_passes(vocabulary)
    held = (history.done | (history.status == IN_PROGRESS)) & ~may_repeat
    closed = history.where(held).marks(len(vocabulary))
    closed[query.registered.student, query.registered.course] = True
    return closed


@dataclass
class CourseQuestions:
    query: ChoiceQuery
    asked: Transcripts
    # Each question's student in the data set.
    source: Array

    def take(self, questions: Array) -> CourseQuestions:
        return CourseQuestions(self.query.take(questions), self.asked.take(questions), self.source[questions])

    def while_running(self, students: Array) -> CourseQuestions:
        return replace(self, query=replace(self.query, history=self.query.history.without_latest_results(students)))

    def with_registrations(self, shares: Array, rng: np.random.Generator) -> CourseQuestions:
        """Each student has registered for each of their courses with the chance in `shares`."""
        shown = rng.random(len(self.asked)) < shares[self.asked.student]
        query = replace(self.query, registered=self.asked.where(shown))
        return CourseQuestions(query, self.asked.where(~shown), self.source)


@dataclass
class CourseExamples:
    """Each is a student and a term, to be forecast from the terms before it."""

    data: Dataset
    students: Array
    terms: Array
    # How much each counts, at most 1.
    weights: Array
    # Whether every later term is asked about, or only that one.
    onward: bool
    # Given students and terms: for each, the courses that could be taken and whose answer is known.
    available: Callable[[Array, Array], Array]
    # All students x MAJORS_READ.
    final_majors: Array

    def where(self, keep: Array) -> CourseExamples:
        return replace(self, students=self.students[keep], terms=self.terms[keep], weights=self.weights[keep])

    def among(self, courses: Array) -> CourseExamples:
        """Only the `courses` that are True count."""
        return replace(self, available=lambda students, terms: self.available(students, terms) & courses)

    def questions(self, examples: Array | slice = slice(None)) -> CourseQuestions:
        students, terms = self.students[examples], self.terms[examples]
        asked = ask_terms(self.data.rows, students, terms, self.onward)
        declared = self.data.declarations.as_of(students, terms - 1)
        query = replace(ChoiceQuery.of(asked.history, terms), declared=declared)
        return CourseQuestions(query, asked.asked.where(asked.asked.takes_seat), students)

    def varied(self, examples: Array, rng: np.random.Generator) -> CourseQuestions:
        running, registered, supposed = rng.random((3, len(examples)))
        questions = self.questions(examples).while_running(running < RUNNING_SHARE)
        if not self.onward:
            questions = questions.with_registrations(rng.random(len(examples)) * (registered < REGISTERED_SHARE), rng)
        shown = supposed[:, None] < SUPPOSED_SHARE
        questions.query.supposed = np.where(shown, self.final_majors[questions.source], NO_MAJOR)
        return questions

    def targets(self, questions: CourseQuestions) -> tuple[Array, Array]:
        """Questions x courses, twice: which were taken, and which count."""
        vocabulary, query = self.data.vocabulary, questions.query
        counted = self.available(questions.source, query.terms) & ~closed_courses(query, vocabulary)
        return questions.asked.marks(len(vocabulary)) & counted, counted

    def counted_chunks(
        self, rng: np.random.Generator, most: int = MOST_COUNTED
    ) -> Iterator[tuple[CourseQuestions, Array]]:
        """A sample to count on, in chunks, with how many examples each question stands for."""
        chosen = sample(len(self.students), most, rng)
        for some in np.array_split(chosen, 1 + len(chosen) // CHUNK):
            yield self.questions(some), self.weights[some] * len(self.students) / len(chosen)

    def sampler(self, rng: np.random.Generator) -> Callable[[int], Array]:
        """Draws so many examples by their weights."""
        cumulative = np.cumsum(self.weights)
        return lambda count: cumulative.searchsorted(rng.random(count) * cumulative[-1])

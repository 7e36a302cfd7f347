"""Made-up students, term by term."""

from typing import NamedTuple

import numpy as np

from app.institution.grading import LETTERS
from app.simulation.university import University
from models.arrays import Array

# Terms count from the first fall. The last of these is running, and the one after it is being registered for.
TERMS = 20
GRADES = [letter.upper() for letter in sorted(LETTERS, key=LETTERS.__getitem__) if letter != "a+"] + ["W"]
_CUTS = np.convolve([LETTERS[letter.lower()] for letter in GRADES[:-1]], [0.5, 0.5], "valid")
MOST_TERMS, LOAD, COURSES_FOR_DEGREE = 12, 6, 39
UNDECLARED = -1


class Careers(NamedTuple):
    # Rows of student, course, term, grade and declared major.
    rows: Array
    # Rows of student, term and major.
    degrees: Array


class _Students:
    def __init__(self, university: University, count: int, rng: np.random.Generator) -> None:
        self.university, self.rng, departments = university, rng, len(university.majors)
        self.ability, self.traits = rng.normal(0, 0.5, count), rng.normal(0, 0.3, (count, 3))
        # Strong students lean to hard subjects, which is what misleads raw course averages.
        hardness = np.bincount(university.department, university.difficulty) / np.bincount(university.department)
        self.taste = 2 * self.traits @ university.demands.T + 6 * self.ability[:, None] * hardness
        self.taste += rng.gumbel(size=(count, departments)) - 0.5 * np.log1p(np.arange(departments))
        self.major = self.taste.argmax(1)
        # The last column stands for "no prerequisite", and is always met.
        self.passed = np.zeros((count, len(university.level) + 1), bool)
        self.passed[:, -1] = True
        self.owed = np.zeros((count, len(university.level)), bool)

    def choose(self, own: Array, stage: int) -> tuple[Array, Array]:
        """The students and courses of their next term."""
        university, year, departments = self.university, min(stage // 2, 3), len(self.university.majors)
        is_major = np.arange(departments) == self.major[own, None]
        pull = 0.5 * self.taste[own] + (1.5 + 0.7 * year + np.log(departments) / 2) * is_major
        wish = pull[:, university.department] + university.appeal + 7 * self.owed[own]
        wish -= 1.6 * abs(university.level - year) + (university.level > year)
        wish += 4 * (is_major[:, university.department] & university.core & (university.level <= year))
        wish += 5 * (self.passed[own, :-1] & university.repeatable)
        wish -= np.log(self.rng.standard_exponential(wish.shape, np.float32) + 1e-30)
        lacks = ~self.passed[own, :-1] | university.repeatable
        is_open = university.offered[stage % 2] & self.passed[own][:, university.prerequisite] & lacks
        # A lab comes with its lecture, and is chosen by itself only once that is passed.
        wish[~(is_open & self.passed[own][:, university.lecture])] = -np.inf
        picks = np.argpartition(-wish, min(LOAD, wish.shape[1] - 1), 1)[:, :LOAD]
        taken = np.isfinite(np.take_along_axis(wish, picks, 1)) & (self.rng.random(picks.shape) < 0.88)
        student, course = own[taken.nonzero()[0]], picks[taken]
        lab = university.lab[course]
        with_lab = (lab >= 0) & ~self.passed[student, lab] & ~self.passed[student, course]
        return np.append(student, student[with_lab]), np.append(course, lab[with_lab])

    def sit(self, student: Array, course: Array) -> Array:
        """Their grades, as places in GRADES."""
        rng, university = self.rng, self.university
        fit = (self.traits[student] * university.demands[university.department[course]]).sum(1)
        edge = (
            self.ability[student]
            + fit
            + rng.normal(0, 0.15, len(self.ability))[student]
            - university.difficulty[course]
        )
        collapses = rng.random(len(course)) < 0.025 * np.exp(-2 * edge)
        score = 2.95 + edge + rng.normal(0, 0.45, len(course)) - 2.5 * collapses
        withdrew = rng.random(len(course)) < np.where(score < 1.5, 0.2, 0.01)
        grade = np.where(withdrew, len(GRADES) - 1, _CUTS.searchsorted(score))
        self.owed[student, course] = (withdrew | (grade == 0)) & ~self.passed[student, course]
        self.passed[student, course] = ~self.owed[student, course]
        self.ability += rng.normal(0, 0.08, len(self.ability))
        return np.asarray(grade)

    def change_majors(self, own: Array, stage: int) -> None:
        switching = own[self.rng.random(len(own)) < (0.07 if stage < 4 else 0.01)]
        self.taste[switching, self.major[switching]] -= 3
        self.major[switching] = self.taste[switching].argmax(1)

    def have_finished(self, own: Array) -> Array:
        university, passed = self.university, self.passed[own, :-1]
        lacking = university.core & (university.department == self.major[own, None]) & ~passed
        return np.asarray((passed.sum(1) >= min(COURSES_FOR_DEGREE, 0.8 * passed.shape[1])) & ~lacking.any(1))


def careers(university: University, count: int, admitted_share: float, rng: np.random.Generator) -> Careers:
    """Up to and including the coming term. The first student is in their second year, for the docs to ask about."""
    students, start = _Students(university, count, rng), 2 * rng.integers(TERMS // 2, size=count)
    start[rng.random(count) < admitted_share] = TERMS
    start[0] = TERMS - 4
    declares_from = rng.choice([0, 0, 1, 2], count)
    enrolled, rows, degrees = np.arange(count), [], []
    for stage in range(MOST_TERMS):
        enrolled = enrolled[start[enrolled] + stage <= TERMS]
        takes_a_break = (rng.random(len(enrolled)) < 0.02) & (stage > 0) & (enrolled > 0)
        student, course = students.choose(enrolled[~takes_a_break], stage)
        grade = students.sit(student, course)
        declared = np.where(stage < declares_from[student], UNDECLARED, students.major[student])
        rows.append(np.column_stack([student, course, start[student] + stage, grade, declared]))
        finished = students.have_finished(enrolled)
        degrees.append(np.column_stack([enrolled, start[enrolled] + stage, students.major[enrolled]])[finished])
        students.change_majors(enrolled, stage)
        setbacks = np.bincount(student, students.owed[student, course], count)[enrolled]
        leaving = (rng.random(len(enrolled)) < 0.015 + 0.05 * setbacks) & (enrolled > 0)
        enrolled = enrolled[~leaving & ~finished]
    table = np.concatenate(rows)
    return Careers(table[np.lexsort((table[:, 1], table[:, 2], table[:, 0]))], np.concatenate(degrees))

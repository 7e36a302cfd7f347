"""The made-up university's exports."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.simulation.careers import GRADES, TERMS, careers
from app.simulation.university import University
from models.arrays import Array

FIRST_YEAR = 2016
CHUNK_STUDENTS = 500
# In registration week: the share of returning students who have registered, and the share of their courses.
REGISTERED_STUDENTS, REGISTERED_COURSES = 0.4, 0.7
# The share of all students who start in the coming term, and have registered.
ADMITTED_SHARE = 0.04
_TRANSCRIPTS_HEADER = "student_id,course_id,term,grade,credits,major,title\n"
_CATALOGUE_HEADER = "course_id,title,credits,prerequisites,corequisites,terms_offered,capacity\n"
_DEGREES_HEADER = "student_id,term,major,source\n"
# How every simulated file begins.
TRANSCRIPTS_MARK = f"{_TRANSCRIPTS_HEADER}S000001,".encode()
CATALOGUE_MARK = b"\nMATH 101,Foundations of Mathematics 1,"
DEGREES_MARK = b",simulated\n"


class Written(NamedTuple):
    # Rows of student, term and major.
    degrees: list[tuple[str, str, str]]
    # Each course's enrolment in the last fall.
    last_fall: Array


def write_transcripts(path: Path, university: University, students: int, seed: int, end_of_term: bool) -> Written:
    rng, written = np.random.default_rng([seed, 1]), Written([], np.zeros(len(university.level), int))

    admitted = 0.0 if end_of_term else ADMITTED_SHARE

    def rows() -> Iterator[tuple[object, ...]]:
        for first in range(0, students, CHUNK_STUDENTS):
            table, degrees = careers(university, min(CHUNK_STUDENTS, students - first), admitted, rng)
            student_of, course_of, term_of = table[:, :3].T
            np.add.at(written.last_fall, course_of[term_of == TERMS - 2], 1)
            registers = rng.random(CHUNK_STUDENTS) < REGISTERED_STUDENTS
            registered = registers[student_of] & (rng.random(len(table)) < REGISTERED_COURSES) & (not end_of_term)
            # Those who have yet to start are on record only if they have registered.
            has_rows = np.bincount(student_of, (term_of < TERMS) | registered) > 0
            registered |= ~has_rows[student_of] & (not end_of_term)
            last_graded = TERMS - (1 if end_of_term else 2)
            for student, term, major in degrees[degrees[:, 1] <= last_graded].tolist():
                written.degrees.append((_student_id(first + student), _term(term), university.majors[major]))
            for student, course, term, grade, major in table[(term_of < TERMS) | registered].tolist():
                yield (
                    _student_id(first + student),
                    university.course_ids[course],
                    _term(term),
                    GRADES[grade] if term <= last_graded else "",
                    int(university.credits[course]),
                    university.majors[major] if major >= 0 else "Undeclared",
                    university.titles[course],
                )

    _write(path, _TRANSCRIPTS_HEADER, rows())
    return written


def write_catalogue(path: Path, university: University, last_fall: Array) -> None:
    """Each room holds last fall's class, rounded up to ten."""
    ids = [*university.course_ids, ""]
    rows = (
        (
            ids[course],
            university.titles[course],
            university.credits[course],
            ids[university.prerequisite[course]],
            ids[university.lecture[course]],
            "; ".join(np.array(["Fall", "Spring"])[university.offered[:, course]]),
            last_fall[course] // 10 * 10 + 10,
        )
        for course in range(len(university.level))
    )
    _write(path, _CATALOGUE_HEADER, rows)


def write_degrees(path: Path, degrees: list[tuple[str, str, str]]) -> None:
    _write(path, _DEGREES_HEADER, ((*degree, "simulated") for degree in sorted(degrees)))


def _write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(header)
        csv.writer(file, lineterminator="\n").writerows(rows)


def _student_id(number: int) -> str:
    return f"S{number + 1:06}"


def _term(number: int) -> str:
    return f"{('Fall', 'Spring')[number % 2]} {FIRST_YEAR + (number + 1) // 2}"

"""A made-up university, for demonstrations, tests and benchmarks."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.institution.grading import LETTERS
from models.arrays import Array

SUBJECTS = {
    "MATH": "Mathematics", "ENGL": "English", "BIOL": "Biology", "PSYC": "Psychology", "CSCI": "Computer Science",
    "ECON": "Economics", "CHEM": "Chemistry", "HIST": "History", "PHYS": "Physics", "SOCI": "Sociology",
    "PHIL": "Philosophy", "STAT": "Statistics", "POLS": "Political Science", "GEOG": "Geography", "MUSI": "Music",
    "ARTH": "Art History", "LING": "Linguistics", "ANTH": "Anthropology", "GEOL": "Geology", "SPAN": "Spanish",
}  # fmt: skip
KINDS = ("Foundations of", "Methods in", "Topics in", "Seminar in")
FIRST_YEAR, TERMS = 2016, 20
_GRADES = sorted((points, letter.upper()) for letter, points in LETTERS.items() if letter != "a+")
_CUTS = np.convolve([points for points, _ in _GRADES], [0.5, 0.5], "valid")
_TRANSCRIPTS_HEADER = "student_id,course_id,term,grade,credits,major,title\n"
_CATALOGUE_HEADER = "course_id,title,credits,prerequisites,terms_offered\n"
# How every simulated file begins.
TRANSCRIPTS_MARK = f"{_TRANSCRIPTS_HEADER}S000001,".encode()
CATALOGUE_MARK = f"{_CATALOGUE_HEADER}MATH 101,Foundations of Mathematics 1,".encode()


@dataclass
class University:
    majors: list[str]
    course_ids: list[str]
    titles: list[str]
    department: Array
    level: Array
    # The course before each one in its chain, or -1.
    prerequisite: Array
    # Fall and spring x courses.
    offered: Array
    appeal: Array
    # Grade points below the average course.
    difficulty: Array
    credits: Array
    # Departments x traits: which strengths each subject rewards.
    demands: Array


def build_university(courses: int, seed: int) -> University:
    rng, count = np.random.default_rng(seed), int(np.clip(round(courses**0.5 * 0.7), 2, 60))
    named = list(SUBJECTS.items())
    subjects = [
        named[d] if d < len(named) else _numbered(*named[d % len(named)], d // len(named)) for d in range(count)
    ]
    rank, department = np.divmod(np.arange(courses), count)
    level = rank * 4 // (rank.max() + 1)
    place = rank - rank[level.searchsorted(level)]
    digits = max(2, len(str(place.max() + 1)))
    # Each department's first courses at a level are its core: popular, chained, and run every term.
    below = np.maximum(level.searchsorted(level - 1) + (place % 3) * count + department, 0)
    chained = (level > 0) & ((place < 3) | (rng.random(courses) < 0.5)) & (level[below.clip(max=courses - 1)] < level)
    season = np.where(place < 2, 2, rng.integers(3, size=courses))
    return University(
        majors=[name for _, name in subjects],
        course_ids=[
            f"{subjects[d][0]} {v + 1}{p + 1:0{digits}}" for d, v, p in zip(department, level, place, strict=True)
        ],
        titles=[f"{KINDS[v]} {subjects[d][1]} {p + 1}" for d, v, p in zip(department, level, place, strict=True)],
        department=department,
        level=level,
        prerequisite=np.where(chained, below, -1),
        offered=np.array([season != 1, season != 0]),
        appeal=-1.3 * np.log1p(place) + rng.normal(0, 0.4, courses),
        difficulty=rng.normal(0, 0.2, count)[department] + rng.normal(0, 0.25, courses),
        credits=rng.choice([3, 3, 3, 4], courses),
        demands=rng.normal(0, 0.6, (count, 3)),
    )


def simulate(university: University, students: int, seed: int) -> Iterator[tuple[str, str, str, str, int, str, str]]:
    """Rows of student, course, term, grade, credits, major and title."""
    rng, u = np.random.default_rng([seed, 1]), university
    grades = [letter for _, letter in _GRADES] + ["W"]
    for first in range(0, students, 500):
        for student, course, term, grade, major in _careers(u, min(500, students - first), rng).tolist():
            yield (
                f"S{first + student + 1:06}",
                u.course_ids[course],
                f"{('Fall', 'Spring')[term % 2]} {FIRST_YEAR + (term + 1) // 2}",
                grades[grade],
                int(u.credits[course]),
                u.majors[major] if major >= 0 else "",
                u.titles[course],
            )


def write_transcripts(path: Path, university: University, students: int, seed: int) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(_TRANSCRIPTS_HEADER)
        csv.writer(file, lineterminator="\n").writerows(simulate(university, students, seed))


def write_catalogue(path: Path, u: University) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(_CATALOGUE_HEADER)
        writer = csv.writer(file, lineterminator="\n")
        for course, before in enumerate(u.prerequisite):
            seasons = "; ".join(
                name for name, runs in zip(("Fall", "Spring"), u.offered[:, course], strict=True) if runs
            )
            required = u.course_ids[before] if before >= 0 else ""
            writer.writerow([u.course_ids[course], u.titles[course], u.credits[course], required, seasons])


def _numbered(code: str, name: str, round_: int) -> tuple[str, str]:
    return "AC"[round_ - 1] + code, f"{('Applied', 'Comparative')[round_ - 1]} {name}"


def _careers(u: University, count: int, rng: np.random.Generator) -> Array:
    """Rows of student, course, term, grade and declared major, for `count` students."""
    departments = len(u.majors)
    ability, traits = rng.normal(0, 0.5, count), rng.normal(0, 0.3, (count, 3))
    # Strong students lean to hard subjects, which is what misleads raw course averages.
    hardness = np.bincount(u.department, u.difficulty) / np.bincount(u.department)
    taste = 2 * traits @ u.demands.T + 6 * ability[:, None] * hardness + rng.gumbel(size=(count, departments))
    taste -= 0.5 * np.log1p(np.arange(departments))
    major, start = taste.argmax(1), 2 * rng.integers(TERMS // 2, size=count)
    # The last column stands for "no prerequisite", and is always met.
    passed, owed = np.zeros((count, len(u.level) + 1), bool), np.zeros((count, len(u.level)), bool)
    passed[:, -1] = True
    enrolled, rows = np.arange(count), []
    for stage in range(11):
        enrolled = enrolled[start[enrolled] + stage < TERMS]
        own, year = enrolled, min(stage // 2, 3)
        pull = 0.5 * taste[own] + (1.5 + 0.7 * year) * (np.arange(departments) == major[own, None])
        pull += np.log(departments) / 2 * (np.arange(departments) == major[own, None])
        wish = pull[:, u.department] + u.appeal - 1.6 * abs(u.level - year) - (u.level > year) + 7 * owed[own]
        wish -= np.log(rng.standard_exponential(wish.shape, np.float32) + 1e-30)
        wish[~(u.offered[stage % 2] & passed[own][:, u.prerequisite] & ~passed[own, :-1])] = -np.inf
        picks = np.argpartition(-wish, min(6, wish.shape[1] - 1), 1)[:, :6]
        taken = np.isfinite(np.take_along_axis(wish, picks, 1)) & (rng.random(picks.shape) < 0.88)
        student, course = own[taken.nonzero()[0]], picks[taken]
        fit = (traits[student] * u.demands[u.department[course]]).sum(1) + rng.normal(0, 0.15, count)[student]
        edge = ability[student] + fit - u.difficulty[course]
        slip = rng.normal(0, 0.45, len(course)) - 2.5 * (rng.random(len(course)) < 0.025 * np.exp(-2 * edge))
        score = 2.95 + edge + slip
        withdrew = rng.random(len(course)) < np.where(score < 1.5, 0.2, 0.01)
        grade = np.where(withdrew, len(_GRADES), _CUTS.searchsorted(score))
        owed[student, course] = withdrew | (grade == 0)
        passed[student, course] = ~owed[student, course]
        rows.append(
            np.column_stack([student, course, start[student] + stage, grade, np.where(stage < 2, -1, major[student])])
        )
        ability += rng.normal(0, 0.08, count)
        switching = own[rng.random(len(own)) < (0.07 if stage < 4 else 0.01)]
        taste[switching, major[switching]] -= 3
        major[switching] = taste[switching].argmax(1)
        leaving = rng.random(len(own)) < 0.015 + 0.04 * np.bincount(student, owed[student, course], count)[own]
        enrolled = own[~leaving & (passed[own].sum(1) <= 39)]
    table = np.concatenate(rows)
    return table[np.lexsort((table[:, 1], table[:, 2], table[:, 0]))]

"""A made-up catalogue."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array

SUBJECTS = {
    "MATH": "Mathematics", "ENGL": "English", "BIOL": "Biology", "PSYC": "Psychology", "CSCI": "Computer Science",
    "ECON": "Economics", "CHEM": "Chemistry", "HIST": "History", "PHYS": "Physics", "SOCI": "Sociology",
    "PHIL": "Philosophy", "STAT": "Statistics", "POLS": "Political Science", "GEOG": "Geography", "MUSI": "Music",
    "ARTH": "Art History", "LING": "Linguistics", "ANTH": "Anthropology", "GEOL": "Geology", "SPAN": "Spanish",
}  # fmt: skip
KINDS = ("Foundations of", "Methods in", "Topics in", "Seminar in")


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
    # A degree needs all of its department's core.
    core: Array
    repeatable: Array
    # Each lecture's lab and each lab's lecture, or -1.
    lab: Array
    lecture: Array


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
    university = University(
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
        core=place < 2,
        repeatable=np.zeros(courses, bool),
        lab=np.full(courses, -1),
        lecture=np.full(courses, -1),
    )
    _add_labs_and_workshops(university, np.flatnonzero((level == 0) & (place == 2)))
    return university


def _add_labs_and_workshops(university: University, third_courses: Array) -> None:
    """In two departments of every four, the third course becomes the first one's lab, or a workshop to repeat."""
    for course in third_courses.tolist():
        department = int(university.department[course])
        if department % 4 == 2:
            # A department's first course has the department's own number.
            university.lab[department], university.lecture[course] = course, department
            university.course_ids[course] = f"{university.course_ids[department]}L"
            university.titles[course] = f"{university.majors[department]} Lab"
        elif department % 4 == 1:
            university.repeatable[course] = True
            university.titles[course] = f"{university.majors[department]} Workshop"
        else:
            continue
        university.credits[course], university.offered[:, course] = 1, True


def _numbered(code: str, name: str, round_: int) -> tuple[str, str]:
    return "AC"[round_ - 1] + code, f"{('Applied', 'Comparative')[round_ - 1]} {name}"

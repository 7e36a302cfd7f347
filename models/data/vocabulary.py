"""The map between the user's course ids and the models' indices."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from models.arrays import Array
from models.data.records import Course

_SUBJECT = re.compile(r"(.+?)[\s\-_:./]+(?=\w)|([^\W\d]+)(?=\d)")
# In MCTA001-13 or MATH101.A, the course's number comes before the separator.
_JOINED_NUMBER = re.compile(r"(?<=[^\W\d])\d{3,}\w*$")
# The usual length of a course's number within its department, as in 1109035.
NUMBER_DIGITS = 3
# So many steps of the scale tell all letters apart, and give no student's mark away.
GRADE_STEPS = 20


class Vocabulary(BaseModel):
    """Equivalent ids share an index. An id with no index is unknown: models skip it and answers name it."""

    course_ids: list[str]
    departments: list[str | None]
    aliases: dict[str, str] = {}
    # The majors that can be forecast, and those that can be an input: the same, and others that students declare.
    majors: list[str] = []
    input_majors: list[str] = []
    # Courses that students often take again after passing, such as ensembles and the halves of a year-long course.
    repeatable: list[str] = []
    # For courses that students take again only after a low pass, such as a D where a C is needed: the first step above.
    retaken_below: dict[str, int] = {}
    # Each course's usual credits. Empty where the records have none, and every course then counts as one.
    credits: list[float] = []

    @classmethod
    def build(cls, taken_ids: Iterable[str], catalogue: Mapping[str, Course]) -> Self:
        current = current_ids(catalogue)
        course_ids = sorted({current.get(course_id, course_id) for course_id in taken_ids})
        known = set(course_ids)
        return cls(
            course_ids=course_ids,
            departments=[_certain_department(catalogue.get(course_id, Course(course_id))) for course_id in course_ids],
            aliases={old: new for old, new in current.items() if new in known},
        )

    def __len__(self) -> int:
        return len(self.course_ids)

    @cached_property
    def index(self) -> dict[str, int]:
        own = {course_id: index for index, course_id in enumerate(self.course_ids)}
        return own | {old: own[new] for old, new in self.aliases.items()}

    @cached_property
    def input_major_index(self) -> dict[str, int]:
        return {major: index for index, major in enumerate(self.input_majors)}

    @cached_property
    def usual_credits(self) -> Array:
        return np.array(self.credits) if self.credits else np.ones(len(self))

    @property
    def unit(self) -> str:
        """What loads and totals count."""
        return "credits" if self.credits else "courses"

    def credits_of(self, course: Array, stated: Array) -> Array:
        """As `stated`, or else each course's usual credits."""
        return np.where(np.isnan(stated) | (not self.credits), self.usual_credits[course], stated)

    @cached_property
    def is_repeatable(self) -> Array:
        return np.isin(self.course_ids, self.repeatable)

    def is_too_low(self, course: Array, grade: Array) -> Array:
        """Whether students who pass each course with that grade often take it again."""
        return np.asarray(grade_step(grade) < self._bars[course]) if self.retaken_below else np.zeros(len(course), bool)

    @cached_property
    def _bars(self) -> Array:
        return np.array([self.retaken_below.get(course_id, 0) for course_id in self.course_ids])

    @cached_property
    def department_index(self) -> Array:
        return _number([department or "" for department in self.departments])

    @cached_property
    def tier_index(self) -> Array:
        """Courses of one department and level, such as MATH 3xx, share a tier."""
        pairs = zip(self.departments, self.course_ids, strict=True)
        return _number([f"{department} {_level(course_id)}" for department, course_id in pairs])


def grade_step(grade: Array) -> Array:
    """From 0 to GRADE_STEPS, for grades from 0 to 1. Single precision must not put a grade into the step below."""
    return np.asarray(np.floor(grade * GRADE_STEPS + 1e-3))


def current_ids(catalogue: Mapping[str, Course]) -> dict[str, str]:
    """For each id with an equivalent, the end of its chain. In a circle, that is the least id still in use."""
    following = {course.course_id: course.equivalent_to for course in catalogue.values() if course.equivalent_to}
    current = {}
    for start in following:
        chain = [start]
        while chain[-1] in following and following[chain[-1]] not in chain:
            chain.append(following[chain[-1]])
        end = chain[-1]
        if end in following:
            end = min(chain[chain.index(following[end]) :], key=lambda key: (catalogue[key].retired, key))
        if end != start:
            current[start] = end
    return current


def department_of(course: Course) -> str | None:
    """As recorded, or else the subject that leads the id. In a numeric code, that is all but the course's number."""
    if course.course_id.isdecimal() and not course.department:
        return course.course_id[:-NUMBER_DIGITS] or None
    return _certain_department(course)


def _certain_department(course: Course) -> str | None:
    """For the models. A numeric code may be a mere serial number, and false departments make forecasts much worse."""
    if course.department or course.course_id.isdecimal():
        return course.department or None
    subject = _SUBJECT.match(course.course_id)
    return _JOINED_NUMBER.sub("", subject[1] or subject[2]) if subject else None


def departments_named(name: str, departments: Collection[str | None]) -> set[str | None]:
    """Case matters only where it tells two departments apart."""
    name = name.strip()
    return {name} if name in departments else {own for own in departments if (own or "").casefold() == name.casefold()}


def _level(course_id: str) -> str:
    subject = _SUBJECT.match(course_id)
    number = course_id[subject.end() :] if subject else ""
    return number[0] if re.match(r"\d{3}", number) else ""


def _number(names: list[str]) -> Array:
    return np.unique(names, return_inverse=True)[1]

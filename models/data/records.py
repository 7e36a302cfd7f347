"""Academic records as plain values, before any encoding."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

lazy from models.arrays import Array

# A term is the integer year * YEAR + season, so terms sort by time and subtract to years.
YEAR = 1000
NO_TERM = 0
# Averages of a course or group with fewer students than this could single one out, and are never shown.
SMALLEST_GROUP = 10
# The results of a course with fewer students than this could be read back from a model, and are never learned from.
FEWEST_GRADED = 5


class Status(StrEnum):
    """Arrays of statuses hold their places in this order."""

    PASSED = "passed"
    FAILED = "failed"
    WITHDRAWN = "withdrawn"
    IN_PROGRESS = "in_progress"
    AUDIT = "audit"
    TRANSFER = "transfer"


class Attempt(NamedTuple):
    course_id: str
    term: int
    points: float | None
    status: str
    credits: float | None


class TermMajor(NamedTuple):
    """A major that was declared, or in which a degree was awarded. "" is Undeclared, or not given."""

    term: int
    major: str


@dataclass(slots=True)
class Record:
    """One student's academic record. Each list is in time order."""

    attempts: list[Attempt] = field(default_factory=list)
    declarations: list[TermMajor] = field(default_factory=list)
    completions: list[TermMajor] = field(default_factory=list)

    @property
    def declared_majors(self) -> list[str]:
        return _majors_in(self.declarations, -1)

    @property
    def final_majors(self) -> list[str]:
        """Those of the first degree, or else those declared last."""
        return _majors_in(self.completions, 0) or self.declared_majors

    def before(self, term: int) -> Record:
        """The record as it stood when `term` was about to begin."""
        return Record(
            [attempt for attempt in self.attempts if attempt.term < term],
            [declaration for declaration in self.declarations if declaration.term < term],
            [completion for completion in self.completions if completion.term < term],
        )


def _majors_in(entries: list[TermMajor], place: int) -> list[str]:
    """Those of the same term as the entry at `place`."""
    return [entry.major for entry in entries if entry.major and entry.term == entries[place].term]


class Scale(BaseModel):
    """The range of grade points. `worst` is above `best` where 1 is the top grade."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    worst: float = Field(0.0, description="The points of the worst grade.")
    best: float = Field(4.0, description="The points of the best grade.")
    pass_mark: float = Field(0.7, description="The points of the worst grade that passes.")
    letters: bool = Field(True, description="Whether grades are written as letters.")

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.worst == self.best:
            raise ValueError("the worst and the best grade must differ")
        if not self.holds(self.pass_mark):
            raise ValueError("the pass mark must lie on the scale")
        return self

    @property
    def span(self) -> float:
        return self.best - self.worst

    def holds(self, points: float) -> bool:
        return min(self.worst, self.best) <= points <= max(self.worst, self.best)

    def passes(self, points: float) -> bool:
        return (points - self.pass_mark) * self.span >= 0

    def height[Points: (float, Array)](self, points: Points) -> Points:
        """0 for the worst grade and 1 for the best, whichever way the scale runs."""
        height: Points = (points - self.worst) / self.span
        return height

    def __str__(self) -> str:
        if self.letters:
            usual = (self.best, self.pass_mark) == (4, 0.7)
            return "letters A+ to F" + ("" if usual else f", up to {self.best:g} with pass mark {self.pass_mark:g}")
        return f"{self.worst:g}..{self.best:g} with pass mark {self.pass_mark:g}"


class Requisite(NamedTuple):
    course_id: str
    # The worst grade that counts, in points. With none, a pass does.
    minimum: float | None = None
    # Whether taking it in the same term counts too.
    concurrent: bool = False


# Every group must be met, by any one of its courses.
Requirement = tuple[tuple[Requisite, ...], ...]


@dataclass(frozen=True)
class Course:
    """What the institution says about a course."""

    course_id: str
    title: str | None = None
    department: str | None = None
    credits: float | None = None
    prerequisites: Requirement = ()
    # Each of these is `concurrent`.
    corequisites: Requirement = ()
    # What the catalogue also asks, but records cannot show. It is for the adviser, and blocks nothing.
    conditions: str | None = None
    # Empty where the catalogue does not say.
    seasons: tuple[int, ...] = ()
    equivalent_to: str | None = None
    # The code that seems to have replaced this one, until the catalogue confirms it.
    probable_successor: str | None = None
    retired: bool = False
    # Whether it can be taken again after a pass. None leaves that to the records.
    repeatable: bool | None = None
    # Seats in a term.
    capacity: int | None = None

    def can_repeat(self, observed: bool) -> bool:
        """What the catalogue says wins over what the records show."""
        return observed if self.repeatable is None else self.repeatable

"""What an import did."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.db.merge import Changes
from app.importing.guards import Doubt
from app.importing.renumbering import Renumbering
from app.institution.rules import Rules
from models.data.terms import Present


class GradeCount(NamedTuple):
    # As typed.
    grade: str
    status: str
    points: float | None
    rows: int


@dataclass
class Summary:
    rules: Rules
    students: int = 0
    courses: int = 0
    terms: list[str] = field(default_factory=list)
    grades: list[GradeCount] = field(default_factory=list)
    changes: Changes | None = None
    present: Present = field(default_factory=Present)
    # What must be confirmed before the import may be committed.
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    renumberings: list[Renumbering] = field(default_factory=list)

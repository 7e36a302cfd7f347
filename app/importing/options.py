"""The settings file of an import, and the presets that fill it in for known formats."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from app.institution.grading import Code, Grading
from app.institution.rules import SharedIds, SimilarCourses
from app.institution.terms import TermRules
from app.institution.text import squeeze
from models.data.records import Status

Field = Literal[
    "student_id", "course_id", "subject", "number", "grade", "outcome", "term", "year", "credits", "major",
    "second_major", "department", "title", "institution", "prerequisites", "terms_offered", "equivalent_to", "retired",
    "section", "corequisites", "strict_corequisites", "minimum_grade", "concurrent", "repeatable", "capacity", "key",
    "attempt",
]  # fmt: skip
Preset = Literal["pdp", "midfield", "datashop"]
Duplicates = Literal["keep", "first", "last"]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    preset: Preset | None = None
    scale: str | None = None
    pass_mark: float | None = None
    # A header, several to be joined, or "" to leave the field out.
    columns: dict[Field, str | list[str]] = {}
    # From --column, which wins, and may name a field once for each file.
    column_flags: list[tuple[Field, str]] = []
    grades: dict[str, Code] = {}
    outcomes: dict[str, Status | Literal["skip", "grade"]] = {}
    terms: TermRules = TermRules()
    duplicates: Duplicates | None = None
    similar_courses: SimilarCourses | None = None
    shared_ids: SharedIds | None = None
    gradebook: bool = False
    # A gradebook's columns that are not courses, and those that are despite their names.
    ignore: list[str] = []
    courses: list[str] = []
    sheet: str | None = None
    student_prefix: str = ""
    course_prefix: str = ""

    def named_columns(self) -> list[tuple[Field, str | list[str]]]:
        return [*self.columns.items(), *self.column_flags]

    def with_preset(self, stored: Grading) -> Options:
        """The user's own settings win. Once a preset's codes are stored, so are the settings that went with them."""
        own, given = self.model_dump(exclude_unset=True), PRESETS[self.preset] if self.preset else None
        if given is None or stored.codes.keys() >= set(map(squeeze, given["grades"])):
            return self
        return Options.model_validate(given | own | {"grades": given["grades"] | self.grades})


def listed(headers: str | list[str]) -> list[str]:
    return headers if isinstance(headers, list) else [headers] if headers else []


PRESETS: dict[Preset, dict[str, Any]] = {
    # A is an audit here, not the top grade. M (missing) and O (other) were taken but have no label.
    "pdp": {"scale": "0..4", "pass_mark": 0.7, "grades": {"A": "audit", "M": "in_progress", "O": "in_progress"}},
    "midfield": {"grades": {"NG": "in_progress", "S/P": "passed", "U/F": "failed", "AUD": "audit"}},
    "datashop": {
        "grades": {"1": "passed", "correct": "passed", "0": "failed", "incorrect": "failed", "hint": "failed"},
        "similar_courses": "keep",
    },
}

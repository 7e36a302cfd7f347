"""All that a version holds besides its weights. Reading it does not need torch."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from models.data.calendar import Calendar
from models.data.records import NO_TERM, Scale
from models.data.vocabulary import Vocabulary
from models.evaluation.quality import Quality, ServedBy

FORMAT_VERSION = 2
# A version that learned from less than this share of the current one's rows has probably lost some.
KEPT_ROWS_SHARE = 0.5


class DataSummary(BaseModel):
    students: int = Field(description="Students in the records at training, past and present.")
    courses: int = Field(description="Courses that the model knows. Equivalent courses count once.")
    rows: int = Field(description="Attempts before the coming term.")
    terms: int = Field(description="Terms in which those lie.")
    majors_recorded: bool = Field(description="False where a major is the department of most later courses.")
    graduates: int = Field(0, description="Students with a degree on record.")


class Layout(BaseModel):
    """What one task's model is built from."""

    members: list[str] = []
    # The optional inputs that it reads.
    inputs: list[str] = []
    served_by: ServedBy = "blend"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str = ""
    trained_at: datetime
    weights_sha256: str = ""
    data: DataSummary
    tasks: dict[str, Layout]
    # A task that the data could not test has no quality. One that it could not support is skipped, with the reason.
    quality: dict[str, Quality]
    skipped: dict[str, str]
    # What the export lacks, each with the tasks that it bears on.
    gaps: dict[str, list[str]] = {}
    # If the export was cut by date, its first term.
    truncated_at: int = NO_TERM
    # The majors whose degrees the export lacks.
    unrecorded_majors: list[str] = []
    config: dict[str, Any]
    scale: Scale
    calendar: Calendar
    vocabulary: Vocabulary

    def losses_from(self, current: Manifest) -> list[str]:
        """The ways in which this version is worse than the `current` one."""
        lost = [
            f"it has lost {task} ({self.skipped[task].rstrip('.')})" for task in current.tasks if task in self.skipped
        ]
        if self.data.rows < KEPT_ROWS_SHARE * current.data.rows:
            lost.append(f"it learned from {self.data.rows:,} rows, and the current one from {current.data.rows:,}")
        return lost

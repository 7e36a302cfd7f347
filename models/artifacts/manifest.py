"""All that a version holds besides its weights. Reading it does not need torch."""

from datetime import datetime

from pydantic import BaseModel, Field

from models.data.calendar import Calendar
from models.data.records import Scale
from models.data.vocabulary import Vocabulary
from models.evaluation.backtest import Quality, Task
from models.training.config import TrainingConfig

FORMAT_VERSION = 1


class DataSummary(BaseModel):
    students: int
    courses: int = Field(description="Equivalent courses count once.")
    rows: int
    terms: int
    majors_recorded: bool = Field(description="False where a major is the department of most later courses.")


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str = ""
    trained_at: datetime
    weights_sha256: str = ""
    data: DataSummary
    quality: dict[Task, Quality]
    skipped: dict[Task, str]
    config: TrainingConfig
    scale: Scale
    calendar: Calendar
    vocabulary: Vocabulary

    @property
    def objections(self) -> list[str]:
        """Why this version should not serve."""
        return [
            f"{task} is clearly worse than its base ({quality.headline})"
            for task, quality in self.quality.items()
            if quality.clearly_worse
        ]

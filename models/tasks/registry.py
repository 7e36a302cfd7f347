"""Every task. Training, the manifest, the card, the report and the conformance tests go by this list."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, create_model

from models.tasks.enrolment import EnrolmentTask
from models.tasks.grades import GradeTask
from models.tasks.later import LaterTask
from models.tasks.majors import MajorTask
from models.tasks.next_term import NextTermTask
from models.tasks.passing import PassTask
from models.tasks.paths import PathTask
from models.tasks.progress import ProgressTask
from models.tasks.task import Task

# Each comes after those that it builds on.
TASKS: Mapping[str, type[Task]] = {
    task.name: task
    for task in (MajorTask, NextTermTask, LaterTask, GradeTask, PassTask, ProgressTask, EnrolmentTask, PathTask)
}


def training_config(stated: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the `stated` settings, and fills in every member's defaults."""
    members = [member for task in TASKS.values() for member in task.member_types.values()]
    sections: dict[str, Any] = {kind.section: (kind, kind()) for member in members if (kind := member.config_type)}
    seed: Any = (Annotated[int, Field(ge=0, lt=2**32)], 0)
    settings = create_model("TrainingConfig", __config__=ConfigDict(extra="forbid"), seed=seed, **sections)
    config: dict[str, Any] = settings.model_validate(stated).model_dump()
    return config

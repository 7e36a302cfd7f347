"""One version's tasks together."""

from torch import nn

from models.artifacts.manifest import Manifest
from models.errors import UnsupportedError
from models.estimators.member import Blueprint
from models.tasks.facts import Facts
from models.tasks.registry import TASKS
from models.tasks.task import Task

TRAIN_AGAIN = "This model version was trained without it. Run `coursecast train` to train again."


class Forecaster(nn.Module):
    """Built from a manifest, with the tasks, members and inputs that it lists."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.manifest, self.facts = manifest, Facts(manifest.vocabulary)
        blueprint = Blueprint(manifest.vocabulary, manifest.calendar, manifest.scale, manifest.config)
        self.tasks = nn.ModuleDict({name: TASKS[name](blueprint, layout) for name, layout in manifest.tasks.items()})
        # Looking a module up by attribute is slow, and every request does.
        self._by_name = self.tasks._modules

    def get[AnyTask: Task](self, kind: type[AnyTask]) -> AnyTask | None:
        task = self._by_name.get(kind.name)
        return task if isinstance(task, kind) else None

    def need[AnyTask: Task](self, kind: type[AnyTask]) -> AnyTask:
        if (task := self.get(kind)) is None:
            raise UnsupportedError(self.why_not(kind))
        return task

    def why_not(self, kind: type[Task]) -> str:
        return self.manifest.skipped.get(kind.name, TRAIN_AGAIN)

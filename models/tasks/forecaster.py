"""One version's models together."""

from torch import nn

from models.artifacts.manifest import Manifest
from models.tasks.courses import CourseModel
from models.tasks.facts import CourseFacts
from models.tasks.grades import GradeModel
from models.tasks.majors import MajorModel
from models.tasks.passing import PassModel


class Forecaster(nn.Module):
    """A task that the data could not support is None; the manifest has the reason."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.manifest = manifest
        config, trained, shape = manifest.config, manifest.quality, (manifest.vocabulary, manifest.calendar)
        self.facts = CourseFacts(len(manifest.vocabulary), len(manifest.vocabulary.majors))
        self.majors = MajorModel(config.majors, *shape) if "majors" in trained else None
        self.next_term = CourseModel(config.next_term, *shape) if "next_term" in trained else None
        self.later = CourseModel(config.later, *shape) if "later" in trained else None
        self.grades = GradeModel(config, *shape) if "grades" in trained else None
        self.passing = None
        if "pass" in trained:
            self.passing = PassModel(config, *shape, manifest.scale, from_grades="grades" in trained["pass"].weights)

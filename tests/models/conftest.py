import tomllib

import pytest

from models import pipeline
from models.data.records import Course
from models.tasks.registry import training_config
from tests.models.planted import dataset_of, planted_records, row
from tests.support import QUICK


@pytest.fixture(scope="session")
def quick():
    return training_config(tomllib.loads(QUICK.read_text()))


@pytest.fixture(scope="session")
def forecaster(quick):
    """With a course that has long been idle, a rare one, and two that are equivalent."""
    records = planted_records()
    records["0"].attempts.insert(0, row("ART 099", term=2010090))
    for student in ("12", "14", "28"):
        records[student].attempts.append(row("ART 250"))
    catalogue = {"ART 103": Course("ART 103", equivalent_to="ART 100")}
    return pipeline.train(dataset_of(records, catalogue), quick)

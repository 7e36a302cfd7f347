import tomllib

import pytest

from models.training.config import TrainingConfig
from tests.support import QUICK


@pytest.fixture(scope="session")
def quick():
    return TrainingConfig.model_validate(tomllib.loads(QUICK.read_text()))

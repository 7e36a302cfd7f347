"""What every model must do, alone and in its blend."""

from functools import cache

import numpy as np
import pytest

from models import pipeline
from models.advice.adviser import Adviser
from models.advice.outcomes import Outcomes
from models.artifacts import weights
from models.artifacts.store import Store
from models.training.config import TrainingConfig
from tests.models.planted import dataset_of, planted_records

ASKED = ["ART 200", "ART 201", "BIO 200", "BIO 201"]
SMALL = {
    "majors": {"layers": [16], "max_steps": 60},
    "next_term": {"layers": [16], "max_steps": 100},
    "later": {"layers": [16], "max_steps": 100, "learning_rate": 0.01},
    "process": {"rank": 2, "max_steps": 40},
    "rbm": {"hidden": 8, "max_steps": 120, "learning_rate": 0.02},
    "dae": {"layers": [16], "max_steps": 100, "learning_rate": 0.01},
    "ranker": {"factors": 4, "max_steps": 80},
}
SETTINGS = {
    "default": {},
    "papers": {
        "majors": {
            "layers": [16, 16],
            "batch_norm": True,
            "optimiser": "momentum",
            "learning_rate": 0.02,
            "weight_decay": 0,
        },
        "next_term": {"loss": "balanced", "activation": "relu"},
        "later": {"loss": "balanced", "activation": "tanh"},
        "dae": {"layers": [16, 8, 16], "tied": True},
        "ranker": {"objective": "squared"},
    },
    **{objective: {"ranker": {"objective": objective}} for objective in ("hinge", "bpr+", "bpr+-?")},
}
MODELS = [
    *(("default", task, member) for task in ("majors", "next_term", "later") for member in ("blend", "mlp", "base")),
    *(("default", "grades", member) for member in ("blend", "process", "rbm", "dae", "base")),
    *(("default", "pass", member) for member in ("blend", "base")),
    *(("papers", task, "mlp") for task in ("majors", "next_term", "later")),
    ("papers", "grades", "dae"),
    *((settings, "pass", "bpr") for settings in SETTINGS),
]
FIRST_YEARS = [[row for row in record if row[0][4] == "1"] for record in planted_records(20, seed=1).values()]
each_model = pytest.mark.parametrize(("settings", "task", "member"), MODELS)


@cache
def trained(settings, attempt=1):
    config = {name: small | SETTINGS[settings].get(name, {}) for name, small in SMALL.items()}
    return pipeline.refit(pipeline.evaluate(dataset_of(planted_records()), TrainingConfig.model_validate(config)))


def scores(forecaster, task, member, records):
    """Students x (ART's figures, then BIO's)."""
    adviser = Adviser(forecaster, {})
    cases = adviser.read(records)
    if task == "majors":
        return forecaster.majors(cases.history, member)
    if task in ("next_term", "later"):
        return getattr(forecaster, task)(cases.history, cases.terms, member)[
            :, [adviser.vocabulary.index[c] for c in ASKED]
        ]
    outcomes = Outcomes(adviser, cases, adviser.named(cases, ASKED))
    return (outcomes.forecast[member] if task == "grades" else outcomes.pass_chances(member)).reshape(len(records), -1)


@pytest.mark.parametrize(("settings", "task", "member"), [model for model in MODELS if model[2] != "base"])
def test_recovers_the_planted_signal(settings, task, member):
    art, bio = np.split(scores(trained(settings), task, member, FIRST_YEARS), 2, axis=1)
    assert np.mean((art.mean(1) > bio.mean(1)) == (np.arange(20) % 2 == 0)) >= 0.9


def test_each_base_recovers_what_it_can_see():
    forecaster, weak = trained("default"), [(*row[:2], 1.0, "failed", 3.0) for row in FIRST_YEARS[0]]
    for task in ("grades", "pass"):
        assert np.all(np.diff(scores(forecaster, task, "base", [weak, FIRST_YEARS[0]]), axis=0) > 0)
    assert scores(forecaster, "majors", "base", [weak]) == pytest.approx(0.5, abs=0.02)
    assert np.all(np.diff(scores(forecaster, "next_term", "base", [[], weak]), axis=0) > 0.3)


@each_model
def test_same_seed_same_result(settings, task, member):
    assert np.array_equal(
        *(scores(model, task, member, FIRST_YEARS) for model in (trained(settings), trained(settings, 2)))
    )


@each_model
def test_saved_and_loaded_is_equal(settings, task, member, tmp_path):
    loaded = weights.load(Store(tmp_path), weights.save(trained(settings), Store(tmp_path)))
    assert np.array_equal(*(scores(model, task, member, FIRST_YEARS) for model in (trained(settings), loaded)))


@each_model
def test_unknown_courses_count_as_none(settings, task, member):
    unknown = [("NOPE 1", 2018090, 9.0, "passed", 3.0)]
    empty, strange, known, mixed = scores(
        trained(settings), task, member, [[], unknown, FIRST_YEARS[0], FIRST_YEARS[0] + unknown]
    )
    assert np.all((empty > 0) & (empty < 1))
    assert (strange, mixed) == (pytest.approx(empty, abs=1e-6), pytest.approx(known, abs=1e-6))


@each_model
def test_a_batch_equals_single_students(settings, task, member):
    long = [(course, (1950 + n) * 1000 + 90, 7.0, "passed", 3.0) for n in range(50) for course in ASKED[1:]]
    records = [FIRST_YEARS[0], [], long, FIRST_YEARS[1][:1], planted_records(1)["0"]]
    alone = np.vstack([scores(trained(settings), task, member, [record]) for record in records])
    assert scores(trained(settings), task, member, records) == pytest.approx(alone, abs=1e-4)

"""What every task in the registry must do, with each of its members and with their blend."""

from functools import cache

import numpy as np
import pytest

from models import pipeline
from models.advice.outcomes import Outcomes
from models.advice.paths import path_through
from models.artifacts import weights
from models.artifacts.store import Store
from models.data.records import Record
from models.tasks.registry import TASKS, training_config
from tests.models.planted import COMING, NOW, adviser_of, dataset_of, planted_records, row

ASKED = ["ART 200", "ART 201", "BIO 200", "BIO 201"]
SMALL = {
    "majors": {"layers": [16], "max_steps": 60},
    "next_term": {"layers": [16], "max_steps": 100},
    "later": {"layers": [16], "max_steps": 100, "learning_rate": 0.01},
    "process": {"rank": 2, "max_steps": 40, "exact_rows": 100},
    "rbm": {"hidden": 8, "max_steps": 120, "learning_rate": 0.02},
    "dae": {"layers": [16], "max_steps": 100, "learning_rate": 0.01},
    "ranker": {"factors": 4, "max_steps": 80},
    "progress": {"layers": [16], "max_steps": 100, "learning_rate": 0.02},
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
# With grades to go on, the pass task has no Gaussian process of its own.
MODELS = [
    *(("default", name, member) for name, task in TASKS.items() for member in ("blend", *task.member_types)),
    *(("papers", task, "mlp") for task in ("majors", "next_term", "later")),
    ("papers", "grades", "dae"),
    *((settings, "pass", "bpr") for settings in list(SETTINGS)[1:]),
]
MODELS.remove(("default", "pass", "process"))
FIRST_YEARS = [
    Record([own._replace(term=NOW) for own in record.attempts[:4]]) for record in planted_records(20, seed=1).values()
]
WEAK = Record([own._replace(points=1.0, status="failed") for own in FIRST_YEARS[0].attempts])
each_model = pytest.mark.parametrize(("settings", "task", "member"), MODELS)


@cache
def trained(settings, processes=1):
    config = training_config({name: small | SETTINGS[settings].get(name, {}) for name, small in SMALL.items()})
    return pipeline.train(dataset_of(planted_records(leavers=True)), config, processes=processes)


def scores(forecaster, name, member, records):
    """Students x figures from 0 to 1. Where they are about courses or majors, ART's come before BIO's."""
    adviser, task = adviser_of(forecaster), forecaster.tasks[name]
    cases, asked = adviser.read(records), [adviser.vocabulary.index[course] for course in ASKED]

    def outcomes():
        return Outcomes(adviser, cases, adviser.named(cases, ASKED))

    def progress():
        found = task(cases.progress_query(), member)
        return np.column_stack([found.returning, found.graduated()[:, -1]])

    def flows():
        each = [adviser.read([record]).query for record in records]
        return np.array(
            [task.flow(forecaster.tasks["next_term"], own, np.full(1, 0.9), None).continuing[asked] for own in each]
        )

    def carried():
        found = [[path_through(adviser, adviser.read([own]), major) for major in ("ART", "BIO")] for own in records]
        return np.array([[1 / (2 + own["terms_left"]) for own in paths] for paths in found])

    return {
        "majors": lambda: task(cases.query, member),
        "next_term": lambda: task(cases.query, None, member)[:, asked],
        "later": lambda: task(cases.query, member)[:, asked],
        "grades": lambda: outcomes().forecast(member).estimate.reshape(len(records), -1),
        "pass": lambda: outcomes().pass_chances(member).reshape(len(records), -1),
        "progress": progress,
        "enrolment": flows,
        "path": carried,
    }[name]()


def test_every_task_is_trained_and_measured_as_it_says():
    manifest = trained("default").manifest
    assert list(manifest.tasks) == list(manifest.quality) == list(TASKS)
    for name, quality in manifest.quality.items():
        assert next(iter(quality.scores["blend"])) == next(iter(TASKS[name].measures))
        assert quality.scores["blend"].keys() <= TASKS[name].measures.keys()


@pytest.mark.parametrize(
    ("settings", "task", "member"), [own for own in MODELS if own[2] != "base" and own[1] != "path"]
)
def test_recovers_the_planted_signal(settings, task, member):
    if task == "progress":
        weak, usual = scores(trained(settings), task, member, [WEAK, FIRST_YEARS[0]])
        assert np.all(usual - weak > 0.3)
    else:
        art, bio = np.split(scores(trained(settings), task, member, FIRST_YEARS), 2, axis=1)
        assert np.mean((art.mean(1) > bio.mean(1)) == (np.arange(20) % 2 == 0)) >= 0.9


def test_each_base_recovers_what_it_can_see():
    forecaster = trained("default")
    for task in ("grades", "pass"):
        assert np.all(np.diff(scores(forecaster, task, "base", [WEAK, FIRST_YEARS[0]]), axis=0) > 0)
    assert scores(forecaster, "majors", "base", [WEAK]) == pytest.approx(0.5, abs=0.03)
    assert np.all(np.diff(scores(forecaster, "next_term", "base", [Record(), WEAK]), axis=0) > 0.3)
    assert scores(forecaster, "progress", "base", [WEAK])[0, 0] == pytest.approx(0.8, abs=0.05)


@each_model
def test_same_seed_same_result_in_any_number_of_processes(settings, task, member):
    assert np.array_equal(*(scores(trained(settings, count), task, member, FIRST_YEARS) for count in (1, 2)))


def test_the_long_trainings_start_before_the_short_ones(quick):
    reports = []
    pipeline.train(dataset_of(planted_records()), quick, lambda name, *_: reports.append(name.split(":")[0]))
    started = list(dict.fromkeys(reports))
    assert max(map(started.index, ["next_term", "grades", "later"])) < started.index("majors")


@each_model
def test_saved_and_loaded_is_equal(settings, task, member, tmp_path):
    loaded = weights.load(Store(tmp_path), weights.save(trained(settings), Store(tmp_path)))
    assert np.array_equal(*(scores(model, task, member, FIRST_YEARS) for model in (trained(settings), loaded)))


@each_model
def test_unknown_courses_count_only_as_progress(settings, task, member):
    unknown, known = [row("NOPE 1", term=COMING, status="in_progress")], FIRST_YEARS[0].attempts
    records = [Record(), Record(unknown), Record(known), Record([*known, row("NOPE 1")])]
    empty, strange, usual, mixed = scores(trained(settings), task, member, records)
    assert np.all((empty >= 0) & (empty <= 1))
    assert strange == pytest.approx(empty, abs=1e-6)
    reads_credits = task == "progress" and member != "base"
    assert (mixed != pytest.approx(usual, abs=1e-6)) == reads_credits


@each_model
def test_a_batch_equals_single_students(settings, task, member):
    long = Record([row(course, term=(1950 + n) * 1000 + 90) for n in range(50) for course in ASKED[1:]])
    records = [FIRST_YEARS[0], Record(), long, Record(FIRST_YEARS[1].attempts[:1]), planted_records(1)["0"]]
    alone = np.vstack([scores(trained(settings), task, member, [record]) for record in records])
    assert scores(trained(settings), task, member, records) == pytest.approx(alone, abs=1e-4)

"""What a major says about courses, and courses about a major."""

import numpy as np
import pytest
import torch

from models.arrays import log_odds, sigmoid
from models.artifacts.manifest import Layout
from models.data.records import YEAR, Record, TermMajor
from models.data.transcripts import by_column, encode
from models.estimators.features import ChoiceQuery
from models.estimators.programmes import with_network
from models.tasks.later import LaterTask
from models.tasks.majors import checked_labels
from models.training.trainer import Trainer
from tests.models.planted import COMING, SCALE, backtest, blueprint_of, dataset_of, planted_records, row

FIRST_TERM = 2010090


def graduate(major, *years):
    """Each of `years` lists its courses, beside a core one."""
    terms = [FIRST_TERM + year * YEAR for year in range(len(years))]
    attempts = [row(key, term=term) for n, term in enumerate(terms) for key in [f"CORE {n + 1}00", *years[n]]]
    return Record(attempts, [TermMajor(terms[-1], major)])


def query_of(data, *records):
    return ChoiceQuery.of(encode(by_column(records), data.vocabulary, SCALE), np.full(len(records), COMING))


def test_a_majors_table_knows_in_which_year_it_takes_a_course(quick):
    """Half of each major take statistics: artists in their first year or never, and biologists in their last."""
    records = {}
    for student in range(400):
        statistics = ["STAT 100"] * (student % 4 < 2)
        artist, biologist = graduate("ART", statistics, [], [], []), graduate("BIO", [], [], [], statistics)
        records[str(student)] = biologist if student % 2 else artist
    data = dataset_of(records)
    task = LaterTask(blueprint_of(data, quick), Layout(members=["mlp", "programme"]))
    table = task.members["programme"]
    table.fit(task.examples(data), Trainer(), None)
    second_year = graduate("", [], [])
    query = query_of(data, Record(), Record(), second_year, second_year)
    chances = sigmoid(table(query, np.eye(2, dtype=np.float32)[[0, 1, 0, 1]]))[:, data.vocabulary.index["STAT 100"]]
    assert chances == pytest.approx([0.5, 0.5, 0, 0.5], abs=0.03)


def test_the_network_sets_how_many_courses_lie_ahead_and_rates_the_unlikely_ones():
    table, network = np.array([[0.8, 0.4, 1e-5]]), np.array([[0.29, 0.3, 0.01]])
    mixed = sigmoid(with_network(log_odds(table), log_odds(network)))
    assert mixed[0] == pytest.approx([0.4, 0.2, 0.01], rel=0.04)


def test_naive_bayes_finds_a_small_major_that_the_network_has_not_learned(quick):
    records = {str(student): graduate("ART", ["ART 100"], ["ART 200"], []) for student in range(300)}
    records |= {f"b{student}": graduate("BIO", ["BIO 100"], ["BIO 200"], []) for student in range(30)}
    data = dataset_of(records)
    task, _ = backtest("majors", data, quick | {"majors": quick["majors"] | {"max_steps": 1}})
    query = query_of(data, graduate("", ["BIO 100"], ["BIO 200"]), graduate("", ["ART 100"], ["ART 200"]))
    with torch.no_grad():
        assert task(query, "mlp").max() < 0.7
        assert np.diag(task(query)[::-1]).min() > 0.75


def test_one_students_course_is_never_likely_later(quick):
    records = {str(student): graduate("ART", ["ART 100"], [], [], []) for student in range(60)}
    records["odd"] = graduate("ART", ["ODD 100"], ["ODD 200"], [], [])
    data = dataset_of(records)
    task = LaterTask(blueprint_of(data, quick | {"later": {"learning_rate": 0.02}}), Layout(members=["base", "mlp"]))
    task.refit(data, Trainer())
    query, course = query_of(data, graduate("", ["ODD 100"])), data.vocabulary.index["ODD 200"]
    with torch.no_grad():
        assert sigmoid(task.mlp(query))[0, course] > 0.5
        assert task(query)[0, course] == pytest.approx(1 / 9)


def test_a_few_lucky_first_choices_do_not_make_the_base_answer(quick, monkeypatch):
    data = dataset_of(planted_records(leavers=True))
    task = backtest("majors", data, quick)[0]
    labels = checked_labels(data, task.blueprint)
    students = np.flatnonzero(labels.any(1))

    def chances(query, model="blend"):
        truth = np.resize(labels[students], (query.history.count, 2))
        # The base is always barely right. The blend is sure and right, but barely wrong for one student in ten.
        sure = np.where(np.arange(len(truth)) % 10, 0.99, 0.49)[:, None] if model == "blend" else 0.51
        return truth * sure + (1 - truth) * (1 - sure)

    monkeypatch.setattr(task, "forward", chances)
    quality = task._measure(data, labels, students, Trainer()).quality
    assert (quality.scores["base"]["error"], quality.served_by) == (0, "blend")

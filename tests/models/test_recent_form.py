"""A withdrawal or a break lowers a forecast where the records show that it should, and never raises one."""

import numpy as np
import pytest
import torch

from models.artifacts.manifest import Layout
from models.data.records import YEAR, Record
from models.data.transcripts import by_column, encode, planned
from models.tasks.grades import GradeTask
from models.training.trainer import Trainer
from tests.models.planted import COMING, NOW, SCALE, blueprint_of, dataset_of, planted_records, row


def interrupted(record, kind):
    """A break, or two withdrawals, after the first year. Returns that year's term."""
    first = record.attempts[0].term
    if kind == "withdrawal":
        record.attempts[:0] = [row(course, "withdrawn", first) for course in ("GYM 1", "GYM 2")]
    else:
        record.attempts = [own._replace(term=own.term - YEAR * (own.term == first)) for own in record.attempts]
    return first


def change_in_forecast(quick, kind, effect, term=COMING):
    records = planted_records()
    for record in list(records.values())[::3]:
        second_year = interrupted(record, kind) + YEAR
        record.attempts = [
            own._replace(points=float(np.clip(own.points + effect, 0, 10))) if own.term == second_year else own
            for own in record.attempts
        ]
    data = dataset_of(records)
    task = GradeTask(blueprint_of(data, quick), Layout(members=["base", "process"])).fit(data.rows, Trainer())
    usual, other = (Record([row(f"ART 10{number}", term=NOW) for number in range(3)]) for _ in range(2))
    interrupted(other, kind)
    history = encode(by_column([usual, other]), data.vocabulary, SCALE)
    asked = planned(history, np.arange(2), np.full(2, data.vocabulary.index["ART 200"]), np.full(2, term))
    with torch.no_grad():
        scores = task.score(history, asked)
    return (task.combine(scores).estimate - task.blend(scores)) * SCALE.span


@pytest.mark.parametrize("kind", ["withdrawal", "break"])
def test_what_went_before_worse_grades_lowers_the_forecast(quick, kind):
    usual, other = change_in_forecast(quick, kind, -3)
    assert other < usual - 0.5


@pytest.mark.parametrize("kind", ["withdrawal", "break"])
def test_neither_raises_the_forecast(quick, kind):
    usual, other = change_in_forecast(quick, kind, 3)
    assert other == pytest.approx(usual, abs=0.05)


def test_asking_about_a_later_term_is_no_break(quick):
    later = change_in_forecast(quick, "break", -3, COMING + 2 * YEAR)
    assert later == pytest.approx(change_in_forecast(quick, "break", -3), abs=1e-4)

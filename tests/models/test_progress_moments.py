"""Registration goes by class year, and degrees are posted over weeks."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.outreach import contacts, reasons
from models.data.gaps import degrees_posted_until
from models.data.records import YEAR, Record
from models.tasks.landmarks import Landmarks
from tests.models.planted import COMING, NOW, PRESENT, adviser_of, dataset_of, planted_records, row


@pytest.fixture(scope="module")
def forecaster(quick):
    return pipeline.train(dataset_of(planted_records(leavers=True)), quick)


def student(year, registered=False):
    attempts = [
        row(f"ART {level + 1}0{number}", "passed" if level < year else "in_progress", NOW - (year - level) * YEAR)
        for level in range(year + 1)
        for number in range(4)
    ]
    return Record(attempts + [row("BIO 100", "in_progress", COMING)] * registered)


def in_registration_week(forecaster, sample):
    counts = Counter(own.course_id for record in sample for own in record.attempts if own.term == COMING)
    with torch.no_grad():
        return adviser_of(forecaster, present=replace(PRESENT, running=True), registrations=counts, sample=sample)


def test_not_having_registered_counts_only_once_the_class_year_has_begun_to(forecaster):
    week = in_registration_week(forecaster, [student(0)] * 300 + [student(2, registered=True)] * 300)
    asked = {"first-year": student(0), "junior": student(2)}
    with torch.no_grad():
        before, now = (list(contacts(own, asked)) for own in (in_registration_week(forecaster, []), week))
    assert now[0].return_probability == pytest.approx(before[0].return_probability, abs=0.02)
    assert now[1].stop_out_probability > 3 * before[1].stop_out_probability
    assert ["not registered yet" in reasons(week, own, str) for own in now] == [False, True]


def test_a_term_whose_degrees_are_still_being_posted_teaches_nothing_about_graduating():
    records = planted_records(leavers=True)

    def years_observed():
        data = dataset_of(records)
        return Landmarks(data, np.array([0]), np.array([NOW]), np.array([False]), np.array([NOW])).observed_years()[0]

    assert years_observed() == 1
    for record in [own for own in records.values() if own.completions and own.completions[0].term == NOW][1:]:
        record.completions = []
    assert years_observed() == 0


@pytest.mark.parametrize(
    ("counts", "until"),
    [
        ({2023020: 400, 2023060: 5, 2023090: 100, 2024020: 300, 2024060: 1}, 2023090),
        ({2023020: 400, 2024020: 330}, 2024020),
        ({2023020: 10, 2024020: 3}, 2024020),
        ({2020020: 40, 2021020: 2, 2024020: 3}, 2024020),
    ],
    ids=["being posted", "a smaller class", "chance", "a dip long ago"],
)
def test_only_a_clear_shortfall_in_the_latest_term_means_that_degrees_are_being_posted(counts, until):
    assert degrees_posted_until(counts) == until

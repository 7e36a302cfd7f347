"""A course that is sat again within its term is one course and one seat, and its resit gives no result away."""

import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.enrolment import expected_enrolment
from models.advice.outreach import contacts, reasons
from models.advice.progress import prospects
from models.data.records import YEAR, Record
from tests.models.planted import COMING, NOW, adviser_of, dataset_of, planted_records, row

FAILING_SHARE = 0.4


@pytest.fixture(scope="module")
def records():
    """Whatever came before, some fail one course a term and pass its resit."""
    rng, planted = np.random.default_rng(0), planted_records(leavers=True)
    for record in planted.values():
        attempts = []
        for own in record.attempts:
            opens_term = not attempts or attempts[-1].term < own.term
            attempts += [row(own.course_id, "failed", own.term)] * int(opens_term and rng.random() < FAILING_SHARE)
            attempts.append(row(own.course_id, term=own.term))
        record.attempts = attempts
    return planted


@pytest.fixture(scope="module")
def adviser(records, quick):
    return adviser_of(pipeline.train(dataset_of(records), quick))


def test_the_chance_of_a_setback_is_not_learned_from_the_resits_rows(adviser):
    earlier = [row(f"ART 10{number}", term=NOW - YEAR) for number in range(4)]
    running = [row(f"ART 20{number}", "in_progress") for number in range(4)]
    with torch.no_grad():
        found = prospects(adviser, adviser.read([Record(earlier + running)]))
    assert found.setback[0] == pytest.approx(FAILING_SHARE, abs=0.12)


def test_a_resit_takes_no_further_seat(adviser, records):
    seats = {(key, own.course_id) for key, record in records.items() for own in record.attempts if own.term == NOW}
    with torch.no_grad():
        courses = expected_enrolment(adviser, [records], COMING + YEAR)
    assert sum(own["mean"] for _, own in courses) == len(seats)


def test_reasons_count_courses_by_their_last_sitting(adviser):
    sittings = [("ART 100", "failed"), ("ART 100", "passed"), ("ART 101", "failed"), ("ART 101", "failed")]
    record = Record([row(*own) for own in sittings])
    assert reasons(adviser, next(contacts(adviser, {"1": record})), str)[0] == "failed 1 of 2 courses last term"

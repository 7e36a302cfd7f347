"""While spring runs, nobody knows who will take summer, and training must not know either."""

import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.enrolment import expected_enrolment
from models.advice.outreach import contacts, reasons
from models.advice.progress import prospects
from models.advice.standing import standing_of
from models.data.records import YEAR, Record
from models.data.terms import Present
from tests.models.planted import adviser_of, dataset_of, row

SPRING, SUMMER, FALL = (2020 * YEAR + season for season in (20, 60, 90))
IN_SPRING = Present(coming=FALL, latest=SPRING, running=True, last_full=SPRING, main_seasons=(20, 90))


def courses(level, term, status="passed", count=4):
    return [row(f"ART {level}0{number}", status, term) for number in range(count)]


@pytest.fixture(scope="module")
def records():
    """Of each year's 100, half take a summer course and all of those return; of the others, one in five does.

    Twenty more begin in summer.
    """
    rng, planted = np.random.default_rng(0), {}
    for back in range(0, 7 * YEAR, YEAR):
        for number in range(120):
            record = Record(courses(1, FALL - YEAR - back) + courses(2, SPRING - back) if number < 100 else [])
            record.attempts += courses(5, SUMMER - back, count=1) * (number >= 50)
            record.attempts += courses(3, FALL - back) * (number >= 50 or rng.random() < 0.2)
            planted[f"{back} {number}"] = record.before(SUMMER)
    for record in planted.values():
        record.attempts = [
            row(own.course_id, "in_progress", SPRING) if own.term == SPRING else own for own in record.attempts
        ]
    return {key: record for key, record in planted.items() if record.attempts}


@pytest.fixture(scope="module")
def adviser(records, quick):
    return adviser_of(pipeline.train(dataset_of(records), quick), present=IN_SPRING)


def test_a_spring_student_is_not_taken_for_one_who_skipped_summer(adviser, records):
    student = records["0 0"]
    registered = Record(student.attempts + courses(5, SUMMER, "in_progress", 1))
    with torch.no_grad():
        unknown, taking = prospects(adviser, adviser.read([student, registered])).returning
    assert unknown == pytest.approx(0.6, abs=0.08)
    assert taking > 0.9


def test_a_falls_enrolment_expects_those_who_will_begin_in_summer(adviser, records):
    current = {key: own for key, own in records.items() if own.attempts[-1].term >= FALL - YEAR}
    with torch.no_grad():
        found = {own["course_id"]: own["mean"] for _, own in expected_enrolment(adviser, [current], FALL)}
    assert found["ART 300"] == pytest.approx(80, abs=7)
    assert adviser.forecaster.tasks["enrolment"].newcomers[-1, adviser.vocabulary.index["ART 300"]] == 20


def test_a_newcomer_who_has_only_registered_for_summer_is_new(adviser):
    summer = courses(5, SUMMER, "in_progress", 1)
    with torch.no_grad():
        found = prospects(adviser, adviser.read([Record(summer)]))
    assert np.isnan([found.returning, found.stopping, found.setback]).all()
    assert standing_of(Record(summer), IN_SPRING).kind == "new"
    assert standing_of(Record(courses(1, FALL - YEAR) + summer), IN_SPRING).kind == "enrolled"


def test_a_summers_light_load_is_no_reason_to_call(adviser):
    in_summer = adviser_of(adviser.forecaster, present=Present(FALL, SPRING, False, SPRING, (20, 90)))
    record = Record(courses(1, FALL - YEAR) + courses(2, SPRING) + courses(5, SUMMER, "in_progress", 1))
    with torch.no_grad():
        assert reasons(in_summer, next(contacts(in_summer, {"1": record})), str) == []

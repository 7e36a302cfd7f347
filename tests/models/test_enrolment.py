"""Expected enrolment and its ranges."""

from collections import Counter
from copy import deepcopy
from itertools import pairwise

import numpy as np
import pytest

from models import pipeline
from models.advice.enrolment import expected_enrolment
from models.advice.remarks import about_answer
from models.artifacts.manifest import Layout
from models.data.records import YEAR, Course, Record
from models.tasks.enrolment import EnrolmentTask
from models.training.trainer import Trainer
from tests.models.planted import (
    COMING,
    NOW,
    adviser_of,
    blueprint_of,
    chances,
    dataset_of,
    in_year,
    planted_records,
    row,
)


def test_enrolment_follows_a_first_cohort_into_its_fourth_year(quick):
    """Two students took the last year's courses early. Nobody else has reached them."""
    records = {key: own for key, own in planted_records(1600).items() if own.attempts[0].term >= 2016090}
    for key in ("12", "28"):
        records[key].attempts += [row(f"ART 40{number}") for number in range(4)]
    catalogue = {f"ART 40{number}": Course(f"ART 40{number}") for number in range(4)}
    adviser = adviser_of(pipeline.train(dataset_of(records, catalogue), quick))
    found = {own["course_id"]: own for _, own in expected_enrolment(adviser, [records], COMING)}
    seats = sum(own["expected"] for own in found.values())
    assert seats > 0.7 * 4 * len(records)
    assert all(own["low"] <= own["expected"] <= own["high"] for own in found.values())


def test_a_one_year_export_does_not_count_everyone_as_a_newcomer(quick):
    records = {}
    for student, record in planted_records(600).items():
        terms = sorted({own.term for own in record.attempts})[int(student) % 3 :][:2]
        seasons = dict(zip(terms, (2018090, 2019020), strict=False))
        records[student] = Record(
            [own._replace(term=seasons[own.term]) for own in record.attempts if own.term in seasons]
        )
    data = dataset_of(records)
    adviser = adviser_of(pipeline.train(data, quick), present=data.present)
    seats = sum(own["expected"] for _, own in expected_enrolment(adviser, [records], data.present.coming))
    assert seats == pytest.approx((data.rows.term == 2018090).sum(), rel=0.25)


def test_an_old_codes_students_are_expected_under_its_newest_code(forecaster):
    records = planted_records()
    student = in_year(records, 2)[0]
    codes = ["ART 300", "ART 301", "ART 302"]
    renumbered = [Course(old, probable_successor=new) for old, new in pairwise(codes)]

    def forecast(adviser):
        seats = {own["course_id"]: own["expected"] for _, own in expected_enrolment(adviser, [records], COMING)}
        return [np.array([own.get(code, np.nan) for code in codes]) for own in (chances(adviser, student), seats)]

    (chance, seats), (moved_chance, moved_seats) = (forecast(adviser_of(forecaster, *own)) for own in ([], renumbered))
    assert moved_chance == pytest.approx([0, 0, min(chance.sum(), 1)])
    assert moved_seats == pytest.approx([np.nan, np.nan, seats.sum()], rel=0.15, nan_ok=True)
    assert forecast(adviser_of(forecaster, *renumbered, registrations={"ART 300": 1}))[0][0] == chance[0] > 0


def test_a_course_that_may_not_run_shows_its_demand_if_it_does(forecaster):
    doubtful = deepcopy(forecaster)
    doubtful.tasks["enrolment"].layout.served_by = "blend"
    doubtful.tasks["next_term"].offered.fill_(0.3)
    found = {own["course_id"]: own for _, own in expected_enrolment(adviser_of(doubtful), [planted_records()], COMING)}
    assert (found["ART 300"]["expected"], found["ART 300"]["run_probability"]) == (0, pytest.approx(0.3, abs=0.06))
    assert found["ART 300"]["expected_if_run"] > 10


@pytest.mark.parametrize("new_courses", [0, 2])
def test_enrolment_adds_little_once_the_term_is_as_full_as_usual(forecaster, new_courses):
    forecaster, records = deepcopy(forecaster), planted_records()
    forecaster.tasks["enrolment"].layout.served_by = "blend"
    for own, record in enumerate(records.values()):
        if record.attempts[0].term > NOW - 3 * YEAR:
            level = len(record.attempts) // 4 + 1
            courses = [f"{'NEW' if n < new_courses else ('ART', 'BIO')[own % 2]} {level}0{n}" for n in range(4)]
            record.attempts += [row(course, "in_progress", COMING) for course in courses]
    registered = Counter(own.course_id for record in records.values() for own in record.attempts if own.term == COMING)
    current = {key: record for key, record in records.items() if record.attempts[-1].term >= NOW}
    adviser = adviser_of(forecaster, registrations=registered, sample=list(current.values()))
    courses = [own for _, own in expected_enrolment(adviser, [current], COMING)]
    assert sum(own["mean"] - own["registered"] for own in courses) < 0.045 * registered.total()
    assert all(own["low"] == own["registered"] for own in courses)


@pytest.mark.parametrize("term", [COMING, COMING + YEAR], ids=["coming", "later"])
def test_a_course_that_has_passed_last_years_figure_can_still_grow(forecaster, term):
    forecaster, records = deepcopy(forecaster), planted_records()
    forecaster.tasks["enrolment"].layout.served_by = "base"
    for record in list(records.values())[:40]:
        record.attempts.append(row("ART 300", "in_progress", term))
    campus = {"registrations": {"ART 300": 40}, "sample": list(records.values())} if term == COMING else {}
    adviser = adviser_of(forecaster, **campus)
    found = {own["course_id"]: own for _, own in expected_enrolment(adviser, [records], term)}["ART 300"]
    assert found["high"] > found["expected"] > found["registered"] == 40
    assert bool(about_answer(adviser, ["enrolment"], term)) == (term != COMING)


def test_ranges_are_wider_where_last_years_figure_is_all_there_is_unless_it_has_been_steady(forecaster, quick):
    forecaster, records = deepcopy(forecaster), [planted_records()]
    task = forecaster.tasks["enrolment"]
    task.layout.served_by = "blend"

    def relative_width(term):
        courses = [own for _, own in expected_enrolment(adviser_of(forecaster), records, term)]
        assert all(own["expected"] <= (own["expected_if_run"] or 0) for own in courses)
        return sum(own["high"] - own["low"] for own in courses) / sum(own["mean"] for own in courses)

    steady, swinging = relative_width(COMING + YEAR), planted_records()
    for number, record in enumerate(swinging.values()):
        record.attempts = [
            own for own in record.attempts if number % 3 == 0 or (own.term // YEAR + int(own.course_id[-1])) % 2
        ]
    unsteady = EnrolmentTask(blueprint_of(data := dataset_of(swinging), quick), Layout())
    unsteady.refit(data, Trainer())
    task.base_dispersion = unsteady.base_dispersion
    assert relative_width(COMING + YEAR) > 1.5 * max(relative_width(COMING), steady)


def test_mean_enrolments_add_up_to_the_seats_taken_whichever_courses_run(forecaster):
    forecaster = deepcopy(forecaster)
    forecaster.tasks["enrolment"].layout.served_by = "blend"
    forecaster.tasks["next_term"].offered.fill_(0.3)
    courses = [own for _, own in expected_enrolment(adviser_of(forecaster), [planted_records()], COMING)]
    seats = sum(own["run_probability"] * (own["expected_if_run"] or 0) for own in courses)
    assert seats > 10
    assert sum(own["expected"] for own in courses) == 0
    assert sum(own["mean"] for own in courses) == pytest.approx(seats, rel=0.1)

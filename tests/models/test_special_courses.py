"""Pass/fail courses, transfer credit, honours sections and short programmes, which the usual rules would misread."""

import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.enrolment import expected_enrolment
from models.advice.outcomes import Outcomes
from models.advice.outreach import contacts, reasons
from models.advice.paths import path_through
from models.advice.progress import prospects
from models.data.records import NO_TERM, YEAR, Attempt, Record, TermMajor
from models.estimators.course_pairs import NO_COURSE
from models.tasks.landmarks import Landmarks
from tests.models.planted import COMING, NOW, adviser_of, backtest, dataset_of, planted_records, row

PASS_RATES = {"ART 190": 0.95, "ART 191": 0.6}


@pytest.fixture(scope="module")
def records():
    """Everyone takes two pass/fail courses in their first year, and brings ART 192 from elsewhere in their second."""
    rng, planted = np.random.default_rng(0), planted_records()
    for record in planted.values():
        first = record.attempts[0].term
        for course, rate in PASS_RATES.items():
            points, status = (7.0 if rng.random() < 0.1 else None, "passed") if rng.random() < rate else (0.0, "failed")
            record.attempts.append(Attempt(course, first, points, status, 3.0))
        record.attempts += [
            row(course, "transfer", first + YEAR) for course in ("ART 192", "BIO 400")[: rng.integers(1, 3)]
        ]
        record.attempts.sort(key=lambda own: own.term)
    return planted


@pytest.fixture(scope="module")
def adviser(records, quick):
    return adviser_of(pipeline.train(dataset_of(records), quick))


def test_a_pass_fail_course_has_no_grade_forecast_and_its_own_pass_chance(adviser, monkeypatch):
    cases = adviser.read([Record()])
    outcomes = Outcomes(adviser, cases, adviser.named(cases, [*PASS_RATES, "ART 100"]))
    with torch.no_grad():
        assert outcomes.grades().columns["course_id"].tolist() == ["ART 100"]
        chances = outcomes.pass_chances()
        assert chances[:2] == pytest.approx(list(PASS_RATES.values()), abs=0.15)
        task = adviser.forecaster.tasks["pass"]
        monkeypatch.setattr(task, "pass_fail_ease", torch.zeros(len(adviser.vocabulary)))
        assert np.sign(chances - outcomes.pass_chances()).tolist() == [1, -1, 0]


def test_the_fails_of_a_pass_fail_term_do_not_become_its_grades():
    planted = planted_records()
    for record in planted.values():
        record.attempts = [
            own._replace(points=None) if (own.term, own.status) == (NOW, "passed") else own for own in record.attempts
        ]
    rows = dataset_of(planted).rows
    assert (np.isfinite(rows.grade) == (rows.term < NOW)).all()


def test_a_pass_fail_term_has_no_average(adviser):
    passes = [Attempt(f"ART 20{number}", NOW, None, "passed", None) for number in range(3)]
    record = Record([row("ART 100", term=NOW - YEAR), *passes, row("BIO 200", "failed")])
    assert reasons(adviser, next(contacts(adviser, {"1": record})), str) == ["failed 1 of 4 courses last term"]


def test_transfer_credit_takes_no_seat(adviser, records):
    current = {key: own for key, own in records.items() if own.attempts[-1].term == NOW}
    with torch.no_grad():
        found = {own["course_id"]: own for _, own in expected_enrolment(adviser, [current], COMING)}
    seats = sum(
        (own.term, own.course_id) == (NOW, "BIO 400") and own.status != "transfer"
        for key in current
        for own in current[key].attempts
    )
    assert "ART 192" not in found
    assert found["BIO 400"]["mean"] < 1.3 * seats


def test_a_seniors_course_that_second_years_bring_in_is_not_forecast_for_them(adviser, records):
    first_years = [own.before(own.attempts[0].term + 1) for own in list(records.values())[:20]]
    with torch.no_grad():
        chances = adviser.course_chances(adviser.read(first_years), "next_term")
    assert chances[:, adviser.vocabulary.index["BIO 400"]].mean() < 0.1


@pytest.fixture(scope="module")
def adviser_with_degrees(quick):
    """All take STAT 200 or its honours section. Some go on to a master's, and some only learn welding, in a year."""
    planted = planted_records(400, leavers=True)
    for number, record in enumerate(list(planted.values())):
        first, last = record.attempts[0].term, record.attempts[-1].term
        record.attempts.insert(0, row("STAT 200" if number % 3 else "STAT 200H", term=first))
        if record.completions and last < NOW and number % 3:
            record.attempts.append(row("DATA 500", term=last + YEAR))
            record.completions.append(TermMajor(last + YEAR, "DATA"))
        if number % 20 == 0:
            planted[f"welder {number}"] = Record([row("WELD 100", term=first)], [], [TermMajor(first, "WELD")])
    return adviser_of(pipeline.train(dataset_of(planted), quick))


def path_of(adviser, *attempts):
    with torch.no_grad():
        return path_through(adviser, adviser.read([Record(list(attempts))]), "ART")


@pytest.mark.parametrize(("taken", "listed"), [("ART 100", ["STAT 200"]), ("STAT 200H", []), ("STAT 200", [])])
def test_a_path_has_one_of_two_alternatives_and_nothing_from_after_the_degree(adviser_with_degrees, taken, listed):
    courses = [
        own["course_id"] for term in path_of(adviser_with_degrees, row(taken))["terms"] for own in term["courses"]
    ]
    assert [own for own in courses if own.startswith(("STAT", "DATA"))] == listed


def test_a_short_programme_is_a_likely_major_and_a_second_degree_is_not(adviser_with_degrees):
    assert adviser_with_degrees.vocabulary.majors == ["ART", "BIO", "WELD"]


@pytest.mark.parametrize("term", [NO_TERM, NOW, COMING])
def test_a_newcomers_credit_counts_however_it_is_dated_and_is_no_term_here(adviser_with_degrees, term):
    adviser = adviser_with_degrees
    attempts = [
        *(row(f"ART 10{number}", "transfer", term) for number in range(3)),
        row("ART 200", "in_progress", COMING),
    ]
    cases = adviser.read([Record(attempts)])
    assert (cases.query.history.term.tolist(), len(cases.query.registered)) == ([NOW] * 3, 1)
    assert path_of(adviser, *attempts)["credits_held"] == 9
    with torch.no_grad():
        found = prospects(adviser, cases)
    assert (found.returning[0], np.isnan(found.left).all()) == (1, True)


def test_credit_from_school_is_not_learned_as_a_term_before_a_break():
    planted = planted_records()
    usual = Landmarks.draw(dataset_of(planted), 0, 10_000, np.random.default_rng(0))
    for record in list(planted.values())[4:16]:
        record.attempts.insert(0, row("ART 192", "transfer", record.attempts[0].term - 2 * YEAR))
    assert len(Landmarks.draw(dataset_of(planted), 0, 10_000, np.random.default_rng(0))) == len(usual)


def test_credit_from_school_hides_no_other_credit(adviser_with_degrees):
    attempts = [row("ART 100", "transfer", NOW - YEAR), row("ART 101", "transfer", COMING)]
    assert adviser_with_degrees.read([Record(attempts)]).query.history.term.tolist() == [NOW - YEAR, NOW]


def test_two_majors_different_requirements_are_no_alternatives(quick):
    planted = planted_records(400, leavers=True)
    for number, record in enumerate(planted.values()):
        record.attempts.insert(0, row(f"MATH 11{number % 2}", term=record.attempts[0].term))
    task = backtest("path", dataset_of(planted), quick)[0]
    assert [(own != NO_COURSE).any() for own in task.alternative.numpy()] == [True, False, False]

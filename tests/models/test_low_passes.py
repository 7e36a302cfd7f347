"""Where a C is needed, a D is passed and yet taken again."""

import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.paths import path_through
from models.data.records import YEAR, Course, Record, Requisite
from tests.models.planted import NOW, adviser_of, dataset_of, planted_records, row

LOW, HIGH = 5.5, 8.0
NEEDS_SIX = Course("MATH 200", prerequisites=((Requisite("MATH 100", 6.0),),))


def with_a_gateway(low_share):
    """Nine in ten of those who pass MATH 100 with less than 6 take it again. MATH 200 follows."""
    rng, records = np.random.default_rng(0), planted_records(400, leavers=True)
    for record in records.values():
        terms = sorted({own.term for own in record.attempts})
        is_low = rng.random() < low_share
        courses = [("MATH 100", LOW if is_low else rng.uniform(6, 10))]
        courses += [("MATH 100", HIGH)] * (is_low and rng.random() < 0.9) + [("MATH 200", HIGH)]
        record.attempts += [
            row(course, term=term, points=points) for (course, points), term in zip(courses, terms, strict=False)
        ]
        record.attempts.sort(key=lambda own: own.term)
    return records


@pytest.fixture(scope="module")
def forecaster(quick):
    return pipeline.train(dataset_of(with_a_gateway(0.15)), quick)


def first_year(points):
    return Record([row("ART 100"), row("ART 101"), row("ART 102"), row("BIO 100"), row("MATH 100", points=points)])


@pytest.mark.parametrize("low_share", [0.15, 0.4])
def test_a_course_that_only_low_passes_repeat_has_a_bar_and_is_not_repeatable(low_share):
    vocabulary = dataset_of(with_a_gateway(low_share)).vocabulary
    assert (vocabulary.retaken_below, vocabulary.repeatable) == ({"MATH 100": 12}, [])


def test_a_low_pass_is_forecast_as_a_retake_and_a_good_one_is_closed(forecaster):
    adviser = adviser_of(forecaster)
    with torch.no_grad():
        cases = adviser.read([first_year(LOW), first_year(6.0)])
        low, good = (own[0] for own in adviser.named_courses(cases, ["MATH 100"], "next_term").items(2))
        listed = [[own["course_id"] for own in one] for one in adviser.courses(cases, "next_term", 10).items(2)]
    assert (low["probability"], low["retake"], low["obstacles"]) == (pytest.approx(0.9, abs=0.2), True, [])
    assert (good["probability"], good["obstacles"][0]["code"]) == (0, "passed")
    assert ["MATH 100" in own for own in listed] == [True, False]


@pytest.mark.parametrize(("minimum", "obstacles"), [(None, []), (6.0, ["prerequisite"])])
def test_a_low_pass_meets_a_prerequisite_that_asks_no_more(forecaster, minimum, obstacles):
    adviser = adviser_of(forecaster, Course("MATH 200", prerequisites=((Requisite("MATH 100", minimum),),)))
    found = adviser.named(adviser.read([first_year(LOW)]), ["MATH 200"]).columns["obstacles"][0]
    assert [own["code"] for own in found] == obstacles


def maths_on_path(adviser, record):
    with torch.no_grad():
        path = path_through(adviser, adviser.read([record]), "ART")
    return path, [
        (place, own["course_id"], own["retake"])
        for place, term in enumerate(path["terms"])
        for own in term["courses"]
        if own["course_id"].startswith("MATH")
    ]


def test_a_path_retakes_a_pass_only_where_a_later_course_needs_a_better_one(forecaster):
    strict = adviser_of(forecaster, NEEDS_SIX)
    retake, (place, *following) = maths_on_path(strict, first_year(LOW))[1]
    assert (retake, place > 0, following) == ((0, "MATH 100", True), True, ["MATH 200", False])
    assert [own[1] for own in maths_on_path(strict, first_year(HIGH))[1]] == ["MATH 200"]
    assert [own[1] for own in maths_on_path(adviser_of(forecaster), first_year(LOW))[1]] == ["MATH 200"]


def test_a_course_taken_again_for_its_grade_earns_its_credits_once(forecaster):
    record = first_year(HIGH)
    record.attempts.insert(0, row("MATH 100", term=NOW - YEAR, points=LOW))
    assert maths_on_path(adviser_of(forecaster), record)[0]["credits_held"] == 15


@pytest.mark.parametrize("status", ["passed", "transfer"])
def test_a_course_taken_again_after_a_good_grade_or_elsewhere_earns_its_credits_again(forecaster, status):
    record = first_year(HIGH)
    record.attempts.insert(0, row("MATH 100", status, NOW - YEAR, 9.0 if status == "passed" else None))
    assert maths_on_path(adviser_of(forecaster), record)[0]["credits_held"] == 18


def test_a_path_retakes_a_low_pass_that_a_registration_needs(forecaster):
    record = first_year(LOW)
    record.attempts.append(row("MATH 200", "in_progress", NOW + YEAR))
    assert (0, "MATH 100", True) in maths_on_path(adviser_of(forecaster, NEEDS_SIX), record)[1]


def test_a_path_leaves_out_a_course_that_the_student_has_gone_past(quick):
    records = with_a_gateway(0)
    for record in list(records.values())[::3]:
        record.attempts = [own for own in record.attempts if own.course_id != "MATH 100"]
    adviser = adviser_of(pipeline.train(dataset_of(records), quick))
    adviser.forecaster.tasks["path"].total += 6
    paths = [maths_on_path(adviser, Record([row(course)]))[1] for course in ("MATH 200", "ART 100")]
    assert [[own[1] for own in path] for path in paths] == [[], ["MATH 100", "MATH 200"]]


def test_a_course_that_is_repeated_at_any_grade_has_no_bar():
    records = planted_records()
    for number, record in enumerate(records.values()):
        terms = sorted({own.term for own in record.attempts})
        record.attempts += [row("MUS 110", term=term, points=5 + number % 5) for term in terms]
        record.attempts.sort(key=lambda own: own.term)
    vocabulary = dataset_of(records).vocabulary
    assert (vocabulary.retaken_below, vocabulary.repeatable) == ({}, ["MUS 110"])


def test_the_network_reads_a_low_pass_both_as_an_input_and_as_a_pull(forecaster):
    adviser, network = adviser_of(forecaster), forecaster.tasks["next_term"].mlp
    query, index = adviser.read([first_year(LOW), first_year(6.0)]).query, adviser.vocabulary.index["MATH 100"]
    assert np.diff(network.encoder.features.of_rows(query.history)[1]) @ [1, -1] == 1
    with torch.no_grad():
        low, good = network.logits(network.embed(query)[[1, 1]], query)[:, index]
    assert low > good + 0.5

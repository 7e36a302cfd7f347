"""Courses, grades and paths on records as they stand in registration week."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from models import pipeline
from models.advice.paths import path_through
from models.data.records import YEAR, Course, Record
from models.evaluation.holdout import hold_out
from models.evaluation.splits import TEST
from models.tasks.registry import training_config
from models.training.trainer import Trainer
from tests.models.planted import (
    COMING,
    NOW,
    PRESENT,
    adviser_of,
    backtest,
    chances,
    dataset_of,
    in_year,
    planted_records,
    row,
)


def test_other_students_registrations_show_which_courses_run_and_which_are_in_demand(quick):
    """Each year another of six electives is the fashion, and takes most of the students."""
    rng, records = np.random.default_rng(0), planted_records(600)
    for record in records.values():
        term = int(rng.choice([own.term for own in record.attempts]))
        record.attempts.append(row(f"FAD {term // YEAR % 6 if rng.random() < 0.8 else rng.integers(6)}", term=term))
        record.attempts.sort(key=lambda own: (own.term, own.course_id))
    forecaster = pipeline.train(dataset_of(records), quick)
    asked, *others = in_year(planted_records(600), 2)
    taken = ["ART 300", "ART 301", "FAD 3"]
    sample = [Record(own.attempts + [row(key, "in_progress", COMING) for key in taken]) for own in others]
    informed = adviser_of(forecaster, registrations=Counter(taken * len(others)), sample=sample)
    before, after = chances(adviser_of(forecaster), asked), chances(informed, asked)
    assert after["ART 302"] < 0.25 < 0.45 < before["ART 302"]
    assert after["FAD 3"] > 0.4 > 0.15 > before["FAD 3"]
    assert [chances(informed, sample[0])[key] for key in taken] == [1, 1, 1]


def test_a_supposed_major_steers_later_courses(forecaster):
    adviser = adviser_of(forecaster)
    art, bio = (chances(adviser, Record(), "later", major) for major in ("ART", "BIO"))
    assert art["ART 300"] > bio["ART 300"] + 0.1
    assert bio["BIO 300"] > art["BIO 300"] + 0.1


def test_a_course_newer_than_the_finished_cohorts_is_not_learned_as_never_taken():
    records = planted_records()
    for record in records.values():
        if (start := record.attempts[0].term) >= 2016090:
            record.attempts.insert(8, row("NEW 200", term=start + YEAR))
    task = backtest("later", data := dataset_of(records), training_config({"later": {"max_steps": 400}}))[0]
    task.refit(data, Trainer())
    query = task.examples(data).questions().query.take(np.array([0]))
    assert task.requires_grad_(False)(query)[0, data.vocabulary.index["NEW 200"]] > 0.5


def test_repeated_and_year_long_courses_are_forecast(quick):
    records = planted_records()
    for student, record in records.items():
        terms = sorted({own.term for own in record.attempts})
        extra = [row("MUS 110", term=term) for term in terms if int(student) % 3 == 0]
        extra += [
            row("THE 400", status, term) for term, status in zip(terms[2:], ("in_progress", "passed"), strict=False)
        ]
        record.attempts = sorted(record.attempts + extra, key=lambda own: (own.term, own.course_id))
    adviser = adviser_of(pipeline.train(dataset_of(records), quick))
    assert adviser.vocabulary.repeatable == ["MUS 110", "THE 400"]
    assert chances(adviser, records["30"])["MUS 110"] > 0.7 > 0.3 > chances(adviser, records["14"])["MUS 110"]
    assert chances(adviser, records["12"])["THE 400"] > 0.7


def test_a_half_loaded_last_term_is_not_tested_on(quick):
    records = planted_records()
    for record in records.values():
        record.attempts = [own for place, own in enumerate(record.attempts) if own.term < NOW or place % 4 == 0]
    tested = backtest("next_term", dataset_of(records), quick)[1]
    assert set(tested.tested.term) == {NOW - YEAR}
    assert tested.quality.scores["blend"]["expected_over_taken"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("last_term", "earlier_terms", "tested"), [(1, 0, NOW - YEAR), (1, 1, NOW), (0, 0, NOW)])
def test_grades_are_not_tested_on_a_term_with_more_pending_than_usual(last_term, earlier_terms, tested):
    records = planted_records()
    for record in records.values():
        record.attempts = [
            row(own.course_id, "in_progress", own.term)
            if place % 4 < (last_term if own.term == NOW else earlier_terms)
            else own
            for place, own in enumerate(record.attempts)
        ]
    assert hold_out(dataset_of(records).rows, "grade", 0).questions(TEST, "grade", 0).asked.term.max() == tested


def test_a_mistyped_year_moves_nothing(quick, forecaster):
    records = planted_records()
    for student in range(25):
        records[str(student)].attempts.append(row("ART 100", term=2052090))
    data = dataset_of(records)
    assert data.present == replace(PRESENT, strays=(2052090,))
    assert len(chances(adviser_of(pipeline.train(data, quick), present=data.present), Record())) == 32


def test_a_renumbered_core_course_is_core_on_a_path(quick):
    records = planted_records(leavers=True)
    for record in records.values():
        start = record.attempts[0].term
        record.attempts.insert(0, row("ALL 101" if start >= 2014090 else "ALL 001", term=start))
    task = backtest("path", data := dataset_of(records), quick)[0]
    assert task.share[0, data.vocabulary.index["ALL 101"]] == 1


def test_a_path_follows_a_core_course_to_its_probable_new_code(quick):
    records = planted_records(leavers=True)
    for record in records.values():
        start = record.attempts[0].term
        record.attempts.insert(0, row("NEW 101" if start >= 2016090 else "OLD 001", term=start))
    adviser = adviser_of(
        pipeline.train(dataset_of(records), quick), Course("OLD 001", probable_successor="NEW 101"), Course("NEW 101")
    )

    def listed(attempt):
        terms = path_through(adviser, adviser.read([Record([attempt])]), "")["terms"]
        return [(own["course_id"], own["core"], own["retake"]) for term in terms for own in term["courses"]]

    for code in ("NEW 101", "OLD 001"):
        assert listed(row(code, "failed"))[0] == ("NEW 101", True, True)
        assert not {"NEW 101", "OLD 001"} & {course for course, *_ in listed(row(code))}

"""Exports as registrars cut them: what is left out must not be learned as something that never happened."""

import re
from dataclasses import replace

import numpy as np
import pytest

from models import pipeline
from models.advice.outcomes import Outcomes
from models.advice.paths import path_through
from models.advice.progress import prospects
from models.advice.remarks import about_answer, about_student, why_no_progress
from models.data.gaps import lacks_leavers
from models.data.records import YEAR, Record, TermMajor
from models.errors import UnsupportedError
from models.tasks.findings import gaps_in, model_warnings
from models.tasks.registry import TASKS
from tests.models.planted import COMING, NOW, PRESENT, SUBJECTS, adviser_of, backtest, dataset_of, planted_records, row


def declared_records(students=400):
    records = planted_records(students, leavers=True)
    for key, record in records.items():
        record.declarations.append(TermMajor(record.attempts[0].term, SUBJECTS[int(key) % 2]))
    return records


def juniors(records, subject):
    """With three years behind them, and one to go."""
    ending_now = [own for own in records.values() if own.attempts[-1].term == NOW and len(own.attempts) == 12]
    return [own for own in ending_now if own.declared_majors == [subject]]


def forecast(forecaster, records, **campus):
    adviser = adviser_of(forecaster, **campus)
    return prospects(adviser, adviser.read(records))


@pytest.fixture
def trained(quick, monkeypatch):
    monkeypatch.setattr(pipeline, "TASKS", {name: TASKS[name] for name in ("majors", "progress", "path")})
    return lambda records: pipeline.train(dataset_of(records), quick)


def test_a_whole_export_has_no_gap():
    records = declared_records()
    for record in records.values():
        record.attempts += [own._replace(term=own.term + YEAR) for own in record.attempts if own.status == "failed"]
        record.attempts.sort(key=lambda own: own.term)
    data = dataset_of({key: record.before(COMING) for key, record in records.items()})
    assert (gaps_in(data), data.truncated_at, data.calendar.empty_terms) == ({}, 0, [])
    assert data.followed.all()


@pytest.mark.parametrize("graduates_declare", [False, True])
def test_those_who_left_late_are_not_taken_for_a_major_without_degrees(graduates_declare):
    records = declared_records(1000)
    for place, record in enumerate(records.values()):
        record.completions = record.completions if place % 7 else []
        if not graduates_declare:
            record.declarations = []
        elif not record.completions:
            record.declarations = [TermMajor(record.attempts[-1].term, "Inactive")]
    assert dataset_of(records).followed.all()


def test_a_large_first_intake_is_no_cut():
    records = declared_records(1000)
    kept = {key: own for key, own in records.items() if own.attempts[0].term == 2010090 or int(key) % 3 == 0}
    assert dataset_of(kept).truncated_at == 0


def test_a_stray_early_row_does_not_make_young_records_lack_leavers():
    young = {key: own for key, own in declared_records().items() if own.attempts[0].term >= NOW - 2 * YEAR}
    data = dataset_of(young | {"stray": Record([row("ART 100", term=NOW - 4 * YEAR)])})
    assert not lacks_leavers(data.rows, data.graduation_term, NOW)


@pytest.mark.parametrize("years_on_leave", [0, 2])
def test_current_students_and_graduates_alone_give_no_chance_of_returning(quick, years_on_leave):
    since = NOW - years_on_leave * YEAR
    kept = {key: own for key, own in declared_records().items() if own.completions or own.attempts[-1].term >= since}
    with pytest.raises(UnsupportedError, match="Export former students too"):
        backtest("progress", dataset_of(kept), quick)


@pytest.mark.parametrize("is_listed", [lambda own: own.major == "ART", lambda own: own.term >= NOW - 2 * YEAR])
def test_graduates_whose_degrees_are_missing_are_not_learned_as_dropouts(trained, is_listed):
    records = declared_records()
    for record in records.values():
        record.completions = list(filter(is_listed, record.completions))
    found = forecast(trained(records), juniors(records, "BIO"))
    assert found.graduated[:, 0].mean() > 0.75


def test_missing_majors_degrees_are_said(trained):
    records = declared_records()
    for record in list(records.values())[1::2]:
        record.completions = []
    forecaster = trained(records)
    assert "degrees of some majors are missing" in model_warnings(forecaster.manifest)[0]
    assert any("some majors" in own for own in about_answer(adviser_of(forecaster), ["progress"], COMING))


def test_a_window_shorter_than_a_degree_gives_no_path_and_no_graduation(trained):
    since, records = NOW - 3 * YEAR, declared_records()
    for record in records.values():
        record.attempts = [own for own in record.attempts if own.term >= since]
    forecaster = trained({key: own for key, own in records.items() if own.attempts})
    assert "Export earlier terms too" in forecaster.manifest.skipped["path"]
    adviser = adviser_of(forecaster)
    cases = adviser.read([Record([row("ART 100", term=term)]) for term in (since, since + YEAR)])
    assert prospects(adviser, cases).graduated.size == 0
    remarks = [about_student(adviser, [], *own) for own in zip(cases.records, cases.standings, strict=True)]
    assert ["earlier courses may be missing" in " ".join(own) for own in remarks] == [True, False]


@pytest.mark.parametrize("years", [1, 4])
def test_fails_that_are_never_retaken_are_said_where_students_stay_long_enough(years):
    records = {key: own.before(own.attempts[0].term + years * YEAR) for key, own in declared_records().items()}
    assert ("Export every attempt" in " ".join(gaps_in(dataset_of(records)))) == (years > 1)


def test_a_term_that_the_records_lack_is_nobodys_break():
    records = declared_records()
    for record in records.values():
        record.attempts = [own for own in record.attempts if own.term != NOW - YEAR]
    calendar = dataset_of(records).calendar
    before, after = calendar.main_terms_before(np.array([NOW - 2 * YEAR + 1, NOW]))
    assert after == before


def test_a_term_that_the_model_expects_and_that_is_not_held_is_nobodys_break(trained):
    records = declared_records()
    forecaster, enrolled = trained(records), juniors(records, "ART")
    usual, skipped = (
        forecast(forecaster, enrolled, present=replace(PRESENT, coming=term)) for term in (COMING, COMING + YEAR)
    )
    assert skipped.returning == pytest.approx(usual.returning)


def test_courses_that_are_new_to_the_model_count_toward_a_degree(trained):
    records = declared_records()
    forecaster, usual = trained(records), juniors(records, "ART")
    renamed = [own.before(NOW) for own in usual]
    for record, whole in zip(renamed, usual, strict=True):
        record.attempts += [own._replace(course_id=f"NEW {own.course_id}") for own in whole.attempts if own.term == NOW]
    before, after = (forecast(forecaster, own).graduated[:, 0].mean() for own in (usual, renamed))
    assert after > 0.6 * before > 0.45


def test_someone_whose_degree_has_yet_to_be_loaded_is_not_called_first(trained):
    records = declared_records()
    finished = [replace(own, completions=[]) for own in records.values() if own.completions[:1] == [(NOW, "ART")]]
    went_well = [own for own in finished if all(last.status == "passed" for last in own.attempts[-4:])]
    for record in list(records.values())[::21]:
        # These show that someone whose last term is over, with no degree, has stopped out.
        record.completions = []
    forecaster = trained(records)
    lagging, current = (forecast(forecaster, went_well, degrees_lag=lag).stopping.mean() for lag in (True, False))
    assert lagging < min(0.1, current / 2)


def test_someone_whose_major_has_no_degrees_on_record_is_not_called_first(trained):
    records = declared_records()
    finished = [own for own in records.values() if own.completions[:1] == [(NOW, "BIO")]]
    went_well = [own for own in finished if all(last.status == "passed" for last in own.attempts[-4:])]
    for record in list(records.values())[1::2]:
        record.completions = []
    forecaster = trained(records)
    assert forecaster.manifest.unrecorded_majors == ["BIO"]
    found = forecast(forecaster, went_well)
    assert found.about_finished.all()
    assert found.graduated[:, 0].mean() > 0.75
    art = [replace(own, declarations=[TermMajor(NOW, "ART")]) for own in went_well]
    assert not forecast(forecaster, art).about_finished.any()


def test_a_graduate_who_studies_on_is_not_given_a_first_degrees_chances(trained):
    records = declared_records()
    adviser, junior = adviser_of(trained(records)), juniors(records, "ART")[0]
    cases = adviser.read([junior, replace(junior, completions=[TermMajor(NOW - YEAR, "BIO")])])
    found = prospects(adviser, cases)
    assert np.isfinite(found.returning).all()
    assert np.isfinite(found.graduated).any(1).tolist() == [True, False]
    assert (
        "already has a degree"
        in why_no_progress(adviser, cases.records[1], cases.standings[1], True, False)["graduation"]
    )


def test_courses_that_are_taken_in_any_year_are_no_sign_of_missing_credit(trained):
    records = declared_records()
    for number, record in enumerate(records.values()):
        term = record.attempts[0].term + 3 * YEAR * (number % 5 > 1)
        record.attempts += [row(course, term=term) for course in ("GEN 100", "GEN 101") if term <= NOW]
        record.attempts.sort(key=lambda own: own.term)
    adviser = adviser_of(trained(records))
    cases = adviser.read([Record([row("GEN 100"), row("GEN 101")])])
    assert about_student(adviser, ["progress"], cases.records[0], cases.standings[0]) == []
    adviser.forecaster.facts.first_year_share.zero_()
    assert about_student(adviser, ["progress"], cases.records[0], cases.standings[0])


def test_a_record_that_begins_with_a_seniors_courses_says_that_credit_may_be_missing(trained):
    adviser = adviser_of(trained(declared_records()))
    first_year, senior = ([row(f"ART {level}0{number}") for number in range(3)] for level in (1, 4))
    cases = adviser.read([Record(first_year), Record(senior), Record([row("ART 300", "transfer"), *senior])])
    remarks = [about_student(adviser, ["progress"], *own) for own in zip(cases.records, cases.standings, strict=True)]
    assert ["credit may be missing" in " ".join(own) for own in remarks] == [False, True, False]


def test_a_renamed_major_is_forecast_under_its_new_name(trained):
    records = declared_records()
    for record in records.values():
        if record.declared_majors == ["ART"] and record.attempts[-1].term >= NOW - YEAR:
            record.declarations = [TermMajor(record.attempts[0].term, "DESIGN")]
            record.completions = [TermMajor(own.term, "DESIGN") for own in record.completions]
    adviser = adviser_of(trained(records))
    listed = adviser.majors(adviser.read([Record([row(f"ART 10{number}") for number in range(3)])]), 3).columns
    chances = dict(zip(listed["major"], listed["probability"], strict=True))
    assert (chances["ART"], chances["DESIGN"] > 0.7, sum(chances.values())) == (0, True, pytest.approx(1))


def test_a_long_path_says_when_most_such_students_graduated_within_a_year(trained):
    records = declared_records()
    forecaster = trained(records)
    forecaster.tasks["path"].load.fill_(3)
    adviser, junior = adviser_of(forecaster), juniors(records, "ART")[0]
    found = [path_through(adviser, adviser.read([own]), "ART") for own in (junior, junior.before(NOW - YEAR))]
    assert ["within a year" in " ".join(own["remarks"]) for own in found] == [True, False]


def test_a_path_says_how_long_it_takes_part_time(trained):
    adviser = adviser_of(trained(declared_records()))
    records = [Record([row(f"ART 10{number}") for number in range(courses)]) for courses in (4, 1)]
    full_time, part_time = (path_through(adviser, adviser.read([own]), "ART") for own in records)
    assert "pace" not in " ".join(full_time["remarks"])
    assert (
        int(re.search(r"lately taken 3, .* about (\d+) terms", part_time["remarks"][-1])[1])
        > 2 * part_time["terms_left"]
    )


def test_a_double_majors_path_says_that_it_is_for_one(trained):
    adviser = adviser_of(trained(declared_records()))
    record = Record([row("ART 100")], [TermMajor(NOW, "ART"), TermMajor(NOW, "BIO")])
    assert "for ART alone" in path_through(adviser, adviser.read([record]), "ART")["remarks"][0]


def test_a_lower_class_level_is_no_break(forecaster):
    adviser = adviser_of(forecaster, present=replace(PRESENT, by_class_level=True))
    cases = adviser.read([Record([row("ART 100", term=NOW - 3 * YEAR)])])
    assert Outcomes(adviser, cases, adviser.named(cases, ["ART 200"])).asked.term.tolist() == [NOW - 2 * YEAR]

"""Returning, graduating and setbacks, for students as they stand today."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.outreach import contacts, in_calling_order, reasons
from models.advice.progress import prospects
from models.advice.remarks import why_no_progress
from models.data.gaps import degrees_posted_until
from models.data.records import YEAR, Record, TermMajor
from models.tasks.landmarks import Landmarks
from tests.models.planted import COMING, NOW, PRESENT, adviser_of, dataset_of, in_year, planted_records, row


@pytest.fixture(scope="module")
def with_degrees(quick):
    return pipeline.train(dataset_of(planted_records(leavers=True)), quick)


def test_progress_figures_agree(with_degrees):
    adviser, records = adviser_of(with_degrees), planted_records(leavers=True)
    found = prospects(adviser, adviser.read([records["12"], records["14"]]))
    assert np.all(np.diff(found.graduated) >= 0)
    assert np.all(found.graduated + found.left <= 1 + 1e-6)
    assert found.graduated[0, 0] > 0.7 > 0.3 > found.graduated[1, -1]


def test_the_process_learns_of_a_running_term_that_seniors_are_about_to_graduate(with_degrees):
    adviser, records = adviser_of(with_degrees), planted_records(leavers=True)
    senior, junior = (
        Record([row(own.course_id, "in_progress") if own.term == NOW else own for own in records[key].attempts])
        for key in ("10", "12")
    )
    found = with_degrees.tasks["progress"](adviser.read([senior, junior]).progress_query(), "process")
    assert found.returning[0] < 0.2 < 0.8 < found.returning[1]


def first_term_with(forecaster, *results):
    """The prospects of first-years in four courses, each with some results in."""
    adviser = adviser_of(forecaster)
    statuses = [own + ["in_progress"] * (4 - len(own)) for own in results]
    records = [Record([row(f"ART 10{number}", status) for number, status in enumerate(own)]) for own in statuses]
    return prospects(adviser, adviser.read(records))


def test_the_chance_of_a_setback_lasts_until_the_last_grade_is_in(with_degrees):
    passing = first_term_with(with_degrees, *(["passed"] * count for count in range(5))).setback
    assert np.isnan(passing).tolist() == [False] * 4 + [True]
    assert passing[3] < passing[0] - 0.3


def test_a_summer_registration_does_not_stand_in_for_the_running_term(with_degrees):
    adviser = adviser_of(with_degrees, present=replace(PRESENT, running=True))
    senior = planted_records(leavers=True)["10"].attempts
    running = [row(own.course_id, "in_progress") if own.term == NOW else own for own in senior]
    records = {"usual": Record(running), "summer": Record([*running, row("BIO 400", "in_progress", NOW + 960)])}
    usual, summer = contacts(adviser, records)
    assert summer.setback_probability == pytest.approx(usual.setback_probability, abs=2e-4)
    assert reasons(adviser, summer, str) == reasons(adviser, usual, str)


def test_one_early_withdrawal_is_not_read_as_a_term_given_up(quick):
    records = planted_records(leavers=True)
    for leaver in list(records.values())[4::5]:
        leaver.attempts = [row(own.course_id, "withdrawn", own.term) for own in leaver.attempts]
    forecaster = pipeline.train(dataset_of(records), quick)
    none, one, all_four = first_term_with(forecaster, [], ["withdrawn"], ["withdrawn"] * 4).returning
    assert all_four < 0.2
    assert none > one > none - 0.15


def test_someone_gone_for_over_five_years_gets_no_progress_forecast(with_degrees):
    adviser = adviser_of(with_degrees)
    cases = adviser.read([Record([row("ART 100", term=COMING - years * YEAR)]) for years in (5, 6)])
    found = prospects(adviser, cases)
    assert np.isnan([found.returning, found.graduated[:, 0]]).tolist() == [[False, True]] * 2
    assert "over 5 years" in why_no_progress(adviser, cases.records[1], cases.standings[1], False, False)["graduation"]


def test_not_having_registered_counts_for_more_as_others_do(with_degrees):
    records = planted_records(leavers=True)
    asked, *others = in_year(records, 2) + in_year(records, 3) + in_year(records, 2, 1)
    others = [own for own in others if own.attempts[-1].term == NOW]
    registered = [Record([*own.attempts, row("ART 400", "in_progress", COMING)]) for own in others]

    def returning(count):
        adviser = adviser_of(
            with_degrees, registrations={"ART 400": count} if count else {}, sample=registered[:count] + others[count:]
        )
        return prospects(adviser, adviser.read([others[0], registered[0], asked])).returning

    none, some, most = map(returning, (0, 10, 35))
    assert none[0] > some[0] > most[0]
    assert none[1] == some[1] == 1


def test_without_degrees_a_finishing_student_is_not_called_first(forecaster):
    records, adviser = planted_records(), adviser_of(forecaster)
    seniors = [key for key, own in records.items() if own.attempts[0].term == NOW - 3 * YEAR]
    finishing = max(seniors, key=lambda key: sum(own.status == "passed" for own in records[key].attempts))
    first, last = in_calling_order(contacts(adviser, {key: records[key] for key in (finishing, "14")}), "stop_out")
    assert (last.student_id, last.about_finished, last.stop_out_probability) == (finishing, True, None)
    assert last.return_probability < 0.3
    assert not first.about_finished
    assert reasons(adviser, last, str)[0] == "has about as many credits as students who finished"


def test_a_degree_holder_who_took_one_more_course_has_not_dropped_out(with_degrees):
    adviser, degree = adviser_of(with_degrees), [TermMajor(NOW - 2 * YEAR, "ART")]
    cases = adviser.read([Record([row("ART 400", term=term)], [], degree) for term in (NOW - YEAR, NOW)])
    assert [own.kind for own in cases.standings] == ["graduated", "enrolled"]
    assert np.isnan(prospects(adviser, cases).left).all()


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


def test_not_having_registered_counts_only_once_the_class_year_has_begun_to(with_degrees):
    week = in_registration_week(with_degrees, [student(0)] * 300 + [student(2, registered=True)] * 300)
    asked = {"first-year": student(0), "junior": student(2)}
    with torch.no_grad():
        before, now = (list(contacts(own, asked)) for own in (in_registration_week(with_degrees, []), week))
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

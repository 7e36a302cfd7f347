"""Courses, enrolment and progress on records as they stand in registration week."""

from collections import Counter
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from models import pipeline
from models.advice.enrolment import expected_enrolment
from models.advice.outreach import contacts, in_calling_order, reasons
from models.advice.paths import path_through
from models.advice.progress import prospects
from models.advice.remarks import about_answer, why_no_progress
from models.artifacts.manifest import Layout
from models.data.records import YEAR, Course, Record, TermMajor
from models.evaluation.holdout import hold_out
from models.evaluation.splits import TEST
from models.tasks.enrolment import EnrolmentTask
from models.tasks.registry import training_config
from models.training.trainer import Trainer
from tests.models.planted import (
    COMING,
    NOW,
    PRESENT,
    adviser_of,
    backtest,
    blueprint_of,
    dataset_of,
    planted_records,
    row,
)


def chances(adviser, record, horizon="next_term", major=""):
    listed = adviser.courses(adviser.read([record], major=major), horizon, 100).columns
    return dict(zip(listed["course_id"], listed["probability"], strict=True))


def in_year(records, year, subject=0):
    return [
        own
        for key, own in records.items()
        if own.attempts[0].term == NOW - (year - 1) * YEAR and int(key) % 2 == subject
    ]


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

"""A withdrawal or a break lowers a forecast where the records show that it should, and never raises one."""

import numpy as np
import pytest
import torch

from models.artifacts.manifest import Layout
from models.data.records import YEAR, Attempt, Record
from models.data.transcripts import by_column, encode, planned
from models.tasks.grades import GradeTask
from models.training.trainer import Trainer
from tests.models.planted import COMING, NOW, SCALE, blueprint_of, dataset_of, planted_records, row


def interrupted(record, kind):
    """A break, or two withdrawals, after the first year. Returns that year's term."""
    first = record.attempts[0].term
    if kind == "withdrawal":
        record.attempts[:0] = [row(course, "withdrawn", first) for course in ("GYM 1", "GYM 2")]
    else:
        record.attempts = [own._replace(term=own.term - YEAR * (own.term == first)) for own in record.attempts]
    return first


def trained(quick, kind, effect):
    records = planted_records()
    for record in list(records.values())[::3]:
        second_year = interrupted(record, kind) + YEAR
        record.attempts = [
            own._replace(points=float(np.clip(own.points + effect, 0, 10))) if own.term == second_year else own
            for own in record.attempts
        ]
    data = dataset_of(records)
    return GradeTask(blueprint_of(data, quick), Layout(members=["base", "process"])).fit(data.rows, Trainer())


def change_in_forecast(quick, kind, effect, term=COMING):
    usual, other = (Record([row(f"ART 10{number}", term=NOW) for number in range(3)]) for _ in range(2))
    interrupted(other, kind)
    return corrections(trained(quick, kind, effect), [usual, other], term)


def corrections(task, records, term=COMING, course_id="ART 200"):
    vocabulary, count = task.blueprint.vocabulary, len(records)
    history = encode(by_column(records), vocabulary, SCALE)
    asked = planned(history, np.arange(count), np.full(count, vocabulary.index[course_id]), np.full(count, term))
    with torch.no_grad():
        scores = task.score(history, asked)
    return (task.combine(scores).estimate - task.blend(scores)) * SCALE.span


@pytest.mark.parametrize("kind", ["withdrawal", "break"])
def test_what_went_before_worse_grades_lowers_the_forecast(quick, kind):
    usual, other = change_in_forecast(quick, kind, -3)
    assert other < usual - 0.5


@pytest.mark.parametrize("kind", ["withdrawal", "break"])
def test_neither_raises_the_forecast(quick, kind):
    usual, other = change_in_forecast(quick, kind, 3)
    assert other == pytest.approx(usual, abs=0.05)


def test_asking_about_a_later_term_is_no_break(quick):
    later = change_in_forecast(quick, "break", -3, COMING + 2 * YEAR)
    assert later == pytest.approx(change_in_forecast(quick, "break", -3), abs=1e-4)


@pytest.mark.parametrize("others_running", [0, 3])
def test_news_of_the_running_term_does_not_clear_the_withdrawals_before_it(quick, others_running):
    before = Record([row("ART 100", term=NOW - YEAR)])
    interrupted(before, "withdrawal")
    running = [row(f"BIO 10{number}", "in_progress") for number in range(others_running)]
    statuses = ["in_progress", "withdrawn", "audit", "transfer"]
    records = [Record([*before.attempts, *running, row("ART 101", status)]) for status in statuses]
    pending, *others = corrections(trained(quick, "withdrawal", -3), records)
    assert pending < -0.5
    assert others == pytest.approx([pending] * 3)


def test_a_dropped_registration_is_no_sign_of_form(quick):
    records = [Record([row("ART 100"), row("ART 201", status, COMING)]) for status in ("in_progress", "withdrawn")]
    kept, dropped = corrections(trained(quick, "withdrawal", -3), records)
    assert dropped == kept


def test_registering_changes_no_forecast(quick):
    task, registration = trained(quick, "break", -3), row("ART 201", "in_progress", COMING)
    task.lateness.weights.fill_(0.1)
    pasts = [[], [row("ART 100", term=NOW - 2 * YEAR), row("ART 101", term=NOW - YEAR)]]
    before, after = (corrections(task, [Record(past + new) for past in pasts]) for new in ([], [registration]))
    assert before[1] < -0.5
    assert after == pytest.approx(before)


def test_a_student_with_no_record_has_no_form(quick):
    assert corrections(trained(quick, "withdrawal", -3), [Record(), Record([row("ART 100")])])[0] == 0


@pytest.mark.parametrize("effect", [-3, 3])
def test_coming_late_to_a_course_can_lower_its_forecast_and_coming_early_earns_nothing(quick, effect):
    records = planted_records()
    for record in list(records.values())[::3]:
        second_year = record.attempts[0].term + YEAR
        postponed = [own for own in record.attempts if own.term == second_year][1:]
        late = [own._replace(term=own.term + 2 * YEAR, points=np.clip(own.points + effect, 0, 10)) for own in postponed]
        record.attempts = [own for own in record.attempts + late if own not in postponed and own.term <= NOW]
        record.attempts.sort(key=lambda own: own.term)
    data = dataset_of(records)
    task = GradeTask(blueprint_of(data, quick), Layout(members=["base", "process"])).fit(data.rows, Trainer())
    task.form.weights.zero_()
    years = [
        Record([row(f"BIO 10{year}", term=NOW - year * YEAR) for year in range(count)][::-1]) for count in (1, 2, 4)
    ]
    earlier, early, _ = corrections(task, years, course_id="ART 400")
    assert earlier == pytest.approx(early)
    in_time, _, late = corrections(task, years)
    assert late < in_time - 0.3 if effect < 0 else late == pytest.approx(in_time)


def test_remedial_courses_and_their_fails_lower_a_forecast(quick):
    """Every third student takes a pass/fail course and does worse in all else; those who fail it, worse still."""
    records = planted_records(600)
    for number, record in list(enumerate(records.values()))[::3]:
        first, fails = record.attempts[0].term, number % 9 == 0
        record.attempts = [own._replace(points=max(own.points - 1.5 - 1.5 * fails, 0)) for own in record.attempts]
        record.attempts.insert(0, Attempt("MATH 080", first - YEAR, None, "failed" if fails else "passed", 0))
    for record in list(records.values())[1::3] + list(records.values())[2::3]:
        record.attempts.insert(0, Attempt("GYM 1", record.attempts[0].term - YEAR, None, "passed", 0))
    data = dataset_of(records)
    task = GradeTask(blueprint_of(data, quick), Layout(members=["base", "process"])).fit(data.rows, Trainer())
    statuses = {"GYM 1": "passed", "MATH 080": "passed"}.items()
    taken = [Attempt(course, NOW, None, status, 0) for course, status in [*statuses, ("MATH 080", "failed")]]
    usual, passed, failed = corrections(task, [Record([own]) for own in taken])
    assert (usual - passed, passed - failed) == (pytest.approx(1.5, abs=0.8), pytest.approx(1.5, abs=0.8))

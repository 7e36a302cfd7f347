"""What a prediction must not see cannot change it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from models import pipeline
from models.data.records import YEAR, Record, TermMajor
from models.data.transcripts import FAILED, PASSED
from models.estimators.baseline import Baseline
from models.estimators.hazards import GRADUATES
from models.evaluation.holdout import hold_out
from models.evaluation.splits import TEST
from models.tasks.facts import blurred
from models.tasks.landmarks import Landmarks
from models.tasks.majors import final_majors
from models.training.trainer import Trainer
from tests.models.planted import NOW, SUBJECTS, adviser_of, backtest, blueprint_of, dataset_of, planted_records, row


def same_weights(first, second):
    weights = second.state_dict()
    return all(torch.equal(own, weights[name]) for name, own in first.state_dict().items())


@pytest.mark.parametrize("kind", ["the latest terms", "courses hidden at random"])
def test_test_grades_choose_nothing(quick, kind):
    def backtests():
        grades = backtest("grades", data, quick)
        return grades, backtest("pass", data, quick, grades=grades[0])

    data = dataset_of(planted_records())
    data.rows = replace(data.rows, term=data.rows.term * (kind == "the latest terms"))
    before, holdout = backtests(), hold_out(data.rows, "grade", 0)
    hidden = holdout.part == TEST
    data.rows.grade[hidden] = 1 - data.rows.grade[hidden]
    data.rows.status[hidden] = PASSED + FAILED - data.rows.status[hidden]
    assert holdout.kind == kind
    for (task, tested), (other, retested) in zip(before, backtests(), strict=True):
        assert tested.quality.scores != retested.quality.scores
        assert same_weights(task.members, other.members)
        assert same_weights(task.baseline, other.baseline)
    assert before[0][1].quality.weights == backtest("grades", data, quick)[1].quality.weights


@pytest.mark.parametrize(("horizon", "first_tested"), [("next_term", NOW), ("later", NOW - YEAR)])
def test_test_enrolments_choose_nothing(quick, horizon, first_tested):
    def with_majors():
        records = planted_records()
        for student, record in records.items():
            record.declarations.append(TermMajor(record.attempts[0].term, SUBJECTS[int(student) % 2]))
        return dataset_of(records)

    data, changed = with_majors(), with_majors()
    changed.rows.course[changed.rows.term >= first_tested] ^= 16
    (task, tested), (other, retested) = (backtest(horizon, own, quick) for own in (data, changed))
    assert set(tested.tested.term) == {first_tested}
    assert tested.quality.scores != retested.quality.scores
    assert same_weights(task, other)


def test_what_became_of_students_after_the_cut_chooses_nothing(quick):
    records = planted_records(leavers=True)
    task, tested = backtest("progress", dataset_of(records), quick)
    cut = tested.tested.term.min()
    for record in records.values():
        record.completions = [own for own in record.completions if own.term < cut]
        record.attempts = [own._replace(points=5.0) if own.term >= cut else own for own in record.attempts]
    other, retested = backtest("progress", dataset_of(records), quick)
    assert tested.quality.scores != retested.quality.scores
    assert same_weights(task, other)


def test_students_under_way_are_censored_and_not_negatives():
    data = dataset_of(planted_records(leavers=True))
    # They began in 2016, and will graduate in the fourth year, which the records do not reach.
    landmark = Landmarks(data, np.array([12]), np.array([2017090]), np.array([False]), np.array([2017090]))
    happened, observed = landmark.events()
    assert observed[0, GRADUATES[1]].tolist() == [True, True, False, False, False, False]
    assert not happened[0, GRADUATES].any()
    assert landmark.query().history.last_term == 2016090


def test_a_test_students_final_major_and_later_years_choose_nothing(quick):
    records = planted_records()
    for student, record in records.items():
        record.declarations = [TermMajor(2010090, ["Art", "Biology"][int(student) % 2])]
    task, tested = backtest("majors", dataset_of(records), quick)
    students, wrong = tested.errors["first choice wrong"]
    for student in students.tolist():
        record = records[str(student)]
        record.declarations = [TermMajor(2010090, ["Biology", "Art"][student % 2])]
        record.attempts[8:] = [own._replace(course_id="ART 400") for own in record.attempts[8:]]
    other, retested = backtest("majors", dataset_of(records), quick)
    assert np.array_equal(retested.errors["first choice wrong"][1], ~wrong)
    assert same_weights(task, other)


@pytest.mark.parametrize(("copied", "right"), [(True, 0.5), (False, 0.8)])
def test_a_final_major_copied_onto_every_row_is_not_learned_as_declared(quick, copied, right):
    """Transcripts say nothing of these majors. A fifth of the students change theirs in their third year."""
    records, rng = planted_records(1000), np.random.default_rng(0)
    for record in records.values():
        first, other = rng.permutation(["Law", "Music"]).tolist()
        final, start = other if rng.random() < 0.2 else first, record.attempts[0].term
        history = [TermMajor(start, first), TermMajor(start + 2 * YEAR, final)]
        record.declarations = [TermMajor(start, final)] if copied else history
    task, tested = backtest("majors", dataset_of(records), quick)
    assert ("declared" in task.layout.inputs) != copied
    assert tested.tested.right.mean() == pytest.approx(right, abs=0.13)


@pytest.mark.parametrize("timed", [True, False])
def test_a_questions_history_holds_nothing_of_its_answer(timed):
    rows = dataset_of(planted_records()).rows
    questions = hold_out(replace(rows, term=rows.term * timed), "grade", 0).questions(TEST, "grade", 0)
    shown, asked = (set(zip(side.student, side.course, strict=True)) for side in (questions.history, questions.asked))
    assert len(asked) > 100
    assert not shown & asked
    assert np.all(questions.history.last_term < questions.asked.first_term) == timed


def test_students_in_their_early_years_teach_nothing_about_later_ones(quick):
    data = dataset_of(planted_records())
    start = data.rows.first_term // YEAR
    assert set(start[backtest("later", data, quick)[0].examples(data).students]) == set(range(2010, 2016))
    assert set(start[list(final_majors(data, blueprint_of(data, quick)))]) == set(range(2010, 2017))


def test_a_small_courses_results_change_no_weight(quick):
    def trained(status, points):
        records = planted_records(leavers=True)
        for student in ("12", "14", "28", "30"):
            records[student].attempts.append(row("ART 250", status, points=points))
        return pipeline.train(dataset_of(records), quick)

    passed, failed = trained("passed", 10.0), trained("failed", 0.5)
    assert same_weights(passed, failed)
    adviser = adviser_of(passed)
    assert adviser.named(adviser.read([Record()]), ["ART 250"]).columns["course_id"].tolist() == ["ART 250"]


@pytest.mark.parametrize("students", [10, 19, 20, 45, 300])
def test_one_more_student_moves_a_mean_grade_by_nothing_or_by_more_than_they_could(students):
    before = np.linspace(0.3, 0.9, 50)[:, None]
    after = (before * students + np.linspace(0, 1, 11)) / (students + 1)
    shown = blurred(after, np.full(after.shape, students + 1))
    # For each mean before, all the grades that there are give at most two means after.
    assert max(len(set(own)) for own in shown.tolist()) <= 2
    assert shown == pytest.approx(after, abs=0.051)


@pytest.mark.parametrize("alone_in", [0, 1, 2])
def test_the_levels_do_not_show_which_grade_a_terms_only_student_got(alone_in):
    def levels(own, others):
        records, terms = planted_records(), [NOW - 2 * YEAR, NOW - YEAR, NOW]
        rng, shifts = np.random.default_rng(0), {}
        # Where terms differ, a term's level follows its own grades.
        for record in records.values():
            for place, attempt in enumerate(record.attempts):
                shift = shifts.setdefault((attempt.course_id, attempt.term), rng.uniform(0, 2))
                record.attempts[place] = attempt._replace(points=attempt.points * 0.8 + shift)
        records["alone"] = Record([row("ART 250", term=terms.pop(alone_in), points=own)])
        for number in range(12):
            records[f"other {number}"] = Record([row("ART 250", term=terms[number % 2], points=others[number % 2])])
        data = dataset_of(records)
        baseline = Baseline(data.vocabulary, "grade")
        baseline.fit(data.rows)
        return baseline.to_outcome(baseline.level[data.vocabulary.index["ART 250"]].numpy())

    # The neighbouring term's six students make up for the one, so that their sum is the same.
    neighbour = np.eye(2)[min(alone_in, 1)]
    assert levels(9.0, 6 - neighbour / 2) == pytest.approx(levels(3.0, 6 + neighbour / 2), abs=0.002)


def test_no_result_changes_the_ridge_weights(quick):
    def ridge(status):
        records = planted_records()
        records["0"].attempts[0] = records["0"].attempts[0]._replace(status=status)
        task = backtest("next_term", data := dataset_of(records), quick)[0]
        task.refit(data, Trainer())
        return task.members["ridge"]

    assert same_weights(ridge("passed"), ridge("failed"))

"""What a prediction must not see cannot change it."""

import numpy as np
import pytest
import torch
from models.tasks.course_backtest import backtest_courses, course_examples

from models.data.transcripts import FAILED, PASSED
from models.evaluation.holdout import set_exam
from models.evaluation.splits import TEST, ask_folds, some_terms
from models.tasks.grades import backtest_grades
from models.tasks.majors import backtest_majors, label_majors
from models.tasks.passing import backtest_pass
from models.training.trainer import Run
from tests.models.planted import dataset_of, planted_records


def same_weights(first, second, but=()):
    weights = second.state_dict()
    return all(torch.equal(own, weights[name]) for name, own in first.state_dict().items() if not name.startswith(but))


@pytest.mark.parametrize("timed", [True, False])
def test_test_grades_choose_nothing(quick, timed):
    def backtests(data):
        exam = set_exam(data.rows, "grade", 0)
        grades = backtest_grades(data, exam, quick, Run())
        return (
            exam,
            grades,
            backtest_pass(data, set_exam(data.rows, "passed", 0, exam.split), grades.model, quick, Run()),
        )

    data = dataset_of(planted_records())
    data.rows.term *= timed
    exam, grades, passes = backtests(data)
    hidden = exam.split.part == TEST
    data.rows.grade[hidden] = 1 - data.rows.grade[hidden]
    data.rows.status[hidden] = PASSED + FAILED - data.rows.status[hidden]
    _, other_grades, other_passes = backtests(data)
    assert exam.split.by_term == timed
    assert other_grades.quality.scores != grades.quality.scores
    # The intervals for use are refitted on all held-out rows, after the measurement.
    assert same_weights(grades.model, other_grades.model, but="quantiles")
    assert same_weights(passes.model, other_passes.model)


@pytest.mark.parametrize("horizon", ["next_term", "later"])
def test_test_enrolments_choose_nothing(quick, horizon):
    data, config = dataset_of(planted_records()), getattr(quick, horizon)
    before, split = backtest_courses(data, course_examples(data, config), config, Run())
    data.rows.course[split.part == TEST] ^= 16
    after, _ = backtest_courses(data, course_examples(data, config), config, Run())
    assert split.by_term == (horizon == "next_term")
    assert same_weights(before.model, after.model)


def test_a_test_students_recorded_major_and_later_years_choose_nothing(quick):
    def backtest(records, majors):
        data = dataset_of(records, majors)
        data.vocabulary.majors, labels = label_majors(data, quick.majors)
        return backtest_majors(data, labels, quick.majors, Run())

    records = planted_records()
    majors = {student: [["Art", "Biology"][int(student) % 2]] for student in records}
    before = backtest(records, majors)
    tested, wrong = before.errors["first choice wrong"]
    for student in map(str, tested):
        majors[student] = ["Art" if majors[student] == ["Biology"] else "Biology"]
        records[student] = records[student][:8] + [("ART 400", *row[1:]) for row in records[student][8:]]
    after = backtest(records, majors)
    assert np.array_equal(after.errors["first choice wrong"][1], ~wrong)
    assert same_weights(before.model, after.model)


def test_a_questions_history_holds_nothing_of_its_answer():
    rows, rng = dataset_of(planted_records()).rows, np.random.default_rng(0)
    by_term = some_terms(rows, np.ones(len(rows), bool), rng)
    assert np.all(by_term.history.last_term < by_term.asked.first_term)
    folds = ask_folds(rows, np.arange(50), 4, rng)
    shown, asked = (set(zip(side.student, side.course, strict=True)) for side in (folds.history, folds.asked))
    assert len(asked) == rows.lengths[:50].sum()
    assert not shown & asked


def test_students_in_their_early_years_teach_nothing_about_later_ones(quick):
    data = dataset_of(planted_records())
    start = data.rows.first_term // 1000
    assert set(start[data.rows.student[course_examples(data, quick.later)]]) == set(range(2010, 2016))
    assert set(start[label_majors(data, quick.majors)[1].any(1)]) == set(range(2010, 2017))

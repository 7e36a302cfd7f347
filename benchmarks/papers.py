"""The papers' comparisons, on your own data: python -m benchmarks.papers FOLDER

Each `known.csv` under FOLDER is a data set in the plain CSV form. A `case.json` beside it may give its `scale` and
`pass_mark`. Every figure is from test rows, which chose nothing.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import get_args

import torch
from models.tasks.course_backtest import backtest_courses, course_examples

from app.db.connection import open_database
from app.db.records import load_dataset
from benchmarks.harness import COURSECAST, report, timed
from models.artifacts.card import figure
from models.errors import UnsupportedError
from models.estimators.baseline import Levels
from models.estimators.bpr import Ranker
from models.evaluation.holdout import set_exam
from models.evaluation.metrics import student_auc
from models.evaluation.splits import TEST, some_terms
from models.tasks.grades import backtest_grades
from models.tasks.majors import backtest_majors, label_majors
from models.training import losses
from models.training.config import LaterConfig, MajorConfig, Objective, RankerConfig, TrainingConfig
from models.training.trainer import Run

SHAPES = [[100], [500], [1000], [500] * 2, [500] * 3, [1000] * 6]


def majors(data):
    data.vocabulary.majors, labels = label_majors(data, MajorConfig())
    for layers in SHAPES:
        configs = [MajorConfig(layers=layers, use_grades=use_grades) for use_grades in (True, False)]
        errors = [backtest_majors(data, labels, config, Run()).quality.scores["mlp"]["error"] for config in configs]
        report(f"majors {len(layers)}x{layers[0]}", "error {:.3f} with grades, {:.3f} without".format(*errors))


def courses(data):
    for layers in SHAPES:
        config = LaterConfig(layers=layers, loss="balanced", activation="relu", learning_rate=0.001)
        examples = course_examples(data, config)
        backtest, split = backtest_courses(data, examples, config, Run())
        model, test = backtest.model, some_terms(data.rows, examples & (split.part == TEST), Run().seeded(), True)
        is_open, taken = ~model.marks(test.history, done=True), model.marks(test.asked)
        with torch.no_grad():
            flagged = model(test.history, test.asked.first_term, "mlp") > 0.5
        missed, wrong = 1 - flagged[taken & is_open].mean(), flagged[~taken & is_open].mean()
        report(f"later courses {len(layers)}x{layers[0]}", f"false negatives {missed:.3f}, false positives {wrong:.3f}")


def grades(data):
    exam = set_exam(data.rows, "grade", 0)
    for units in (20, 50, 100, 200):
        config = TrainingConfig(rbm={"hidden": units}, dae={"layers": [units]}, process={"max_steps": 1})
        scores = backtest_grades(data, exam, config, Run()).quality.scores
        report(f"grades, {units} units", ", ".join(f"{n} {scores[n]['rmse']:.3f}" for n in ("rbm", "dae", "base")))


def objectives(data):
    exam, levels = set_exam(data.rows, "passed", 0), Levels(data.vocabulary, "passed")
    levels.fit(exam.train)
    asked = exam.test.asked
    for objective in get_args(Objective):
        (run := Run()).seeded()
        ranker = Ranker(RankerConfig(objective=objective), len(data.vocabulary))
        ranker.fit(levels.evidence(exam.train), levels.forecast, run, ranker.validator(levels, exam.validation))
        with torch.no_grad():
            scores = ranker(levels.evidence(exam.test.history), asked, levels.forecast)
        auc = student_auc(asked.student, asked.passed, scores)
        hinge = losses.smooth_hinge(torch.tensor(scores * (2 * asked.passed - 1))).mean()
        report(f"ranker, {objective}", f"AUC {figure(auc) or 'undefined'}, hinge loss {hinge:.3f}")


def read(path):
    about = path.with_name("case.json")
    stated = json.loads(about.read_text()) if about.exists() else {}
    options = [f"--{name.replace('_', '-')}={stated[name]}" for name in ("scale", "pass_mark") if name in stated]
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/papers.db"
        timed(COURSECAST, "import", path, *options, cwd=folder, env=os.environ | {"COURSECAST_DATABASE_URL": url})
        return load_dataset(open_database(url))


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).resolve().rglob("known.csv")) if len(sys.argv) == 2 else []
    for file in files or sys.exit(__doc__):
        print(file.parent.name, flush=True)
        dataset = read(file)
        for table in (majors, courses, grades, objectives):
            try:
                table(dataset)
            except UnsupportedError as reason:
                report(table.__name__, f"skipped: {reason}")

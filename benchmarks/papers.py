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

from app.db.connection import open_database
from app.db.records import load_dataset
from benchmarks.harness import COURSECAST, report, timed
from models.artifacts.card import figure
from models.artifacts.manifest import Layout
from models.errors import UnsupportedError
from models.estimators.member import Blueprint
from models.estimators.outcomes import OutcomeQuery
from models.estimators.triples import Objective
from models.evaluation.holdout import hold_out
from models.evaluation.metrics import student_auc
from models.evaluation.splits import TEST, VALIDATION
from models.tasks.passing import PassTask
from models.tasks.registry import TASKS, training_config
from models.training import losses
from models.training.trainer import Trainer

SHAPES = [[100], [500], [1000], [500] * 2, [500] * 3, [1000] * 6]


def blueprint(data, **settings):
    found = Blueprint(data.vocabulary, data.calendar, data.scale, training_config(settings))
    TASKS["majors"].prepare(data, found)
    return found


def scores(task, data, **settings):
    return TASKS[task].backtest(data, blueprint(data, **settings), Trainer(), {})[1].quality.scores


def majors(data):
    for layers in SHAPES:
        found = [scores("majors", data, majors={"layers": layers, "use_grades": own}) for own in (True, False)]
        errors = (own["mlp"]["error"] for own in found)
        report(f"majors {len(layers)}x{layers[0]}", "error {:.3f} with grades, {:.3f} without".format(*errors))


def courses(data):
    for layers in SHAPES:
        later = {"layers": layers, "loss": "balanced", "activation": "relu", "learning_rate": 0.001}
        found = scores("later", data, later=later)["mlp"]
        report(f"later courses {len(layers)}x{layers[0]}", f"false positives {found['false_positives']:.3f}")


def grades(data):
    for units in (20, 50, 100, 200):
        found = scores("grades", data, rbm={"hidden": units}, dae={"layers": [units]}, process={"max_steps": 1})
        report(f"grades, {units} units", ", ".join(f"{n} {found[n]['rmse']:.3f}" for n in ("rbm", "dae", "base")))


def objectives(data):
    holdout = hold_out(data.rows, "passed", 0)
    validation, test = (holdout.questions(part, "passed", 0) for part in (VALIDATION, TEST))
    for objective in get_args(Objective):
        (trainer := Trainer()).seeded()
        task = PassTask(blueprint(data, ranker={"objective": objective}), Layout(members=["bpr"]))
        task.fit(holdout.training_rows(VALIDATION), trainer, validation)
        with torch.no_grad():
            ranks = task.members["bpr"](OutcomeQuery.of(task.baseline, test.history, test.asked))
        auc = student_auc(test.asked.student, test.asked.passed, ranks)
        hinge = losses.smooth_hinge(torch.tensor(ranks * (2 * test.asked.passed - 1))).mean()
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
    torch.set_num_threads(1)
    files = sorted(Path(sys.argv[1]).resolve().rglob("known.csv")) if len(sys.argv) == 2 else []
    for file in files or sys.exit(__doc__):
        print(file.parent.name, flush=True)
        dataset = read(file)
        for table in (majors, courses, grades, objectives):
            try:
                table(dataset)
            except UnsupportedError as reason:
                report(table.__name__, f"skipped: {reason}")

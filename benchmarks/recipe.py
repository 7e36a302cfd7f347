"""The major model beside the paper's recipe: a dense 500-500 network, Adam at 0.01, batches of 1,000, 200 epochs."""

import sys
import time

import numpy as np
import torch
from torch import nn

from app.db.connection import open_database
from app.db.records import load_dataset
from benchmarks.harness import report
from benchmarks.papers import blueprint
from models.data.records import YEAR
from models.evaluation.splits import TEST, TRAIN, VALIDATION, split_students
from models.tasks.majors import MajorTask, checked_labels
from models.training.trainer import Trainer


def compare(data):
    # The recipe reads the transcript alone, so ours does too.
    data.declared_at_the_time = False
    labels = checked_labels(data, blueprint(data)) > 0
    students = np.flatnonzero(labels.any(1))
    part = split_students(len(students), Trainer().seeded())
    train, validation, test = (students[part == own] for own in (TRAIN, VALIDATION, TEST))

    def error(scores, asked):
        return 1 - labels[asked, np.asarray(scores).argmax(1)].mean()

    def dense(asked):
        rows = data.rows.take(asked)
        return torch.tensor(rows.before(rows.first_term + 2 * YEAR).marks(len(data.vocabulary))).float()

    hidden = [part for wide in (len(data.vocabulary), 500) for part in (nn.Linear(wide, 500), nn.ReLU(), nn.Dropout())]
    network, inputs = nn.Sequential(*hidden, nn.Linear(500, labels.shape[1])), dense(train)
    optimiser, truth = torch.optim.Adam(network.parameters(), 0.01), torch.tensor(labels[train].argmax(1))
    seconds, epochs, held = 0.0, [], [(dense(own), own) for own in (validation, test)]
    for _ in range(200):
        started = time.perf_counter()
        for batch in torch.randperm(len(train)).split(1000):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network.train()(inputs[batch]), truth[batch]).backward()
            optimiser.step()
        seconds += time.perf_counter() - started
        with torch.no_grad():
            epochs.append((*(error(network.eval()(own), asked) for own, asked in held), seconds))
    best = min(epochs, key=lambda epoch: epoch[0])
    report("paper's recipe, 200 epochs", f"{seconds:.1f} s, error {epochs[-1][1]:.3f}")
    report("paper's recipe, up to its best epoch", f"{best[2]:.1f} s, error {best[1]:.3f}")
    # As `train` does for each task. The recipe used every core.
    torch.set_num_threads(1)
    for settings in ({"max_steps": 200}, {}):
        started = time.perf_counter()
        task, tested = MajorTask.backtest(data, blueprint(data, majors=settings), Trainer(), {})
        found = f"{time.perf_counter() - started:.1f} s, error {tested.quality.scores['blend']['error']:.3f}"
        report(f"major model, at most {task.config.max_steps} steps", found)


if __name__ == "__main__":
    compare(load_dataset(open_database(sys.argv[1])))

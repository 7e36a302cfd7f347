"""The ranker beside implicit's BPR, on a simulated tutoring log of the KDD Cup 2010's size."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import HERE, report
from models.data.calendar import Calendar
from models.data.records import NO_TERM, Scale
from models.data.transcripts import FAILED, PASSED, Transcripts, concatenate, number_attempts
from models.data.vocabulary import Vocabulary
from models.estimators.baseline import Baseline, labelled
from models.estimators.bpr import Ranker
from models.estimators.member import Blueprint
from models.estimators.outcomes import OutcomeQuery
from models.evaluation.metrics import student_auc
from models.training.trainer import Trainer

STUDENTS, TASKS, OUTCOMES = 6043, 1458, 20_000_000


def simulated_log(rng):
    """Each student tries some tasks several times. Passing follows ability, difficulty and eight skills."""
    skills, ease, parts = rng.normal(0, 0.4, (TASKS, 8)), rng.normal(1.5, 1, TASKS), []
    appeal = rng.lognormal(0, 1, TASKS)
    for _ in range(STUDENTS):
        task = np.sort(rng.choice(TASKS, rng.poisson(OUTCOMES / STUDENTS), p=appeal / appeal.sum()))
        odds = ease[task] + rng.normal() + skills[task] @ rng.normal(size=8)
        status = np.where(rng.logistic(size=len(task)) < odds, PASSED, FAILED).astype(np.int8)
        none, grade = np.zeros(len(task), np.int64), np.full(len(task), np.nan, np.float32)
        parts.append(Transcripts(1, none, task, none, grade, status, number_attempts(none, task, none), grade))
    return concatenate(parts)


def compare(peers):
    print(f"Ranker: {STUDENTS:,} students, {TASKS:,} tasks, {OUTCOMES:,} outcomes")
    rng = np.random.default_rng(0)
    rows = labelled(simulated_log(rng), "passed")
    hidden = rng.random(len(rows)) < 0.1
    known, asked = rows.where(~hidden), rows.where(hidden)
    vocabulary = Vocabulary.build([f"{task:04}" for task in range(TASKS)], {})
    baseline = Baseline(vocabulary, "passed")
    baseline.fit(known)
    with tempfile.TemporaryDirectory() as folder:
        given, found, passes = Path(folder, "given.npz"), Path(folder, "found.npz"), known.where(known.passed == 1)
        np.savez(given, student=passes.student, course=passes.course, shape=(STUDENTS, TASKS))
        subprocess.run([peers, HERE / "peers/implicit_bpr.py", given, found], check=True)
        peer = dict(np.load(found))

    def show(name, seconds, scores):
        report(name, f"{seconds:.1f} s, AUC {student_auc(asked.student, asked.passed, scores):.3f}")

    show("implicit", peer["seconds"], peer["scores"][asked.student, asked.course])
    query, calendar = OutcomeQuery.of(baseline, known, asked), Calendar(last=NO_TERM, seasons=[], main_seasons=[])
    for settings in ({"max_steps": 50}, {}):
        ranker, started = Ranker(Blueprint(vocabulary, calendar, Scale(), {"ranker": settings})), time.perf_counter()
        ranker.fit(query, Trainer(), None)
        seconds = time.perf_counter() - started
        with torch.no_grad():
            show(f"{ranker.config.max_steps} steps", seconds, ranker(query))
    report("peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    # As `train` does for each task. The peer uses every core.
    torch.set_num_threads(1)
    compare(sys.argv[1])

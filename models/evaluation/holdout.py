"""Held-out questions about grades and passes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from models.arrays import Array, sample
from models.data.records import NO_TERM
from models.data.transcripts import Transcripts
from models.errors import UnsupportedError
from models.estimators.baseline import Evidence, Levels, Outcome, labelled
from models.evaluation.splits import (
    FEWEST_QUESTIONS,
    FEWEST_STUDENTS,
    HELD_OUT_SHARE,
    TEST,
    TRAIN,
    VALIDATION,
    Questions,
    Split,
    ask_folds,
    candidate_splits,
    some_terms,
)

FOLDS = 8
MOST_ROWS = 30_000


@dataclass
class Exam:
    split: Split
    train: Transcripts
    validation: Questions
    test: Questions


def set_exam(rows: Transcripts, outcome: Outcome, seed: int, split: Split | None = None) -> Exam:
    """With terms, each held-out term is forecast from those before; without, a row from the student's others."""
    noun = {"grade": "grades with points", "passed": "passes and fails"}[outcome]
    _check_enough(labelled(rows, outcome), outcome, noun)
    rng = np.random.default_rng(seed)
    for candidate in [split] if split else candidate_splits(rows, HELD_OUT_SHARE, rng):
        train = rows.where(candidate.part == TRAIN)
        taught = np.unique(labelled(train, outcome).course)
        parts = [_ask(rows, candidate, part, outcome, taught, rng) for part in (VALIDATION, TEST)]
        if min(len(part.asked) for part in parts) >= FEWEST_QUESTIONS * (10 if candidate.by_term and not split else 1):
            return Exam(candidate, train, *parts)
    raise UnsupportedError(f"Too few {noun} can be held out to check a model.")


def answer(questions: Questions, predict: Callable[[Transcripts, Transcripts], dict[str, Array]]) -> dict[str, Array]:
    """`predict` over all the questions, a few at a time."""
    parts = []
    with torch.no_grad():
        for chunk, history in questions.history.chunks(256):
            parts.append(predict(history, questions.asked.take(chunk)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def squared_error(
    member: Callable[[Evidence, Transcripts], Array], levels: Levels, questions: Questions | None
) -> Callable[[], float] | None:
    """What early stopping watches for a member; nothing in a refit."""
    if questions is None:
        return None
    evidence, truth = levels.evidence(questions.history), levels.evidence(questions.asked).deviation
    return lambda: float(np.mean((member(evidence, questions.asked) - truth) ** 2))


def _check_enough(known: Transcripts, outcome: Outcome, noun: str) -> None:
    if np.count_nonzero(known.lengths) < FEWEST_STUDENTS:
        raise UnsupportedError(f"Fewer than {FEWEST_STUDENTS} students have {noun}.")
    values = getattr(known, outcome)
    if np.count_nonzero(values != np.median(values)) < 5:
        raise UnsupportedError(f"The {noun} hardly vary, so there is nothing to learn.")


def _ask(
    rows: Transcripts, split: Split, part: int, outcome: Outcome, taught: Array, rng: np.random.Generator
) -> Questions:
    chosen = split.part == part
    if split.by_term or ((rows.first_term < rows.last_term) & (rows.first_term != NO_TERM)).mean() > 0.3:
        questions = some_terms(rows, chosen, rng)
    else:
        students = np.unique(rows.student[chosen])
        most = max(50, int(MOST_ROWS * rows.count / len(labelled(rows, outcome))))
        questions = ask_folds(rows, students[sample(len(students), most, rng)], FOLDS, rng)
    asked = labelled(questions.asked, outcome)
    questions.asked = asked.where(np.isin(asked.course, taught))
    return questions.take(np.flatnonzero(questions.asked.lengths))

"""Held-out questions about grades and passes. They are about students whom training has seen, as in service."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from models.arrays import Array, sample
from models.data.records import NO_TERM
from models.data.transcripts import IN_PROGRESS, Transcripts
from models.errors import UnsupportedError
from models.estimators.baseline import Outcome, labelled
from models.evaluation.splits import (
    FEWEST_QUESTIONS,
    FEWEST_STUDENTS,
    HELD_OUT_SHARE,
    TEST,
    TRAIN,
    VALIDATION,
    Questions,
    leaves_enough,
    some_terms,
    split_terms,
)

# Blends are fitted on further folds until they have so many rows. Each fold is one more training.
MOST_FOLDS, ENOUGH_ROWS = 3, 4000
MOST_ROWS = 30_000
# A cut in time is used if it gives so many rows to validate on, and as many to test.
FEWEST_ROWS_BY_TERM = 100
# With fewer students than this share in several terms, the terms give too little history to ask from.
RETURNING_SHARE = 0.3
FEWEST_DIFFERING = 5
# A term is complete once its share of rows without a result is within this of the usual one.
PENDING_SHARE = 0.1
Columns = dict[str, Array]
Kind = Literal["the latest terms", "some students' last terms", "courses hidden at random"]


@dataclass
class Holdout:
    rows: Transcripts
    part: Array
    kind: Kind

    def training_rows(self, part: int) -> Transcripts:
        """Those that may be seen when `part` is asked about."""
        if self.kind == "the latest terms":
            return self.rows.where(self.part > part)
        return self.rows.where((self.part != part) & (self.part != TEST))

    def questions(self, part: int, outcome: Outcome, seed: int) -> Questions:
        rng, rows, chosen = np.random.default_rng(seed), self.rows, self.part == part
        if self.kind == "courses hidden at random":
            students = np.unique(rows.student[chosen])
            students = students[sample(len(students), int(MOST_ROWS * len(students) / max(int(chosen.sum()), 1)), rng)]
            questions = Questions(self.training_rows(part).take(students), rows.where(chosen).take(students), students)
        else:
            questions = some_terms(rows, chosen, rng)
        asked = labelled(questions.asked, outcome)
        taught = np.unique(labelled(self.training_rows(max(part, VALIDATION)), outcome).course)
        questions.asked = asked.where(np.isin(asked.course, taught))
        return questions.take(np.flatnonzero(questions.asked.lengths))

    def validation_parts(self, outcome: Outcome) -> list[int]:
        has_outcome = np.isfinite(getattr(self.rows, outcome))
        parts = [VALIDATION]
        for part in range(VALIDATION + 1, VALIDATION + MOST_FOLDS):
            enough = (has_outcome & np.isin(self.part, parts)).sum() >= ENOUGH_ROWS
            left = self.kind != "the latest terms" or leaves_enough(self.rows.term, self.part >= part)
            if enough or not left or len(self.questions(part, outcome, 0).asked) < FEWEST_QUESTIONS:
                break
            parts.append(part)
        return parts


def hold_out(rows: Transcripts, outcome: Outcome, seed: int) -> Holdout:
    noun = {"grade": "grades with points", "passed": "passes and fails"}[outcome]
    check_enough(labelled(rows, outcome), outcome, noun)
    for holdout in _candidates(rows, outcome, np.random.default_rng(seed)):
        fewest = FEWEST_ROWS_BY_TERM if holdout.kind == "the latest terms" else FEWEST_QUESTIONS
        if all(len(holdout.questions(part, outcome, seed).asked) >= fewest for part in (VALIDATION, TEST)):
            return holdout
    raise UnsupportedError(f"Too few {noun} can be held out to check a model.")


def check_enough(known: Transcripts, outcome: Outcome, noun: str) -> None:
    if np.count_nonzero(known.lengths) < FEWEST_STUDENTS:
        raise UnsupportedError(f"Fewer than {FEWEST_STUDENTS} students have {noun}.")
    values = getattr(known, outcome)
    if np.count_nonzero(values != np.median(values)) < FEWEST_DIFFERING:
        raise UnsupportedError(f"The {noun} hardly vary, so there is nothing to learn.")


def answer(questions: Questions, predict: Callable[[Transcripts, Transcripts], Columns]) -> Columns:
    """`predict` over all the questions, a few at a time."""
    with torch.no_grad():
        return pooled([predict(history, questions.asked.take(some)) for some, history in questions.history.chunks(256)])


def pooled(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _last_complete_term(rows: Transcripts, outcome: Outcome) -> int:
    """A term whose grades are still coming in would test only the courses that report first."""
    terms, term = np.unique(rows.term, return_inverse=True)
    pending = np.bincount(term, rows.status == IN_PROGRESS) / np.bincount(term)
    with_outcome = term[np.isfinite(getattr(rows, outcome))]
    is_complete = pending[with_outcome] <= np.median(pending[with_outcome]) + PENDING_SHARE
    return int(terms[with_outcome[is_complete].max()])


def _candidates(rows: Transcripts, outcome: Outcome, rng: np.random.Generator) -> Iterator[Holdout]:
    rows = rows.where(rows.term <= _last_complete_term(rows, outcome))
    part = split_terms(rows.term, HELD_OUT_SHARE, MOST_FOLDS)
    if leaves_enough(rows.term, part > VALIDATION):
        yield Holdout(rows, part, "the latest terms")
    if ((rows.first_term < rows.last_term) & (rows.first_term != NO_TERM)).mean() > RETURNING_SHARE:
        part = rng.integers(VALIDATION + MOST_FOLDS + 1, size=rows.count)[rows.student]
        is_last = rows.in_last_term & (rows.term > rows.first_term[rows.student])
        yield Holdout(rows, np.where(is_last, part, TRAIN), "some students' last terms")
    # All of a student's attempts at a course are hidden together.
    pairs, pair = np.unique((rows.student << 32) + rows.course, return_inverse=True)
    yield Holdout(rows, rng.integers(round(1 / HELD_OUT_SHARE), size=len(pairs))[pair], "courses hidden at random")

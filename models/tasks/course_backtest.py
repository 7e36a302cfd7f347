"""Which enrolments teach the course models, and how well they then do on others."""

import numpy as np
import torch

from models.arrays import Array
from models.data.dataset import Dataset
from models.data.records import NO_TERM, YEAR
from models.data.transcripts import Transcripts
from models.errors import UnsupportedError
from models.evaluation.backtest import Backtest, Quality
from models.evaluation.metrics import Series, calibration, clearly_worse, false_positives
from models.evaluation.splits import (
    FEWEST_QUESTIONS,
    FEWEST_STUDENTS,
    TEST,
    TRAIN,
    VALIDATION,
    Questions,
    Split,
    candidate_splits,
    some_terms,
    split_students,
)
from models.tasks.courses import CourseModel
from models.training.config import LaterConfig, NextTermConfig
from models.training.trainer import Run

# The least share of rows in the validation terms, and in the test terms: in effect one main term each.
TERM_SHARE = 0.02
MISSES = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]


def course_examples(data: Dataset, config: NextTermConfig | LaterConfig) -> Array:
    """The rows that can be learned from.

    For later courses, those of cohorts that have had time to finish: a student still under way has not yet
    taken all that they will. Where the records span less than a programme, that is the first cohort.
    """
    rows = data.rows
    if data.calendar.last == NO_TERM:
        raise UnsupportedError("The records have no terms, so there is no order of courses to learn.")
    returning = np.flatnonzero(rows.terms_enrolled > 1)
    if len(returning) < FEWEST_STUDENTS:
        raise UnsupportedError(f"Fewer than {FEWEST_STUDENTS} students have more than one term.")
    if isinstance(config, NextTermConfig):
        return np.asarray(rows.term != NO_TERM)
    first_cohort = np.sort(rows.first_term[returning])[max(FEWEST_STUDENTS - 1, len(returning) // 10)]
    latest_start = max(data.calendar.after(data.calendar.last) - config.programme_years * YEAR, first_cohort)
    return np.asarray((rows.term != NO_TERM) & (rows.first_term <= latest_start)[rows.student])


def backtest_courses(
    data: Dataset, examples: Array, config: NextTermConfig | LaterConfig, run: Run
) -> tuple[Backtest[CourseModel], Split]:
    rng, rows, onward = run.seeded(), data.rows, isinstance(config, LaterConfig)
    for split in [_split_cohorts(rows, examples, rng)] if onward else candidate_splits(rows, TERM_SHARE, rng):
        train = split.part == TRAIN
        taught = np.bincount(rows.course[train], minlength=len(data.vocabulary)) > 0
        validation, test = (
            _answerable(some_terms(rows, examples & (split.part == part), rng, onward), taught)
            for part in (VALIDATION, TEST)
        )
        if min(len(validation.source), len(test.source)) >= (FEWEST_QUESTIONS if split.by_term else 2):
            model = CourseModel(config, data.vocabulary, data.calendar)
            model.fit(rows.where(train), examples[train], run, validation)
            return _measure(model, test, taught, split, run), split
    raise UnsupportedError("Too few enrolments can be held out to check a model.")


def _split_cohorts(rows: Transcripts, examples: Array, rng: np.random.Generator) -> Split:
    students, part = np.unique(rows.student[examples]), np.full(rows.count, TRAIN)
    part[students] = split_students(len(students), rng)
    return Split(part[rows.student], by_term=False)


def _answerable(questions: Questions, taught: Array) -> Questions:
    """Only courses that the model has seen, and the student has not done, can be forecast."""
    asked, done = questions.asked, questions.history.where(questions.history.done)
    again = np.isin((asked.student << 32) + asked.course, (done.student << 32) + done.course)
    questions.asked = asked.where(taught[asked.course] & ~again)
    return questions.take(np.flatnonzero(questions.asked.lengths))


def _measure(model: CourseModel, test: Questions, taught: Array, split: Split, run: Run) -> Backtest[CourseModel]:
    taken, is_open = model.marks(test.asked), taught & ~model.marks(test.history, done=True)
    scores: dict[str, dict[str, float | None]] = {}
    plots: dict[str, Series] = {}
    recalls = {}
    for name in ("base", "mlp", "blend"):
        with torch.no_grad():
            chance = model(test.history, test.asked.first_term, name) * is_open
        best, listed = (side.numpy() for side in torch.from_numpy(chance).topk(min(10, chance.shape[1])))
        hit, shown = np.take_along_axis(taken, listed, 1), best > 0
        recalls[name] = hit.sum(1) / np.minimum(taken.sum(1), 10)
        plots[f"false_positives {name}"] = MISSES, false_positives(chance[is_open], taken[is_open], MISSES)
        error, plots["calibration"] = calibration(best[shown], hit[shown])
        scores[name] = {
            "recall_at_10": float(recalls[name].mean()),
            "false_positives": plots[f"false_positives {name}"][1][MISSES.index(0.02)],
            "calibration_error": error,
            "expected_over_taken": float(chance.sum() / taken.sum()),
            "catalogue_suggested": len(np.unique(listed[shown])) / int(taught.sum()),
        }
    quality = Quality(
        held_out=split.description,
        questions=len(test.source),
        scores=scores,
        weights=model.blend.shares(),
        clearly_worse=clearly_worse(test.source, 1 - recalls["blend"], 1 - recalls["base"]),
    )
    errors = {
        "taken, but not in the top 10": (test.source, 1 - hit.sum(1) / taken.sum(1)),
        "in the top 10, but not taken": (test.source, 1 - hit.sum(1) / np.maximum(shown.sum(1), 1)),
    }
    return Backtest(model, quality, run.curves, plots, errors)

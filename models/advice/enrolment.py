"""Expected enrolment for each course in a coming term."""

import numpy as np
import torch

from models.arrays import Array
from models.data.records import YEAR
from models.data.transcripts import Transcripts
from models.estimators.features import STAGES, stage_of
from models.tasks.courses import CourseModel


def expected_enrolment(model: CourseModel, rows: Transcripts, term: int) -> Array:
    """Each active student's chances, times the chance that they return, plus as many newcomers as a year before.

    That follows the students; the same term a year before follows the timetable. The two are averaged. Only rows
    before `term` are read.
    """
    rows = rows.where(rows.term < term)
    enrolled = np.bincount(rows.student[rows.term == term - YEAR], minlength=rows.count) > 0
    was_active, was_kind = _active(rows.where(rows.term < term - YEAR), term - YEAR)
    active, kind = _active(rows, term)
    came, were = (np.bincount(was_kind, counted, 2 * STAGES) for counted in (enrolled[was_active], None))
    returning = (came + 2 * (came.sum() + 0.8) / (were.sum() + 1)) / (were + 2)
    with torch.no_grad():
        empty = rows.take(np.array([0])).before(np.array([0]))
        total = model(empty, np.array([term]))[0] * (enrolled.sum() - came.sum())
        for students, history in rows.take(active).chunks(512):
            chances = model(history, np.full(history.count, term)) * ~model.marks(history, done=True)
            total += returning[kind[students]] @ chances
    last_year = np.bincount(rows.course[rows.term == term - YEAR], minlength=len(total))
    return np.asarray((total + last_year) / 2, np.float32)


def enrolment_errors(model: CourseModel, rows: Transcripts, term: int) -> dict[str, float]:
    """Mean absolute error in students, over the courses that ran in the year before `term`."""
    expected = expected_enrolment(model, rows, term)
    actual, last_year = (np.bincount(rows.course[rows.term == t], minlength=len(expected)) for t in (term, term - YEAR))
    live = np.unique(rows.course[(rows.term >= term - YEAR) & (rows.term < term)])
    forecasts = {"base": last_year, "blend": expected} if len(live) else {}
    return {name: float(np.abs(forecast - actual)[live].mean()) for name, forecast in forecasts.items()}


def _active(rows: Transcripts, term: int) -> tuple[Array, Array]:
    """Students enrolled within a year of `term`, and a number for their stage and whether they have been away."""
    students = np.flatnonzero((rows.last_term >= term - YEAR) & (rows.lengths > 0))
    away = rows.last_term[students] == term - YEAR
    return students, stage_of(rows)[students] * 2 + away

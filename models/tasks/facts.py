"""Counts about courses and programmes that answers quote."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.dataset import Dataset
from models.data.records import SMALLEST_GROUP, YEAR
from models.data.transcripts import FIRST, Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.baseline import labelled

# A course belongs to a programme if at least this share of the programme's students take it.
PROGRAMME_SHARE = 0.1
# Mean grades are rounded to one of so many steps on the scale.
MEAN_STEPS = np.array([10, 20, 40])


class Facts(nn.Module):
    # For each course: the students who took it, those with a grade, and those with a pass or a fail.
    students: Tensor
    graded_students: Tensor
    judged_students: Tensor
    last_term: Tensor
    # Zero where too few students stand behind it.
    mean_grade: Tensor
    # The share of its places that go to students in their first year.
    first_year_share: Tensor
    # Majors x courses.
    programmes: Tensor
    # With so many credits, a student has about finished. Zero where the records do not show it.
    finishing_credits: Tensor
    # The credits that 99 terms in 100 stay within.
    heaviest_load: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        for name in ("students", "graded_students", "judged_students", "last_term"):
            self.register_buffer(name, torch.zeros(len(vocabulary), dtype=torch.int64))
        for name in ("mean_grade", "first_year_share"):
            self.register_buffer(name, torch.zeros(len(vocabulary)))
        self.register_buffer("programmes", torch.zeros(len(vocabulary.majors), len(vocabulary), dtype=torch.bool))
        for name in ("finishing_credits", "heaviest_load"):
            self.register_buffer(name, torch.zeros(()))

    def fit(self, data: Dataset, final_majors: dict[int, list[str]]) -> None:
        rows, courses = data.rows, len(self.students)
        first = rows.where(rows.attempt == FIRST)
        self.students = torch.tensor(np.bincount(first.course, minlength=courses))
        self.graded_students, self.judged_students = map(torch.tensor, (data.graded_students, data.judged_students))
        np.maximum.at(self.last_term.numpy(), rows.course, rows.term * rows.attended)
        # A course with no past rows has only registrations.
        self.last_term[self.students == 0] = data.present.coming
        graded = labelled(rows, "grade")
        total, count = np.bincount(graded.course, graded.grade, courses), np.bincount(graded.course, None, courses)
        self.mean_grade = torch.tensor(blurred(total / np.maximum(count, 1), data.graded_students))
        self.finishing_credits = torch.tensor(data.finishing_credits)
        if data.calendar.last:
            self.first_year_share = torch.tensor(_first_year_shares(rows, courses), dtype=torch.float32)
            taught = rows.where(rows.takes_seat)
            loads = np.bincount(taught.opens_term.cumsum(), data.vocabulary.credits_of(taught.course, taught.credits))
            self.heaviest_load = torch.tensor(np.quantile(loads, 0.99, method="higher"), dtype=torch.float32)
        for programme, major in zip(self.programmes.numpy(), data.vocabulary.majors, strict=True):
            members = np.array([student for student, own in final_majors.items() if major in own])
            takers = np.bincount(first.take(members).course, minlength=courses)
            programme[:] = takers >= max(SMALLEST_GROUP, PROGRAMME_SHARE * len(members))


def _first_year_shares(rows: Transcripts, courses: int) -> Array:
    """Among students who began here: with no transfer credit, and after the records did."""
    began_here = (rows.total(~rows.attended) == 0) & (rows.first_term > rows.term.min())
    own = rows.where(began_here[rows.student])
    in_first_year = np.bincount(own.course, own.term < own.first_term[own.student] + YEAR, courses)
    return np.asarray(in_first_year / np.maximum(np.bincount(own.course, minlength=courses), 1))


def blurred(mean: Array, students: Array) -> Array:
    """Rounded to a step that is no less than one student can move it, so two versions' means give no grade away."""
    steps = MEAN_STEPS[(MEAN_STEPS.searchsorted(students, "right") - 1).clip(0)]
    return np.asarray(np.round(mean * steps) / steps * (students >= SMALLEST_GROUP), np.float32)

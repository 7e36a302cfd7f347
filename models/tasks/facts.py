"""Counts about courses and programmes that answers quote."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.records import SMALLEST_GROUP
from models.data.transcripts import FIRST, Transcripts
from models.estimators.baseline import labelled

# A course belongs to a programme if at least this share of the programme's students take it.
PROGRAMME_SHARE = 0.1


class CourseFacts(nn.Module):
    students: Tensor
    last_term: Tensor
    # Zero where too few students stand behind it.
    mean_grade: Tensor
    # Majors x courses.
    programmes: Tensor
    enrolment: Tensor

    def __init__(self, courses: int, majors: int) -> None:
        super().__init__()
        for name, kind in (("students", torch.int64), ("last_term", torch.int64)):
            self.register_buffer(name, torch.zeros(courses, dtype=kind))
        for name in ("mean_grade", "enrolment"):
            self.register_buffer(name, torch.zeros(courses))
        self.register_buffer("programmes", torch.zeros(majors, courses, dtype=torch.bool))

    def fit(self, rows: Transcripts, majors: Array) -> None:
        courses, first = len(self.students), rows.where(rows.attempt == FIRST)
        self.students = torch.tensor(np.bincount(first.course, minlength=courses))
        np.maximum.at(self.last_term.numpy(), rows.course, rows.term)
        graded = labelled(rows, "grade")
        total, count = np.bincount(graded.course, graded.grade, courses), np.bincount(graded.course, None, courses)
        shown = graded.students_by_course(courses) >= SMALLEST_GROUP
        self.mean_grade = torch.tensor(total / np.maximum(count, 1) * shown, dtype=torch.float32)
        for programme, members in zip(self.programmes.numpy(), majors.T, strict=True):
            takers = np.bincount(first.take(np.flatnonzero(members)).course, minlength=courses)
            programme[:] = takers >= max(SMALLEST_GROUP, PROGRAMME_SHARE * members.sum())

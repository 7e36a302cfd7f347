"""What it says about a grade that a student comes to the course later than most do."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.transcripts import FIRST, Transcripts
from models.estimators.recent_form import fit_signs


class Lateness(nn.Module):
    """correction = weight x min(usual stage - own stage, 0) + offset, with stage = log(1 + terms enrolled before).

    Coming early earns nothing: few but the strongest do, so their grades would flatter anyone who asks.
    """

    # For each course, at a first attempt.
    usual_stage: Tensor
    weights: Tensor
    offset: Tensor

    def __init__(self, courses: int) -> None:
        super().__init__()
        self.register_buffer("usual_stage", torch.zeros(courses))
        self.register_buffer("weights", torch.zeros(1))
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, history: Transcripts, asked: Transcripts) -> Array:
        return np.asarray(self.weights.item() * self._sign(history, asked) + self.offset.item())

    def fit(self, rows: Transcripts, history: Transcripts, asked: Transcripts, errors: Array) -> None:
        """`rows` are all there are, and `errors` are those of the `asked` ones."""
        is_first, courses = rows.attempt == FIRST, len(self.usual_stage)
        course = rows.course[is_first]
        stage = np.log(rows.terms_enrolled[rows.student] - rows.terms_after)[is_first]
        # A rare course is shrunk to the stage of all courses, as if it had one more student.
        usual = (np.bincount(course, stage, courses) + stage.mean()) / (np.bincount(course, minlength=courses) + 1)
        self.usual_stage = torch.tensor(usual).float()
        self.weights, self.offset = fit_signs(self._sign(history, asked)[None], errors)

    def _sign(self, history: Transcripts, asked: Transcripts) -> Array:
        stage = np.log1p(history.terms_enrolled, dtype=np.float32)[asked.student]
        # A retake is late by nature, and has its own offset.
        return np.asarray(np.minimum(self.usual_stage.numpy()[asked.course] - stage, 0) * (asked.attempt == FIRST))

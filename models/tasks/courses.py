"""The course MLP: a sigmoid for each course (Li), for the next term or for any later time."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array, log_odds
from models.data.calendar import Calendar
from models.data.records import YEAR
from models.data.transcripts import FAILED, Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.features import STAGES, stage_of, unfinished
from models.estimators.layers import pick
from models.estimators.mlp import Encoder
from models.estimators.offerings import enrolments, offering_chances
from models.evaluation.splits import Questions, ask_terms, term_starts
from models.training import losses
from models.training.blending import Blend
from models.training.config import LaterConfig, NextTermConfig
from models.training.trainer import Run


class CourseModel(nn.Module):
    """Chances for a student who does enrol again.

    For the next term, the network learns who takes a course when it runs, and a separate chance says whether it will.
    The base is how often students at the same stage have lately taken the course.
    """

    # Log odds, stages x courses.
    popularity: Tensor
    # Seasons x courses.
    offered: Tensor

    def __init__(self, config: NextTermConfig | LaterConfig, vocabulary: Vocabulary, calendar: Calendar) -> None:
        super().__init__()
        self.config, self.calendar, self.onward = config, calendar, isinstance(config, LaterConfig)
        self.groups = vocabulary.department_index, vocabulary.tier_index + vocabulary.department_index.max() + 1
        self.encoder = Encoder(config, vocabulary, calendar)
        self.output = nn.Parameter(torch.randn(len(vocabulary), config.layers[-1]) * 0.01)
        self.group_output = nn.Parameter(torch.randn(int(self.groups[1].max()) + 1, config.layers[-1]) * 0.01)
        self.bias = nn.Parameter(torch.zeros(len(vocabulary)))
        # The pull to retake a course: withdrawn or failed, earlier or in the latest term.
        self.again = nn.Parameter(torch.full((4,), 1.5))
        self.blend = Blend({"mlp": 1.0, "base": 0.0})
        self.register_buffer("popularity", torch.empty(0))
        self.register_buffer("offered", torch.ones(len(calendar.seasons) + 1, len(vocabulary)))
        self._summed: Tensor | None = None

    def forward(self, history: Transcripts, terms: Array, model: str = "blend") -> Array:
        """Students x courses. Courses already done are not zeroed here."""
        members = self._members(history, terms)
        odds = torch.from_numpy(self.blend(members) if model == "blend" else members[model])
        return odds.sigmoid_().mul_(pick(self.offered, self.calendar.season_index(terms))).numpy()

    def train(self, mode: bool = True) -> Self:
        self._summed = None
        return super().train(mode)

    def fit(self, rows: Transcripts, examples: Array, run: Run, validation: Questions | None = None) -> None:
        """`examples` marks the rows whose terms are to be learned, each from the student's terms before it."""
        rng, (students, terms) = run.seeded(), term_starts(rows, examples)
        taught, counts = enrolments(rows, len(self.bias))
        running = np.broadcast_to(counts.any(0), counts.shape) if self.onward else counts > 0
        age = np.maximum(terms[terms <= self.calendar.last].max(initial=terms.min()) - terms, 0) / YEAR
        recency = 0.5 ** (age / self.config.half_life_years)
        if not self.onward:
            self.offered = torch.tensor(offering_chances(taught, counts, self.calendar))
        cumulative, worth = np.cumsum(recency), max(int(recency.sum()), 2)

        def draw(count: int) -> tuple[Questions, Array]:
            drawn = cumulative.searchsorted(rng.random(count) * cumulative[-1])
            return ask_terms(rows, students[drawn], terms[drawn], self.onward), taught.searchsorted(terms[drawn])

        self._count(*draw(min(10 * len(students), 50_000)), running, worth)

        def loss(batch: Array, _: float) -> Tensor:
            questions, term = draw(len(batch))
            return self._loss(questions, running[term])

        if validation is None:
            return run.fit("mlp", self, self.config, worth, loss)
        held_terms, held_counts = enrolments(validation.asked, len(self.bias))
        ran = self.onward or held_counts[held_terms.searchsorted(validation.asked.first_term)] > 0
        counted = np.asarray(counts.any(0) & ran)
        run.fit("mlp", self, self.config, worth, loss, lambda: self._loss(validation, counted).item())
        return self._calibrate(validation, counted, rng)

    def _count(self, questions: Questions, term: Array, running: Array, worth: float) -> None:
        """Set the base from a sample of examples that is `worth` so many students."""
        stage, courses, each = stage_of(questions.history), len(self.bias), worth / len(term)

        def by_stage(rows: Transcripts) -> Array:
            cells = stage[rows.student] * courses + rows.course
            return np.bincount(cells, minlength=STAGES * courses).reshape(STAGES, courses) * each

        asked = np.bincount(stage * len(running) + term, minlength=STAGES * len(running)).reshape(STAGES, -1)
        done = questions.history.where(questions.history.done)
        taken = by_stage(questions.asked)
        could = np.maximum(
            asked @ running * each - by_stage(done.where(running[term[done.student], done.course])), taken
        )
        overall = (taken.sum(0) + 0.3) / (could.sum(0) + 0.3 * max(could.sum(), 1) / max(taken.sum(), 1))
        self.popularity = torch.tensor(log_odds((taken + 20 * overall) / (could + 20)), dtype=torch.float32)
        self.bias.data = torch.tensor(log_odds(overall), dtype=torch.float32)

    def _calibrate(self, questions: Questions, counted: Array, rng: np.random.Generator) -> None:
        taken, counted = self.marks(questions.asked), counted & ~self.marks(questions.history, done=True)
        # Untaken courses are plentiful, so a weighted sample stands for them.
        rate = min(1.0, 300_000 / counted.sum())
        kept = counted & (taken | (rng.random(taken.shape, np.float32) < rate))
        with torch.no_grad():
            members = self._members(questions.history, questions.asked.first_term)
        weight = np.where(taken[kept], 1, 1 / rate).astype(np.float32)
        self.blend.fit_odds({name: odds[kept] for name, odds in members.items()}, taken[kept], weight)

    def marks(self, rows: Transcripts, done: bool = False) -> Array:
        """Students x courses: which are among the rows, or only among those done."""
        marked, rows = np.zeros((rows.count, len(self.bias)), bool), rows.where(rows.done) if done else rows
        marked[rows.student, rows.course] = True
        return marked

    def _loss(self, questions: Questions, counted: Array) -> Tensor:
        taken = torch.from_numpy(self.marks(questions.asked).astype(np.float32))
        weight = torch.from_numpy((counted & ~self.marks(questions.history, done=True)).astype(np.float32))
        loss = losses.balanced_loss if self.config.loss == "balanced" else losses.log_loss
        return loss(self._logits(questions.history, questions.asked.first_term), taken, weight)

    def _members(self, history: Transcripts, terms: Array) -> dict[str, Array]:
        return {"mlp": self._logits(history, terms).numpy(), "base": self.popularity.numpy()[stage_of(history)]}

    def _logits(self, history: Transcripts, terms: Array) -> Tensor:
        if self.training or self._summed is None:
            # Departments and tiers share output weights, so that rare courses follow their neighbours.
            self._summed = (
                self.output + pick(self.group_output, self.groups[0]) + pick(self.group_output, self.groups[1])
            )
        logits = nn.functional.linear(self.encoder(history, terms * (not self.onward)), self._summed, self.bias)
        behind = np.flatnonzero(unfinished(history))
        if len(behind):
            student = history.student[behind]
            kind = 2 * (history.term[behind] == history.last_term[student]) + (history.status[behind] == FAILED)
            cells = torch.from_numpy(student * len(self.bias) + history.course[behind])
            logits.view(-1).index_add_(0, cells, pick(self.again, kind))
        return logits

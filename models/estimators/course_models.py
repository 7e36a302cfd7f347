"""The members of the course tasks: an MLP with a sigmoid for each course (Li), and popularity. Both give log odds."""

from typing import ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from models.arrays import Array, log_odds
from models.data.declarations import NO_MAJOR
from models.data.transcripts import FAILED
from models.estimators.course_examples import MOST_COUNTED, CourseExamples, CourseQuestions
from models.estimators.features import STAGES, ChoiceQuery, stage_of
from models.estimators.layers import Activation, pick, sum_rows
from models.estimators.member import Blueprint, Member
from models.estimators.mlp import Encoder, MlpConfig
from models.training import losses
from models.training.config import Layers, Share
from models.training.trainer import Trainer

# The network's biases only start at the courses' rates, so a smaller sample does for them.
BIAS_EXAMPLES = 8000
# A stage's rate is shrunk to the course's overall one as if so many more students had been asked.
STAGE_PRIOR_STUDENTS = 20
# The overall rate is shrunk to that of all courses as if so many more had taken it.
COURSE_PRIOR_TAKERS = 0.3
# The reasons to take a course again, after 0 for a withdrawal and 1 for a fail.
REPEATABLE, LOW_PASS = 2, 3


class CourseConfig(MlpConfig):
    loss: Literal["log", "balanced"] = Field("log", description="The paper's is balanced, and needs calibrating.")
    half_life_years: PositiveFloat = Field(6.0, description="Older examples count for less, since curricula change.")
    layers: Layers = [256, 96]
    activation: Activation = "gelu"
    dropout: Share = 0.15
    input_dropout: Share = 0.3
    weight_decay: NonNegativeFloat = 0.3
    max_steps: PositiveInt = 1500


class NextTermConfig(CourseConfig):
    section = "next_term"
    half_life_years: PositiveFloat = 4.0
    layers: Layers = [256, 48]
    learning_rate: PositiveFloat = 0.006
    thinning: Share = 0.4
    input_dropout: Share = 0.15


class LaterConfig(CourseConfig):
    section = "later"
    thinning: Share = 0.3
    programme_years: PositiveInt = Field(4, description="How long a cohort needs to finish.")


class Popularity(Member[ChoiceQuery, CourseExamples]):
    """The base: how often students at the same stage have lately taken the course, when they could."""

    # Stages x courses.
    log_odds: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.register_buffer("log_odds", torch.zeros(STAGES, len(blueprint.vocabulary)))

    def forward(self, query: ChoiceQuery) -> Array:
        return np.asarray(self.log_odds.numpy()[stage_of(query.history)])

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        took, could = _counts_by_stage(training, trainer.seeded(), MOST_COUNTED)
        rate = (took + STAGE_PRIOR_STUDENTS * _overall_rate(took, could)) / (could + STAGE_PRIOR_STUDENTS)
        self.log_odds = torch.tensor(log_odds(rate), dtype=torch.float32)


class CourseMlp(Member[ChoiceQuery, CourseExamples]):
    config_type: ClassVar[type[CourseConfig]]

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config, vocabulary = blueprint.settings(self.config_type), blueprint.vocabulary
        width, self.vocabulary = self.config.layers[-1], vocabulary
        self.department = vocabulary.department_index
        self.tier = vocabulary.tier_index + self.department.max() + 1
        self.encoder = Encoder(self.config, blueprint, seasonal=self.config_type is NextTermConfig)
        self.course_output = nn.Parameter(torch.randn(len(vocabulary), width) * 0.01)
        self.group_output = nn.Parameter(torch.randn(int(self.tier.max()) + 1, width) * 0.01)
        self.bias = nn.Parameter(torch.zeros(len(vocabulary)))
        # The pull to take a course again: by the reason; earlier, or in the latest term.
        self.retake = nn.Parameter(torch.full((LOW_PASS + bool(vocabulary.retaken_below), 2), 1.5))
        # Which courses go with those that a student has registered for.
        self.companions = nn.Linear(width + 1, width, bias=False) if "registered" in blueprint.inputs else None
        # The later network also guesses the final major, by which `Programmes` weighs its rows.
        guesses_major = "supposed" in blueprint.inputs and self.config_type is LaterConfig
        self.major_output = nn.Linear(width, len(vocabulary.input_majors)) if guesses_major else None
        self._output: Tensor | None = None

    def forward(self, query: ChoiceQuery) -> Array:
        return self.logits(self.embed(query), query).numpy()

    def train(self, mode: bool = True) -> Self:
        self._output = None
        return super().train(mode)

    def embed(self, query: ChoiceQuery) -> Tensor:
        """Students x the last layer's width."""
        if self.training or self._output is None:
            # Departments and tiers share output weights, so that rare courses follow their neighbours.
            shared = pick(self.group_output, self.department) + pick(self.group_output, self.tier)
            self._output = self.course_output + shared
        hidden: Tensor = self.encoder(query)
        registered = query.registered
        if self.companions is None or not len(registered):
            return hidden
        scale = np.maximum(registered.lengths, 1).astype(np.float32) ** -0.5
        chosen = sum_rows(self._output, registered.course, registered.offsets, scale[registered.student])
        count = torch.from_numpy(np.log1p(registered.lengths, dtype=np.float32))
        companions: Tensor = self.companions(torch.column_stack([chosen, count]))
        return hidden + companions

    def logits(self, embedding: Tensor, query: ChoiceQuery) -> Tensor:
        assert self._output is not None
        logits, history = nn.functional.linear(embedding, self._output, self.bias), query.history
        setback, low = history.setback, history.low_passes(self.vocabulary)
        rows = np.flatnonzero(setback | low | self.vocabulary.is_repeatable[history.course])
        if len(rows):
            student = history.student[rows]
            kind = np.where(setback[rows], history.status[rows] == FAILED, REPEATABLE + low[rows])
            pull = pick(self.retake.view(-1), 2 * kind + (history.term[rows] == history.last_term[student]))
            cells = torch.from_numpy(student), torch.from_numpy(history.course[rows])
            logits.index_put_(cells, pull, accumulate=True)
        return logits

    def fit(self, training: CourseExamples, trainer: Trainer, validation: CourseExamples | None) -> None:
        rng = trainer.seeded()
        draw = training.sampler(rng)
        if not self.bias.any():
            rate = _overall_rate(*_counts_by_stage(training, rng, BIAS_EXAMPLES))
            self.bias.data = torch.tensor(log_odds(rate), dtype=torch.float32)

        def loss(batch: Array) -> Tensor:
            questions = training.varied(draw(len(batch)), rng)
            return self._loss(questions, *training.targets(questions), training.final_majors[questions.source, 0])

        def validate() -> float:
            return self._loss(held_out, *targets).item()

        if validation:
            held_out = validation.questions()
            targets = validation.targets(held_out)
        examples = max(int(training.weights.sum()), 2)
        trainer.fit("mlp", self, self.config, examples, loss, validate if validation else None)

    def _loss(self, questions: CourseQuestions, taken: Array, counted: Array, majors: Array | None = None) -> Tensor:
        loss = losses.balanced_loss if self.config.loss == "balanced" else losses.log_loss
        embedding, weights = self.embed(questions.query), torch.from_numpy(counted.astype(np.float32))
        total = loss(self.logits(embedding, questions.query), torch.from_numpy(taken.astype(np.float32)), weights)
        if self.major_output is None or majors is None:
            return total
        guesses, truth = self.major_output(embedding), torch.from_numpy(majors)
        return total + nn.functional.cross_entropy(guesses, truth, ignore_index=NO_MAJOR, reduction="sum") / len(truth)


class NextTermMlp(CourseMlp):
    config_type = NextTermConfig


class LaterMlp(CourseMlp):
    config_type = LaterConfig


def _counts_by_stage(examples: CourseExamples, rng: np.random.Generator, most: int) -> tuple[Array, Array]:
    """Stages x courses, twice: how many students took each course, and how many could have."""
    took, could = np.zeros((2, STAGES, len(examples.data.vocabulary)), np.float32)
    for questions, weight in examples.counted_chunks(rng, most):
        stage, (taken, counted) = stage_of(questions.query.history), examples.targets(questions)
        took += counts_by(stage, STAGES, weight, taken)
        could += counts_by(stage, STAGES, weight, counted)
    return took, could


def counts_by(group: Array, groups: int, weight: Array, values: Array) -> Array:
    """Groups x courses: the weighted sums of the rows of `values`."""
    weighted = torch.from_numpy(values * weight[:, None].astype(np.float32))
    return torch.zeros(groups, values.shape[1]).index_add_(0, torch.from_numpy(group), weighted).numpy()


def _overall_rate(took: Array, could: Array) -> Array:
    usual = max(took.sum(), 1) / max(could.sum(), 1)
    return np.asarray((took.sum(0) + COURSE_PRIOR_TAKERS) / (could.sum(0) + COURSE_PRIOR_TAKERS / usual))

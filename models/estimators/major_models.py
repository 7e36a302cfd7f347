"""The members of the major task: an MLP with a softmax (Li), naive Bayes, and how common each major is."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from models.arrays import Array
from models.data.dataset import Dataset
from models.data.declarations import NO_MAJOR
from models.data.transcripts import FIRST
from models.estimators.features import STAGES, ChoiceQuery, stage_of
from models.estimators.layers import pick, sum_rows
from models.estimators.member import Blueprint, Member
from models.estimators.mlp import Encoder, MlpConfig
from models.training.config import Share
from models.training.trainer import Trainer

# The share of examples shown without their declared major, so that the transcript alone gives a forecast too.
UNDECLARED_SHARE = 0.25
# Each declared major's moves are shrunk to the usual ones as if it had so many more students.
MOVES_PRIOR_STUDENTS = 20
# Added to a course's takers in a major, and to those expected there.
LIFT_PRIOR_TAKERS = 0.3
# At so many rows, a record offsets half of a major's rarity.
HALF_OFFSET_ROWS = 6


class MajorConfig(MlpConfig):
    section = "majors"
    early_years: PositiveInt = Field(2, description="Only students who got past so many years have a final major.")
    thinning: Share = 0.7
    learning_rate: PositiveFloat = 0.002
    weight_decay: NonNegativeFloat = 0.1
    max_steps: PositiveInt = 2000


@dataclass
class MajorExamples:
    """Students' records up to and including a term, with the majors that they ended in."""

    data: Dataset
    students: Array
    terms: Array
    # All students x majors. A double major counts half for each.
    labels: Array

    def query(self, examples: Array | slice = slice(None)) -> ChoiceQuery:
        students, terms = self.students[examples], self.terms[examples]
        history = self.data.rows.take(students).before(terms + 1)
        query = ChoiceQuery.of(history, terms)
        return replace(query, declared=self.data.declarations.as_of(students, terms))

    def truth(self, examples: Array | slice = slice(None)) -> Tensor:
        return torch.from_numpy(self.labels[self.students[examples]])


class MajorShares(Member[ChoiceQuery, MajorExamples]):
    """The base, as probabilities: where students with the same declared major ended, or else where all did."""

    # One row for no declared major and, if they are an input, one for each.
    shares: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        vocabulary, self.reads_declared = blueprint.vocabulary, "declared" in blueprint.inputs
        rows = 1 + len(vocabulary.input_majors) * self.reads_declared
        self.register_buffer("shares", torch.zeros(rows, len(vocabulary.majors)))

    def forward(self, query: ChoiceQuery) -> Array:
        return np.asarray(self.shares.numpy()[(query.declared[:, 0] - NO_MAJOR) * self.reads_declared])

    def fit(self, training: MajorExamples, trainer: Trainer, validation: MajorExamples | None) -> None:
        students, first = np.unique(training.students, return_index=True)
        labels = training.labels[students]
        overall = (labels.sum(0) + 0.5) / (labels.sum(0) + 0.5).sum()
        moves = np.zeros(self.shares.shape)
        prior = np.tile(overall, (len(moves), 1))
        if self.reads_declared:
            declared = training.data.declarations.as_of(students, training.terms[first])[:, 0] - NO_MAJOR
            np.add.at(moves, declared, labels)
            # The majors that can be forecast come first among those that can be declared.
            kept = np.eye(len(moves), moves.shape[1], k=NO_MAJOR)
            keeping = (moves * kept).sum() / max(moves[1:].sum(), 1)
            prior += keeping * (kept - kept.sum(1, keepdims=True) * prior)
            moves[0] = 0
        smoothed = moves + MOVES_PRIOR_STUDENTS * prior
        self.shares = torch.tensor(smoothed / smoothed.sum(1, keepdims=True), dtype=torch.float32)


class NaiveBayes(Member[ChoiceQuery, MajorExamples]):
    """A shift of the logits: the sum of log(takers in the major / takers expected) over a record's n rows, / sqrt(n).

    A regularised network favours large majors even where the record is clear. So as a record grows, this also takes
    back the log of each major's share.
    """

    # Courses x majors.
    log_lift: Tensor
    log_share: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        vocabulary = blueprint.vocabulary
        self.register_buffer("log_lift", torch.zeros(len(vocabulary), len(vocabulary.majors)))
        self.register_buffer("log_share", torch.zeros(len(vocabulary.majors)))

    def forward(self, query: ChoiceQuery) -> Array:
        history = query.history
        rows = history.lengths.astype(np.float32)
        evidence = sum_rows(self.log_lift, history.course, history.offsets, ((rows + 1) ** -0.5)[history.student])
        return np.asarray(evidence.numpy() - np.outer(rows / (rows + HALF_OFFSET_ROWS), self.log_share.numpy()))

    def fit(self, training: MajorExamples, trainer: Trainer, validation: MajorExamples | None) -> None:
        students = np.unique(training.students)
        rows, labels = training.data.rows.take(students), training.labels[students]
        rows = rows.where(rows.attempt == FIRST)
        share = (labels.sum(0) + 0.5) / (labels.sum(0) + 0.5).sum()
        takers = np.stack([np.bincount(rows.course, own[rows.student], len(self.log_lift)) for own in labels.T], 1)
        expected = np.outer(takers.sum(1), share)
        lift = (takers + LIFT_PRIOR_TAKERS) / (expected + LIFT_PRIOR_TAKERS)
        self.log_lift, self.log_share = torch.tensor(lift).log().float(), torch.tensor(share).log().float()


class MajorMlp(Member[ChoiceQuery, MajorExamples]):
    """Gives logits. It learns from every prefix of a record, since first-year students ask too."""

    config_type = MajorConfig

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config = blueprint.settings(MajorConfig)
        self.encoder = Encoder(self.config, blueprint)
        self.output = nn.Linear(self.config.layers[-1], len(blueprint.vocabulary.majors))
        # By stage, the pull of a declared major itself. It starts at odds of about a hundred, and grows with time.
        reads_declared = "declared" in blueprint.inputs
        self.staying = nn.Parameter(torch.linspace(4, 8, STAGES)) if reads_declared else None

    def forward(self, query: ChoiceQuery) -> Array:
        return self._logits(query).numpy()

    def fit(self, training: MajorExamples, trainer: Trainer, validation: MajorExamples | None) -> None:
        rng = trainer.seeded()

        def loss(batch: Array) -> Tensor:
            query = training.query(batch)
            query.declared[rng.random(len(batch)) < UNDECLARED_SHARE] = NO_MAJOR
            return nn.functional.cross_entropy(self._logits(query), training.truth(batch))

        def validate() -> float:
            return nn.functional.cross_entropy(self._logits(held_out), truth).item()

        if validation:
            held_out, truth = validation.query(), validation.truth()
        trainer.fit("mlp", self, self.config, len(training.students), loss, validate if validation else None)

    def _logits(self, query: ChoiceQuery) -> Tensor:
        logits: Tensor = self.output(self.encoder(query))
        if self.staying is None:
            return logits
        is_declared = (query.declared[:, :, None] == np.arange(logits.shape[1])).any(1)
        return logits + pick(self.staying, stage_of(query.history))[:, None] * torch.from_numpy(is_declared)

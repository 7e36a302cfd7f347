"""The major task: an MLP with a softmax over majors (Li), blended with how common each major is."""

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array, sample
from models.data.calendar import Calendar
from models.data.dataset import Dataset
from models.data.records import NO_TERM, YEAR
from models.data.transcripts import Transcripts
from models.data.vocabulary import Vocabulary
from models.errors import UnsupportedError
from models.estimators.mlp import Encoder
from models.evaluation.backtest import Backtest, Quality
from models.evaluation.metrics import calibration, clearly_worse, means_by
from models.evaluation.splits import FEWEST_STUDENTS, MOST_QUESTIONS, TEST, VALIDATION, split_students, term_starts
from models.training.blending import ClassBlend
from models.training.config import MajorConfig
from models.training.trainer import Run


class MajorModel(nn.Module):
    support: Tensor

    def __init__(self, config: MajorConfig, vocabulary: Vocabulary, calendar: Calendar) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config, vocabulary, calendar)
        self.output = nn.Linear(config.layers[-1], len(vocabulary.majors))
        self.blend = ClassBlend()
        self.register_buffer("support", torch.zeros(len(vocabulary.majors), dtype=torch.int64))

    def forward(self, history: Transcripts, model: str = "blend") -> Array:
        """Students x majors. An empty transcript gets the population's shares."""
        logits, base = self._logits(history), self._base()
        chances = self.blend(logits, base) if model == "blend" else logits.softmax(1)
        informed = (history.lengths > 0) & (model != "base")
        return np.where(informed[:, None], chances.numpy(), base.numpy())

    def fit(self, rows: Transcripts, labels: Array, run: Run, validation: Array | None = None) -> None:
        """Learns from every prefix of each labelled student's terms. `labels` is students x majors."""
        chosen = np.asarray(labels.any(1))
        if validation is not None:
            chosen[validation] = False
        self.support = torch.tensor(np.count_nonzero(labels[chosen], axis=0))
        students, terms = term_starts(rows, chosen[rows.student])

        def loss(batch: Array, _: float) -> Tensor:
            history = rows.take(students[batch]).before(terms[batch] + 1)
            return nn.functional.cross_entropy(self._logits(history), _shares(labels[students[batch]]))

        if validation is None:
            return run.fit("mlp", self, self.config, len(students), loss)
        early, truth = early_years(rows, validation, self.config), _shares(labels[validation])
        run.fit(
            "mlp",
            self,
            self.config,
            len(students),
            loss,
            lambda: nn.functional.cross_entropy(self._logits(early), truth).item(),
        )
        with torch.no_grad():
            return self.blend.fit(self._logits(early), self._base(), truth)

    def _logits(self, history: Transcripts) -> Tensor:
        logits: Tensor = self.output(self.encoder(history, np.zeros(history.count, np.int64)))
        return logits

    def _base(self) -> Tensor:
        counts = self.support + 0.5
        return counts / counts.sum()


def early_years(rows: Transcripts, students: Array, config: MajorConfig) -> Transcripts:
    own = rows.take(students)
    return own.before(own.first_term + config.early_years * YEAR)


def label_majors(data: Dataset, config: MajorConfig) -> tuple[list[str], Array]:
    """The majors, and students x majors. Only those who got past the early years have a label.

    It is their latest recorded major or, where the data has none, the department of most of their later courses.
    """
    rows = data.rows
    if data.calendar.last == NO_TERM:
        raise UnsupportedError("The records have no terms, so early years cannot be told from later ones.")
    later = rows.where((rows.term - rows.first_term[rows.student] >= config.early_years * YEAR) & (rows.term > 0))
    stayed = np.flatnonzero(later.lengths)
    if any(data.recorded_majors):
        pairs = [(student, major) for student in stayed.tolist() for major in data.recorded_majors[student]]
    else:
        pairs = _main_departments(later, data.vocabulary)
    names = sorted({major for _, major in pairs})
    labels, column = np.zeros((rows.count, len(names)), bool), {major: index for index, major in enumerate(names)}
    for student, major in pairs:
        labels[student, column[major]] = True
    if len(stayed) >= FEWEST_STUDENTS and len(names) < 2:
        raise UnsupportedError("The records show fewer than two majors or departments to choose from.")
    if labels.any(1).sum() < 2 * FEWEST_STUDENTS:
        raise UnsupportedError(
            f"Fewer than {2 * FEWEST_STUDENTS} students have a major and got past {config.early_years} years."
        )
    return names, labels


def backtest_majors(data: Dataset, labels: Array, config: MajorConfig, run: Run) -> Backtest[MajorModel]:
    rng, students = run.seeded(), np.flatnonzero(labels.any(1))
    part = split_students(len(students), rng)
    test, known = students[part == TEST], labels.copy()
    known[test] = False
    model = MajorModel(config, data.vocabulary, data.calendar)
    model.fit(data.rows, known, run, students[part == VALIDATION])
    asked, terms = term_starts(data.rows, np.isin(data.rows.student, test))
    some = sample(len(asked), 4 * MOST_QUESTIONS, rng)
    prefixes = data.rows.take(asked[some]).before(terms[some] + 1)
    with torch.no_grad():
        chances = {name: model(early_years(data.rows, test, config), name) for name in ("base", "mlp", "blend")}
        right_by_prefix = _hits(model(prefixes), labels[asked[some]], 1)
    right = {name: _hits(chance, labels[test], 1) for name, chance in chances.items()}
    scores: dict[str, dict[str, float | None]] = {
        name: {
            "error": float(1 - right[name].mean()),
            "top3_error": float(1 - _hits(chance, labels[test], 3).mean()),
            "calibration_error": calibration(chance.max(1), right[name])[0],
        }
        for name, chance in chances.items()
    }
    quality = Quality(
        held_out=f"students left out of training, from their first {config.early_years} years",
        questions=len(test),
        scores=scores,
        weights=model.blend.shares(),
        clearly_worse=clearly_worse(test, 1.0 - right["blend"], 1.0 - right["base"]),
    )
    plots = {
        "calibration": calibration(chances["blend"].max(1), right["blend"])[1],
        "accuracy_by_terms": means_by(prefixes.terms_enrolled, right_by_prefix),
    }
    return Backtest(model, quality, run.curves, plots, {"first choice wrong": (test, ~right["blend"])})


def _main_departments(later: Transcripts, vocabulary: Vocabulary) -> list[tuple[int, str]]:
    named = later.where(np.array([name is not None for name in vocabulary.departments])[later.course])
    pair = (named.student << 32) + vocabulary.department_index[named.course]
    _, first, counts = np.unique(pair, return_index=True, return_counts=True)
    rows = first[counts.argsort(kind="stable")]
    # A later entry replaces an earlier one, so each student keeps their largest department.
    main = dict(zip(named.student[rows].tolist(), named.course[rows].tolist(), strict=True))
    return [(student, str(vocabulary.departments[course])) for student, course in main.items()]


def _shares(labels: Array) -> Tensor:
    """A double major counts half for each."""
    return torch.tensor(labels / labels.sum(1, keepdims=True), dtype=torch.float32)


def _hits(chances: Array, labels: Array, top: int) -> Array:
    return np.asarray(np.take_along_axis(labels, (-chances).argsort(1)[:, :top], 1).any(1))

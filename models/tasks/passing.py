"""The pass task: a calibrated blend of the base, the ranker, and the grade forecast's margin over the pass mark."""

import numpy as np
import torch
from torch import nn

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.dataset import Dataset
from models.data.records import Scale
from models.data.transcripts import Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.baseline import Levels
from models.estimators.bpr import Ranker
from models.estimators.gaussian_process import StudentProcess
from models.evaluation.backtest import Backtest, Quality
from models.evaluation.holdout import Exam, answer
from models.evaluation.metrics import calibration, clearly_worse, student_auc
from models.evaluation.splits import Questions
from models.tasks.grades import GradeModel
from models.training import losses
from models.training.blending import Blend
from models.training.config import TrainingConfig
from models.training.trainer import Run


class PassModel(nn.Module):
    """Grades say more than passes do. Where most rows have none, a Gaussian process on the passes takes their place."""

    def __init__(
        self, config: TrainingConfig, vocabulary: Vocabulary, calendar: Calendar, scale: Scale, from_grades: bool
    ) -> None:
        super().__init__()
        self.mark = (scale.pass_mark - scale.worst) / scale.span
        self.levels = Levels(vocabulary, "passed")
        self.process = None if from_grades else StudentProcess(config.process, vocabulary, calendar)
        self.ranker = Ranker(config.ranker, len(vocabulary))
        leader = {"grades": 1.2, "base": 0.3} if from_grades else {"process": 0.85, "ability": 0.5}
        self.blends = nn.ModuleDict(
            {
                "blend": Blend(leader | {"bpr": 0.15 if from_grades else 0.25}),
                "base": Blend({"base": 1.2}),
                # BPR only orders one student's courses; the student's own ability sets how high they all lie.
                "bpr": Blend({"bpr": 0.7, "ability": 1.0}),
            }
        )

    def forward(self, history: Transcripts, asked: Transcripts, grades: dict[str, Array] | None) -> dict[str, Array]:
        """Each member's score, on about the scale of log odds. `grades` is the grade forecast for `asked`."""
        levels = self.levels
        evidence, level = levels.evidence(history), levels(asked)
        ability = evidence.ability[asked.student]
        members = {
            "base": _as_odds(levels.to_outcome(level + ability)),
            "bpr": self.ranker(evidence, asked, levels.forecast),
            "ability": ability,
        }
        if self.process:
            return members | {"process": _as_odds(levels.to_outcome(level + self.process(evidence, asked).mean))}
        assert grades is not None
        return members | {"grades": (grades["blend"] - self.mark) / grades["deviation"]}

    def probability(self, members: dict[str, Array], model: str = "blend") -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh(self.blends[model](members) / 2))

    def answer(self, questions: Questions, grades: GradeModel | None) -> dict[str, Array]:
        return answer(
            questions, lambda history, asked: self(history, asked, grades(history, asked) if grades else None)
        )

    def fit(self, rows: Transcripts, run: Run, validation: Questions | None = None) -> None:
        self.levels.fit(rows)
        evidence, level = self.levels.evidence(rows), self.levels.forecast
        if self.process:
            self.process.fit(self.levels, evidence, run)
        self.ranker.fit(evidence, level, run, self.ranker.validator(self.levels, validation) if validation else None)


def _as_odds(chance: Array) -> Array:
    """Log odds to the third order, which stays finite where a linear model's chance passes 0 or 1."""
    centred = 2 * chance - 1
    return np.asarray(2 * centred + 2 / 3 * centred**3)


def backtest_pass(
    data: Dataset, exam: Exam, grades: GradeModel | None, config: TrainingConfig, run: Run
) -> Backtest[PassModel]:
    """`grades` has seen only the exam's training rows."""
    run.seeded()
    model = PassModel(config, data.vocabulary, data.calendar, data.scale, from_grades=grades is not None)
    model.fit(exam.train, run, exam.validation)
    members, blends = model.answer(exam.validation, grades), {}
    for name, blend in model.blends.items():
        assert isinstance(blend, Blend)
        blend.fit_odds(members, exam.validation.asked.passed)
        blends[name] = blend
    members, passed = model.answer(exam.test, grades), exam.test.asked.passed
    student = exam.test.source[exam.test.asked.student]
    chance = {name: model.probability(members, name) for name in ("base", "bpr", "blend")}
    scores: dict[str, dict[str, float | None]] = {
        name: {
            "brier": float(np.mean((probability - passed) ** 2)),
            # Within one question: across them, a hidden pass lowers its own forecast by being hidden.
            "student_auc": student_auc(exam.test.asked.student, passed, probability),
            "hinge_loss": losses.smooth_hinge(torch.tensor(blends[name](members) * (2 * passed - 1))).mean().item(),
            "calibration_error": calibration(probability, passed)[0],
        }
        for name, probability in chance.items()
    }
    quality = Quality(
        held_out=exam.split.description,
        questions=len(passed),
        scores=scores,
        weights=blends["blend"].shares(),
        clearly_worse=clearly_worse(student, (chance["blend"] - passed) ** 2, (chance["base"] - passed) ** 2),
    )
    # Flagging those below the average chance keeps both kinds of error visible where few students fail.
    flagged, failed = chance["blend"] < chance["blend"].mean(), passed == 0
    errors = {
        "passed, though flagged": (student[~failed], flagged[~failed]),
        "failed, though not flagged": (student[failed], ~flagged[failed]),
    }
    return Backtest(model, quality, run.curves, {"calibration": calibration(chance["blend"], passed)[1]}, errors)

"""The grade task: a blend of the base, the Gaussian process, the RBM and the autoencoder."""

import numpy as np
from torch import nn

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.dataset import Dataset
from models.data.transcripts import Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.autoencoder import Autoencoder
from models.estimators.baseline import Levels
from models.estimators.gaussian_process import StudentProcess
from models.estimators.intervals import Quantiles
from models.estimators.rbm import Rbm
from models.evaluation.backtest import Backtest, Quality
from models.evaluation.holdout import Exam, answer, squared_error
from models.evaluation.metrics import clearly_worse
from models.evaluation.splits import Questions
from models.training.blending import Blend
from models.training.config import TrainingConfig
from models.training.trainer import Run


class GradeModel(nn.Module):
    def __init__(self, config: TrainingConfig, vocabulary: Vocabulary, calendar: Calendar) -> None:
        super().__init__()
        self.levels = Levels(vocabulary, "grade")
        self.process = StudentProcess(config.process, vocabulary, calendar)
        self.rbm = Rbm(config.rbm, len(vocabulary))
        self.dae = Autoencoder(config.dae, len(vocabulary))
        self.blend = Blend({"base": 0.0, "process": 0.55, "rbm": 0.1, "dae": 0.35})
        self.quantiles = Quantiles()

    def forward(self, history: Transcripts, asked: Transcripts) -> dict[str, Array]:
        """Each member's estimate and the blend's, from 0 (worst) to 1 (best), and the forecast's `deviation`."""
        levels = self.levels
        evidence = levels.evidence(history)
        posterior = self.process(evidence, asked)
        above = [evidence.ability[asked.student], posterior.mean, self.rbm(evidence, asked), self.dae(evidence, asked)]
        estimates = np.minimum(np.maximum(levels.to_outcome(np.array(above) + levels(asked)), 0), 1)
        members = dict(zip(self.blend.start, estimates, strict=True))
        deviation = levels.deviation(asked, posterior.variance * np.sqrt(posterior.scatter))
        return members | {"blend": self.blend(members), "deviation": deviation}

    def fit(self, rows: Transcripts, run: Run, validation: Questions | None = None) -> None:
        self.levels.fit(rows)
        evidence = self.levels.evidence(rows)
        self.process.fit(self.levels, evidence, run)
        for member in (self.rbm, self.dae):
            member.fit(evidence, run, squared_error(member, self.levels, validation))
        if validation:
            self.blend.fit_mean(answer(validation, self), validation.asked.grade)
            forecast = answer(validation, self)
            self.quantiles.fit(forecast["blend"], forecast["deviation"], validation.asked.grade)


def backtest_grades(data: Dataset, exam: Exam, config: TrainingConfig, run: Run) -> Backtest[GradeModel]:
    run.seeded()
    model = GradeModel(config, data.vocabulary, data.calendar)
    model.fit(exam.train, run, exam.validation)
    forecast, truth, span = answer(exam.test, model), exam.test.asked.grade, abs(data.scale.span)
    student = exam.test.source[exam.test.asked.student]
    # One grade step: a third of a letter, or a tenth of a numeric scale.
    step = 0.4 / span if data.scale.letters else 0.1
    errors = {name: forecast[name] - truth for name in [*model.blend.start, "blend"]}
    scores: dict[str, dict[str, float | None]] = {
        name: {"rmse": float(np.sqrt(np.mean(error**2)) * span), "within_one_step": float(np.mean(abs(error) <= step))}
        for name, error in errors.items()
    }
    low, high = model.quantiles.interval(forecast["blend"], forecast["deviation"])
    scores["blend"]["coverage"] = float(np.mean((low <= truth) & (truth <= high)))
    tails = np.arange(4, 45, 5)
    lows, highs = (model.quantiles(forecast["blend"], forecast["deviation"], side) for side in (tails, 98 - tails))
    quality = Quality(
        held_out=exam.split.description,
        questions=len(truth),
        scores=scores,
        weights=model.blend.shares(),
        clearly_worse=clearly_worse(student, errors["blend"] ** 2, errors["base"] ** 2),
    )
    # Terms differ, so intervals for use come from all held-out terms. The figures above were measured before this.
    early = answer(exam.validation, model) | {"truth": exam.validation.asked.grade}
    late = forecast | {"truth": truth}
    coverage = (0.98 - tails / 50).tolist(), ((lows <= truth) & (truth <= highs)).mean(1).tolist()
    model.quantiles.fit(*(np.concatenate([early[name], late[name]]) for name in ("blend", "deviation", "truth")))
    return Backtest(
        model,
        quality,
        run.curves,
        {"coverage": coverage},
        {
            "too high by over a step": (student, errors["blend"] > step),
            "too low by over a step": (student, errors["blend"] < -step),
        },
    )

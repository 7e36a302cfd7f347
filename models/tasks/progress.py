"""Progress: whether a student enrols in the coming term, graduates, or leaves without a degree."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, sigmoid
from models.arrays import log_odds as as_log_odds
from models.artifacts.manifest import Layout
from models.data.dataset import Dataset
from models.data.gaps import lacks_leavers
from models.data.records import YEAR
from models.data.transcripts import IN_PROGRESS, WITHDRAWN
from models.errors import UnsupportedError
from models.estimators.features import is_running, stage_of
from models.estimators.hazard_process import HazardProcess
from models.estimators.hazards import (
    GONE,
    GRADUATES,
    RETURNS,
    SETBACK,
    HazardNetwork,
    Outcomes,
    ProgressConfig,
    Summaries,
    UsualRates,
)
from models.estimators.member import Blueprint
from models.estimators.progress_features import ProgressFeatures, ProgressQuery
from models.evaluation.backtest import CALIBRATION, Backtest, Measure, Scores, Tested, assess
from models.evaluation.holdout import FEWEST_DIFFERING, pooled
from models.evaluation.metrics import auc, calibration
from models.evaluation.splits import FEWEST_STUDENTS, TEST, TRAIN, VALIDATION, split_students
from models.tasks.courses import check_dates
from models.tasks.landmarks import Landmarks
from models.tasks.task import Task
from models.training.blending import Blend
from models.training.trainer import Trainer

PRIOR_WEIGHTS = {"base": 0.0, "mlp": 0.5, "process": 0.5}
MOST_EXAMPLES, MOST_TESTED, CHUNK = 60_000, 10_000, 5_000
# The process reads all its examples at every step, so this bounds its time.
MOST_FOR_PROCESS = 10_000
# The share of examples shown as in registration week, with the term before still running.
RUNNING_SHARE = 0.4
# Graduation is tested over so many years, where the records are three times as long.
TESTED_YEARS = 2
LISTED_FIRST = 100
# A minor term's lift is shrunk to zero as if so many more students had returned just as expected.
LIFT_PRIOR_STUDENTS = 20


class Progress(NamedTuple):
    returning: Array
    # Of failing or withdrawing from a course under way.
    setback: Array
    # 2 x students x years, by the end of each: for a student who does not return in the coming term, and one who does.
    graduated_if: Array
    left_if: Array

    def graduated(self) -> Array:
        return self._overall(self.graduated_if)

    def left(self) -> Array:
        """Without a degree, and not enrolled in that year."""
        return self._overall(self.left_if)

    def _overall(self, chances: Array) -> Array:
        return np.asarray(chances[0] + self.returning[:, None] * (chances[1] - chances[0]))


class ProgressTask(Task):
    name, title = "progress", "Returning and graduating"
    verdict = "The likelier of returning and not returning next term is what happened {:.0%} of the time."
    caution = "Use it to decide whom to call first. Do not use it to label a student, or to withhold aid or a place."
    base = "the usual rate for students at the same stage, who have been away as long"
    loss = "squared error"
    measures = {
        "return_brier": Measure("returning: Brier score", "Mean squared error of the chance. Lower is better."),
        "return_auc": Measure(
            "returning: order",
            "How often a returner is ranked above one who stays away (AUC).",
            (0.6, 1.0),
            "It put a student who returned above one who did not only {:.0%} of the time. Chance gives 50%.",
        ),
        "calibration_error": CALIBRATION,
        "left_of_first_100": Measure("left, of the 100 listed first", "Among students enrolled the term before."),
        "graduation_brier": Measure("graduating: Brier score", "Within two years, or one where records are short."),
        "graduation_auc": Measure("graduating: order", "How often a graduate is ranked above another student."),
        "graduation_calibration_error": CALIBRATION._replace(
            label="graduating: calibration error", warning="Its chances of graduating are off by {:.0%} on average."
        ),
        "setback_auc": Measure("failing or withdrawing: order", "For a running term's courses taken together (AUC)."),
    }
    member_types = {"base": UsualRates, "mlp": HazardNetwork, "process": HazardProcess}
    # For how many years ahead the records show graduation. 0 without degrees.
    years: Tensor
    # By the season returned to: what taking the minor term before it adds to the log odds of returning.
    minor_term_lift: Tensor

    def __init__(self, blueprint: Blueprint, layout: Layout) -> None:
        super().__init__(blueprint, layout)
        self.features = ProgressFeatures(blueprint)
        self.blend = Blend({name: PRIOR_WEIGHTS[name] for name in layout.members})
        self.register_buffer("years", torch.tensor(0))
        self.register_buffer("minor_term_lift", torch.zeros(len(blueprint.calendar.seasons) + 1))

    def forward(self, query: ProgressQuery, model: str = "blend") -> Progress:
        history, log_odds = query.history, self._log_odds(query, model)
        last = history.in_last_term
        graded, withdrawn, pending = (
            history.total(last & own)
            for own in (np.isfinite(history.passed), history.status == WITHDRAWN, history.status == IN_PROGRESS)
        )
        pending_share = pending / np.maximum(graded + withdrawn + pending, 1)
        # Early grades are a fair sample of a term's results. Early withdrawals alone would look like a term given up.
        only_withdrawals = (graded == 0) & (withdrawn > 0) & (pending > 0)
        if only_withdrawals.any():
            unseen = self._log_odds(replace(query, history=history.without_latest_results(only_withdrawals)), model)
            log_odds = log_odds + (only_withdrawals * pending_share)[:, None] * (unseen - log_odds)
        chances = sigmoid(log_odds)
        if query.takes_minor_term is not None:
            lift = self.minor_term_lift.numpy()[self.blueprint.calendar.season_index(query.terms)]
            chances[:, RETURNS] = sigmoid(log_odds[:, RETURNS] + lift * query.takes_minor_term)
        # The models give it for a whole term's courses.
        setback = 1 - (1 - chances[:, SETBACK]) ** pending_share
        years = int(self.years)
        without_degree = np.cumprod(1 - chances[:, GRADUATES[:, :years]], 2).transpose(1, 0, 2)
        gone = chances[:, GONE[:, :years]].transpose(1, 0, 2)
        return Progress(chances[:, RETURNS], setback, 1 - without_degree, without_degree * gone)

    @classmethod
    def backtest(
        cls, data: Dataset, blueprint: Blueprint, trainer: Trainer, others: Mapping[str, Task]
    ) -> tuple[Self, Backtest]:
        check_dates(data)
        if lacks_leavers(data.rows, data.graduation_term, data.present.last_full):
            raise UnsupportedError("Hardly anyone in the records has left. Export former students too.")
        rng = trainer.seeded()
        task = cls(blueprint, Layout(members=list(cls.member_types), inputs=["declared"] * data.declared_at_the_time))
        part, everyone = split_students(data.rows.count, rng), Landmarks.draw(data, RUNNING_SHARE, MOST_EXAMPLES, rng)
        cut = _cut(data, everyone)
        if cut:
            known, test = Landmarks.draw(data.before(cut), RUNNING_SHARE, MOST_EXAMPLES, rng), everyone.terms >= cut
            validation = known.among(part != TRAIN)
        else:
            known, test = everyone, part[everyone.students] == TEST
            validation = known.among(part == VALIDATION)
        if min(len(validation), int(test.sum())) < FEWEST_STUDENTS:
            raise UnsupportedError("Too few students can be followed from one term to the next.")
        task._fit(known, part == TRAIN, trainer, validation)
        held_out = "the latest terms" if cut else "students left out of training"
        return task, task._measure(everyone.where(np.flatnonzero(test)[-MOST_TESTED:]), held_out, trainer)

    def refit(self, data: Dataset, trainer: Trainer) -> None:
        self.restart(trainer)
        landmarks = Landmarks.draw(data, RUNNING_SHARE, MOST_EXAMPLES, trainer.seeded())
        self._fit(landmarks, np.ones(data.rows.count, bool), trainer, None)

    def _fit(self, landmarks: Landmarks, students: Array, trainer: Trainer, held_out: Landmarks | None) -> None:
        """Learns from the `students` that are True."""
        self.features.fit(landmarks.data.rows)
        training = self._outcomes(landmarks.among(students))
        validation = self._outcomes(held_out) if held_out else None
        at_risk = (training.weights[:, GRADUATES] > 0).sum((0, 1))
        enough_degrees = (
            np.count_nonzero(landmarks.data.graduation_term[landmarks.data.followed]) >= 2 * FEWEST_DIFFERING
        )
        self.years = torch.tensor(np.count_nonzero(at_risk >= FEWEST_STUDENTS) * enough_degrees)
        for name in ("base", "mlp"):
            self.member(name).fit(training, trainer, validation)
        both_ways = Landmarks.draw_both_ways(landmarks.data, MOST_FOR_PROCESS, trainer.seeded())
        self.member("process").fit(self._outcomes(both_ways.among(students)), trainer, None)
        if held_out and validation:
            observed = validation.weights > 0
            with torch.no_grad():
                scores = {name: own[observed] for name, own in self._scores(validation.students).items()}
            # A student's terms and events go together, so each student counts once.
            counts = validation.weights[observed] * len(np.unique(held_out.students)) / observed.sum()
            self.blend.fit_odds(scores, validation.happened[observed], counts)
        self._fit_minor_term_lift(landmarks.among(students))

    def _fit_minor_term_lift(self, landmarks: Landmarks) -> None:
        """Past terms do not show who had registered for summer by when, so this is no input of the members."""
        landmarks = landmarks.where(np.flatnonzero(landmarks.running)[-MOST_TESTED:])
        landmarks = landmarks.where(landmarks.take_minor_term())
        seasons = self.blueprint.calendar.season_index(landmarks.terms)
        self.minor_term_lift.zero_()
        for season in np.unique(seasons).tolist():
            own = landmarks.where(seasons == season)
            with torch.no_grad():
                expected = self(own.query()).returning.mean()
            returned = own.events()[0][:, RETURNS].sum()
            rate = (returned + LIFT_PRIOR_STUDENTS * expected) / (len(own) + LIFT_PRIOR_STUDENTS)
            self.minor_term_lift[season] = float(as_log_odds(rate) - as_log_odds(expected))

    def _outcomes(self, landmarks: Landmarks) -> Outcomes:
        parts = []
        for chunk in np.array_split(np.arange(len(landmarks)), 1 + len(landmarks) // CHUNK):
            some = landmarks.where(chunk)
            happened, observed = some.events()
            parts.append(vars(self._summarise(some.query())) | {"happened": happened, "observed": observed})
        columns = pooled(parts)
        happened, observed = columns.pop("happened"), columns.pop("observed")
        age = (landmarks.terms.max() - landmarks.terms) / YEAR
        recency = 0.5 ** (age / self.blueprint.settings(ProgressConfig).half_life_years)
        weights = observed * (recency / recency.mean())[:, None]
        return Outcomes(Summaries(**columns), happened.astype(np.float32), weights.astype(np.float32))

    def _summarise(self, query: ProgressQuery) -> Summaries:
        history, absence = query.history, self.features.absence(query)
        return Summaries(self.features(query), stage_of(history), absence, query.declared[:, 0], is_running(history))

    def _log_odds(self, query: ProgressQuery, model: str) -> Array:
        students, model = self._summarise(query), self.serving(model)
        return np.asarray(self.blend(self._scores(students)) if model == "blend" else self.members[model](students))

    def _scores(self, students: Summaries) -> dict[str, Array]:
        return {name: member(students) for name, member in self.members.items()}

    def _measure(self, test: Landmarks, held_out: str, trainer: Trainer) -> Backtest:
        test = test.where(test.terms - test.query().last_term <= YEAR)
        query, (happened, observed) = test.query(), test.events()
        returned, years = happened[:, RETURNS], min(TESTED_YEARS, int(self.years))
        followed, graduated = (test.observed_years() >= years) & (years > 0), test.degree_year() < years
        on_list = np.flatnonzero((test.terms == test.terms.max()) & (self.features.absence(query) == 0))
        with torch.no_grad():
            forecasts = {name: self(query, name) for name in [*self.members, "blend"]}
        scores: Scores = {}
        for name, forecast in forecasts.items():
            scores[name] = {
                "return_brier": float(np.mean((forecast.returning - returned) ** 2)),
                "return_auc": auc(returned, forecast.returning),
                "calibration_error": calibration(forecast.returning, returned)[0],
            }
            if len(on_list) >= 2 * LISTED_FIRST:
                stopping = (1 - forecast.returning) * (1 - forecast.graduated_if[0, :, :1].sum(1))
                first = on_list[(-stopping[on_list]).argsort(kind="stable")[:LISTED_FIRST]]
                scores[name]["left_of_first_100"] = float((~returned & (test.degree_year() > 0))[first].sum())
            if followed.any():
                chance, truth = forecast.graduated()[followed, years - 1], graduated[followed]
                scores[name]["graduation_brier"] = float(np.mean((chance - truth) ** 2))
                scores[name]["graduation_auc"] = auc(truth, chance)
                scores[name]["graduation_calibration_error"] = calibration(chance, truth)[0]
            if (running := observed[:, SETBACK]).any():
                scores[name]["setback_auc"] = auc(happened[running, SETBACK], forecast.setback[running])
        chance = forecasts["blend"].returning
        loss = {name: (forecast.returning - returned) ** 2 for name, forecast in forecasts.items()}
        tested = Tested(test.students, test.terms, loss, (chance > 0.5) == returned)
        doubtful = chance < chance.mean()
        errors = {
            "returned, with a chance below average": (test.students[returned], doubtful[returned]),
            "stayed away, with a chance above average": (test.students[~returned], ~doubtful[~returned]),
        }
        plots = {"calibration": calibration(chance, returned)[1]}
        quality = assess(held_out, tested, scores, self.blend.shares())
        return Backtest(quality, tested, trainer.curves, plots, errors, float(returned.mean()))


def _cut(data: Dataset, landmarks: Landmarks) -> int | None:
    """The first term to test on, if enough terms lie before it."""
    terms = np.unique(landmarks.terms)
    if len(terms) < 3:
        return None
    span = int(terms[-1] - terms[0])
    years = min(TESTED_YEARS, span // (3 * YEAR))
    last_graded = data.present.last_full - data.present.running
    return int(min(terms[-1], terms[terms >= min(data.calendar.after(last_graded) - years * YEAR, terms[-1])][0]))

"""A task's results on test rows, in the one form that training, the card and the report read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.evaluation.metrics import Series, gain_over
from models.evaluation.quality import Curve, Quality

Scores = dict[str, dict[str, float | None]]
# A difference of so many standard errors is beyond chance: a 95% interval.
BEYOND_CHANCE = 1.96


class Measure(NamedTuple):
    label: str
    meaning: str
    # Outside this range, users get the warning, which has a place for the value.
    acceptable: tuple[float, float] = (-np.inf, np.inf)
    warning: str = ""


CALIBRATION = Measure(
    "calibration error",
    "The average gap between the chances given and how often things happened.",
    (0.0, 0.05),
    "Its chances are off by {:.0%} on average.",
)
EXPECTED_OVER_TAKEN = Measure(
    "expected over taken",
    "All the places that it expected to be taken, over those that were. 1 is ideal.",
    (0.8, 1.25),
    "It expected {:.0%} of the places that were really taken.",
)


class Tested(NamedTuple):
    """One entry for each test question."""

    student: Array
    # The term asked about; NO_TERM without terms.
    term: Array
    # By model. The blend's is compared with the base's.
    loss: Mapping[str, Array]
    # How far each answer was right, from 0 to 1, in the sense of the task's `verdict`.
    right: Array


@dataclass
class Backtest:
    quality: Quality
    tested: Tested
    curves: dict[str, Curve]
    plots: dict[str, Series] = field(default_factory=dict)
    # For each kind of error: the student behind every question where it could happen, and whether it did.
    errors: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    # Where the answer is yes or no: how often it was yes. Beside that, being right is less of a feat.
    yes_share: float | None = None


def assess(held_out: str, tested: Tested, scores: Scores, weights: Mapping[str, float]) -> Quality:
    gain, gain_error = gain_over(tested.student, tested.loss["blend"], tested.loss["base"])
    lost = gain < -BEYOND_CHANCE * gain_error
    return Quality(
        held_out=held_out,
        questions=len(tested.student),
        students=len(np.unique(tested.student)),
        scores=scores,
        weights=dict(weights),
        gain=gain,
        gain_error=gain_error,
        clearly_worse=lost,
        served_by="base" if lost else "blend",
    )


def out_of_range(scores: Mapping[str, float | None], measures: Mapping[str, Measure]) -> dict[str, str]:
    """The warning for each of one model's `scores` that is not acceptable."""
    return {
        name: measure.warning.format(value)
        for name, measure in measures.items()
        if (value := scores.get(name)) is not None and not measure.acceptable[0] <= value <= measure.acceptable[1]
    }

"""One self-contained HTML page from an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.report.plots import plots_of
from models.arrays import Array
from models.artifacts.card import figure
from models.data.records import SMALLEST_GROUP
from models.pipeline import Evaluation

TASKS = {
    "majors": "Likely majors",
    "next_term": "Courses next term",
    "later": "Courses at any later time",
    "grades": "Grades",
    "pass": "Pass chances",
}
MEASURES = {
    "error": "The share of students whose major is not the first listed. Lower is better.",
    "top3_error": "The share whose major is not among the first three.",
    "calibration_error": "The average gap between stated probabilities and how often things happened.",
    "recall_at_10": "The share of a student's courses, up to ten, found in their top ten. Higher is better.",
    "false_positives": "The share of untaken courses flagged, at the threshold that misses 2% of taken ones.",
    "expected_over_taken": "The sum of probabilities over the number of courses taken. 1 is ideal.",
    "catalogue_suggested": "The share of the catalogue that is in some student's top ten.",
    "enrolment_error": "Mean error in a course's enrolment, in students. The base is the same term a year before.",
    "rmse": "Root mean squared error, in grade points. Lower is better.",
    "within_one_step": "The share within one grade step: 0.4 on letters, otherwise a tenth of the scale.",
    "coverage": "The share of grades inside the 80% interval.",
    "brier": "Mean squared error of the probability. Lower is better.",
    "student_auc": "The chance that a student's passed course is ranked above their failed one. Higher is better.",
    "hinge_loss": "Smooth hinge loss of the log odds. Lower is better.",
}


@dataclass
class GroupErrors:
    # Group, its number of test students, and each kind of error's rate, or None where that is suppressed.
    rows: list[tuple[str, int, list[float | None]]]
    suppressed: int


def group_errors(errors: Mapping[str, tuple[Array, Array]], groups: Array) -> GroupErrors:
    """A group, or a single figure, with too few students behind it is left out."""
    tested = np.unique(np.concatenate([students for students, _ in errors.values()]))
    names, sizes = np.unique(groups[tested][groups[tested] != ""], return_counts=True)

    def rate(name: str, students: Array, happened: Array) -> float | None:
        own = groups[students] == name
        return float(happened[own].mean()) if len(np.unique(students[own])) >= SMALLEST_GROUP else None

    shown = sizes >= SMALLEST_GROUP
    rows = [
        (n, int(size), [rate(n, *kind) for kind in errors.values()])
        for n, size in zip(names[shown], sizes[shown], strict=True)
    ]
    return GroupErrors(rows, int((~shown).sum()))


def render(found: Evaluation, groupings: Mapping[str, Array]) -> str:
    templates = Environment(loader=PackageLoader("app.report", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["figure"] = figure
    sections = [
        {
            "title": TASKS[task],
            "quality": backtest.quality,
            "plots": list(plots_of(backtest)),
            "errors": list(backtest.errors),
            "groups": {name: group_errors(backtest.errors, groups) for name, groups in groupings.items()},
        }
        for task, backtest in found.backtests.items()
    ]
    template = templates.get_template("report.html")
    return template.render(
        manifest=found.manifest(), sections=sections, tasks=TASKS, measures=MEASURES, least=SMALLEST_GROUP
    )

"""One self-contained HTML page from an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.institution.terms import TermRules
from app.report.findings import Audit, Estimate, Slice, audit, slice_of, slices
from app.report.plots import Plot, appendix_plots, gain_plot, main_plots
from models.arrays import Array
from models.artifacts.card import figure
from models.data.records import SMALLEST_GROUP
from models.evaluation.backtest import Backtest, out_of_range
from models.pipeline import Evaluation
from models.tasks.registry import TASKS
from models.tasks.task import Task

# Why the test questions were chosen as they were, by how a task describes them.
_IN_TIME = "Testing on the latest terms shows how a model does on a future that it has not seen."
_BY_STUDENT = "They were left out of training, so the model could not have remembered them."
_BY_COURSE = "The records have too few terms to test on the future, so these results were hidden from training instead."


@dataclass
class Section:
    task: type[Task]
    backtest: Backtest
    terms: list[str]
    # Everyone first.
    slices: list[Slice]
    audits: dict[str, Audit]

    @property
    def overall(self) -> Slice:
        return self.slices[0]

    @property
    def comparison(self) -> Literal["better", "level", "worse"]:
        if self.backtest.quality.clearly_worse:
            return "worse"
        return "better" if self.overall.gain.is_above(0) else "level"

    @property
    def why(self) -> str:
        held_out = self.backtest.quality.held_out
        return _BY_STUDENT if "left out" in held_out else _IN_TIME if held_out.startswith("the ") else _BY_COURSE

    @property
    def unacceptable(self) -> dict[str, str]:
        return out_of_range(self.backtest.quality.scores["blend"], self.task.measures)

    @property
    def warnings(self) -> list[str]:
        quality, found = self.backtest.quality, list(self.unacceptable.values())
        found += [
            f"It is worse than the simple method for: {own.name}." for own in self.slices[1:] if own.gain.is_below(0)
        ]
        found += [
            f"It errs more often for {name} ({grouping})."
            for grouping, own in self.audits.items()
            for name in own.flagged
        ]
        return found + [f"Only {quality.students} students were tested, so these figures are rough."] * quality.thin

    @property
    def plots(self) -> list[Plot]:
        return [gain_plot(self.slices), *main_plots(self.backtest)]

    @property
    def appendix(self) -> list[Plot]:
        return list(appendix_plots(self.backtest))


def render(found: Evaluation, groupings: Mapping[str, Array], terms: TermRules) -> str:
    templates = Environment(loader=PackageLoader("app.report", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"figure": figure, "percent": _percent, "count": "{:,}".format}
    return templates.get_template("report.html").render(
        manifest=found.manifest,
        coming=terms.label(found.data.present.coming),
        sections={name: _section(name, found, groupings, terms) for name in found.backtests},
        tasks=TASKS,
        least=SMALLEST_GROUP,
    )


def _section(name: str, found: Evaluation, groupings: Mapping[str, Array], terms: TermRules) -> Section:
    task, backtest = TASKS[name], found.backtests[name]
    tested, in_time = backtest.tested, "left out" not in backtest.quality.held_out
    labels = [label for term in np.unique(tested.term).tolist() if in_time and (label := terms.label(term))]
    section = Section(
        task, backtest, labels, [slice_of("Everyone" if task.about_students else "All courses", tested)], {}
    )
    if task.about_students:
        section.slices += slices(tested, found.data.rows)
        section.audits = {grouping: audit(backtest, groups) for grouping, groups in groupings.items()}
    return section


def _percent(estimate: Estimate) -> str:
    places = int(estimate.margin < 0.01)
    return f"{100 * estimate.value:.{places}f}% ± {100 * estimate.margin:.{places}f}"

"""The report's figures, as images that need no other file."""

import base64
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from torch import nn

from models.evaluation.backtest import Backtest
from models.evaluation.metrics import Series

COLOURS = {"blend": "#1f5fa8", "base": "#8a8f98"}
OTHER = "#d9822b"


@dataclass
class Plot:
    caption: str
    image: str


def plots_of(backtest: Backtest[nn.Module]) -> Iterator[Plot]:
    scores, series = backtest.quality.scores, backtest.plots
    measure = next(iter(scores["blend"]))
    axes = _axes(measure.replace("_", " "), "")
    bars = axes.barh(
        list(scores), [own[measure] or 0 for own in scores.values()], color=[COLOURS.get(n, OTHER) for n in scores]
    )
    axes.bar_label(bars, fmt="%.3f", padding=3)
    axes.margins(x=0.18)
    axes.invert_yaxis()
    yield _finish(axes, "Each model and the blend, beside the base.")
    if "calibration" in series:
        yield _against_ideal(series["calibration"], "stated probability", "how often it happened", "Calibration.")
    if "coverage" in series:
        yield _against_ideal(series["coverage"], "stated coverage", "grades inside the interval", "Interval coverage.")
    if "accuracy_by_terms" in series:
        axes = _lines({"blend": series["accuracy_by_terms"]}, "terms completed", "first choice right")
        axes.set_ylim(0, 1.02)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        yield _finish(axes, "Accuracy by terms completed.")
    if trade := {name.split()[1]: line for name, line in series.items() if name.startswith("false_positives")}:
        axes = _lines(trade, "false negatives: taken courses missed", "false positives")
        yield _finish(axes, "Untaken courses flagged, against taken courses missed.")
    for name, curve in backtest.curves.items():
        steps = [float(step) for step in curve.steps]
        axes = _lines({"training": (steps, curve.training)}, "step", "training loss")
        other = axes.twinx()
        other.plot(steps, curve.validation, color=COLOURS["blend"], marker=".")
        other.set_ylabel("validation loss", color=COLOURS["blend"])
        axes.yaxis.label.set_color(OTHER)
        yield _finish(axes, f"Training of {name}. The weights kept are those of the lowest validation loss.")


def _axes(x: str, y: str) -> Axes:
    axes = Figure((4.2, 3), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _lines(lines: Mapping[str, Series], x: str, y: str) -> Axes:
    axes = _axes(x, y)
    for name, line in lines.items():
        axes.plot(*line, marker=".", label=name, color=COLOURS.get(name, OTHER))
    if len(lines) > 1:
        axes.legend(frameon=False)
    return axes


def _against_ideal(line: Series, x: str, y: str, caption: str) -> Plot:
    axes = _lines({"blend": line}, x, y)
    axes.plot([0, 1], [0, 1], linestyle=":", color=COLOURS["base"])
    return _finish(axes, f"{caption} The dotted line is ideal.")


def _finish(axes: Axes, caption: str) -> Plot:
    image, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Plot(caption, "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())

"""The report's figures, as images that need no other file."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from app.report.findings import Slice
from models.evaluation.backtest import Backtest
from models.evaluation.metrics import Series

COLOURS = {"blend": "#1f5fa8", "base": "#8a8f98"}
OTHER, WORSE = "#d9822b", "#a32a1e"


@dataclass
class Plot:
    caption: str
    image: str


def main_plots(backtest: Backtest) -> Iterator[Plot]:
    series = backtest.plots
    if "calibration" in series:
        caption = "When it gave a chance, how often did it happen?"
        yield _against_ideal(series["calibration"], "chance given", "how often it happened", caption)
    if "coverage" in series:
        caption = "Do ranges hold as many grades as they promise?"
        yield _against_ideal(series["coverage"], "share promised", "share inside the range", caption)
    if "accuracy_by_terms" in series:
        axes = _lines({"blend": series["accuracy_by_terms"]}, "terms completed", "first choice right")
        axes.set_ylim(0, 1.02)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        yield _finish(axes, "How soon is the first major listed the right one?")


def gain_plot(slices: Sequence[Slice]) -> Plot:
    axes = _axes("less error than the simple method", "")
    for place, own in enumerate(slices):
        colour = WORSE if own.gain.is_below(0) else COLOURS["blend"] if own.gain.is_above(0) else COLOURS["base"]
        axes.errorbar(own.gain.value, place, xerr=own.gain.margin, fmt="o", color=colour, capsize=3)
    axes.set_yticks(range(len(slices)), [own.name for own in slices])
    axes.set_ylim(len(slices) - 0.5, -0.5)
    axes.axvline(0, linestyle=":", color=COLOURS["base"])
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return _finish(axes, "For whom does it beat the simple method? A bar that crosses the dotted line could be chance.")


def appendix_plots(backtest: Backtest) -> Iterator[Plot]:
    if trade := {name.split()[1]: line for name, line in backtest.plots.items() if name.startswith("false_positives")}:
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
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.plot([0, 1], [0, 1], linestyle=":", color=COLOURS["base"])
    return _finish(axes, f"{caption} The dotted line is ideal.")


def _finish(axes: Axes, caption: str) -> Plot:
    image, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Plot(caption, "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())

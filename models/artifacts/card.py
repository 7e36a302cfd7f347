"""The model card stored with each version."""

from models.artifacts.manifest import Manifest
from models.evaluation.quality import Quality
from models.tasks.findings import model_warnings
from models.tasks.registry import TASKS

_USE = """\
## Use

Forecasts support a conversation between an adviser and a student. They say what students with similar transcripts
went on to do, not what this student should do. Do not use them to admit, exclude or grade anyone.

## Limits

- The inputs are courses, terms, grades, credits and, where the records have their history, declared majors. No name
  or demographic is an input, yet errors can still differ between groups: `coursecast evaluate --groups FILE`
  measures that.
- Grades are learned from students who chose the course. A forecast far from a student's own path is less sure.
- The figures above come from a fit that left the test rows out. The stored models were then refitted on all rows.
- A changed curriculum or grading policy makes a version stale. Retrain after each term.
"""


def model_card(manifest: Manifest) -> str:
    data = manifest.data
    lines = [
        f"# Coursecast model {manifest.version}\n",
        f"Trained on {manifest.trained_at:%Y-%m-%d} with seed {manifest.config['seed']}, on {data.rows:,} rows of "
        f"{data.students:,} students in {data.courses:,} courses and {data.terms} terms. Scale: {manifest.scale}.\n",
    ]
    if "majors" in manifest.quality and not data.majors_recorded:
        lines.append("No majors are recorded, so a major is the department of most of a student's later courses.\n")
    lines += [f"**Warning:** {warning}\n" for warning in model_warnings(manifest)]
    for task, quality in manifest.quality.items():
        measures = list(quality.scores["blend"])
        lines += [
            f"## {TASKS[task].title}\n\n{TASKS[task].caution}\n",
            f"Measured on {quality.questions:,} questions about {quality.held_out}.\n",
            f"| model | {' | '.join(measures)} |\n|{'---|' * (len(measures) + 1)}",
            *(
                f"| {model} | {' | '.join(figure(scores.get(measure)) for measure in measures)} |"
                for model, scores in quality.scores.items()
            ),
            "",
            *_members(quality),
        ]
    lines += [f"## {TASKS[task].title}\n\nSkipped. {reason}\n" for task, reason in manifest.skipped.items()]
    return "\n".join([*lines, _USE])


def _members(quality: Quality) -> list[str]:
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in quality.weights.items())
    costs = ", ".join(f"{name} {cost:+.1%}" for name, cost in quality.cost_of_leaving_out.items())
    lines = {"Weights in the blend": weights, "Change in the test loss when a member is left out": costs}
    return [f"{label}: {figures}.\n" for label, figures in lines.items() if figures]


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"

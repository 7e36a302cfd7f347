"""What training found that a user should know, in the words that `train`, the card and replies share."""

from models.artifacts.manifest import Manifest
from models.data.dataset import Dataset
from models.data.gaps import lacks_earlier_attempts
from models.evaluation.backtest import out_of_range
from models.tasks.registry import TASKS


def gaps_in(data: Dataset) -> dict[str, list[str]]:
    """As the manifest holds them."""
    gaps = {}
    if data.degree_gaps.unrecorded_majors:
        gaps["The degrees of some majors are missing, so graduating was learned from the others."] = ["progress"]
    if data.graduation_term.any() and not data.followed.any():
        warning = "The records hold too few whole careers to learn graduating from. Export earlier terms too."
        gaps[warning] = ["progress"]
    if lacks_earlier_attempts(data.rows):
        warning = (
            "Hardly any failed course is retaken in the records. If retakes have replaced the fails, then grades and "
            "pass chances are too high, and chances of returning too low. Export every attempt."
        )
        gaps[warning] = ["grades", "pass", "progress"]
    return gaps


def model_warnings(manifest: Manifest) -> list[str]:
    untested = [task for task in manifest.tasks if task not in manifest.quality]
    found = [*manifest.gaps, *(f"{task} could not be tested on so few terms or students." for task in untested)]
    for task, quality in manifest.quality.items():
        if quality.clearly_worse:
            consequence = ", so the base answers" * (quality.served_by == "base")
            found.append(f"{task} lost to its base ({quality.headline}){consequence}.")
        found += [f"{task}: {warning}" for warning in _off_the_mark(manifest, task)]
        if quality.thin:
            found.append(f"{task} was tested on only {quality.students} students, so its figures are rough.")
    return found


def doubts_about(manifest: Manifest, task: str) -> list[str]:
    """For a reply. A test of few students misses a range by chance, so it is quoted only if it was clearly lost."""
    title, base, quality = TASKS[task].title, TASKS[task].base, manifest.quality.get(task)
    found = [] if quality is None or quality.thin else _off_the_mark(manifest, task)
    doubts = [f"{title}: the last test found a weakness. {warning}" for warning in found]
    doubts += [gap for gap, tasks in manifest.gaps.items() if task in tasks]
    if manifest.tasks[task].served_by == "base":
        return [f"{title}: the model did not beat the simple method in its test, so this is {base}.", *doubts]
    if quality and quality.clearly_worse:
        return [f"{title}: in its test, the model did worse than {base}.", *doubts]
    return doubts


def _off_the_mark(manifest: Manifest, task: str) -> list[str]:
    quality = manifest.quality[task]
    return list(out_of_range(quality.scores[quality.served_by], TASKS[task].measures).values())

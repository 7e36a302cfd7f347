"""coursecast train, evaluate and predict"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app import limits
from app.cli.console import database, print_table, progress_bars, read_settings, refuse_to_replace, store
from models.errors import CoursecastError

if TYPE_CHECKING:
    from models.artifacts.manifest import Manifest

Config = Annotated[Path | None, Option(exists=True, dir_okay=False, metavar="FILE", help="Training settings, in TOML.")]


def train(config: Config = None) -> None:
    """Fit and measure every model, store a version, and make it current."""
    from models.training.config import TrainingConfig

    settings, versions = TrainingConfig.model_validate(read_settings(config)), store()
    with versions.training():
        from app.db.records import load_dataset
        from models import pipeline
        from models.artifacts import weights

        _limit_threads()
        with progress_bars() as show:
            forecaster = pipeline.refit(pipeline.evaluate(load_dataset(database()), settings, show))
        version = weights.save(forecaster, versions)
        _print_quality(forecaster.manifest)
        if objections := forecaster.manifest.objections:
            raise CoursecastError(
                f"Version {version} is stored but was not made current: {'; '.join(objections)}. "
                f"To serve it all the same, run `coursecast models promote {version}`."
            )
        versions.promote(version)
    print(f"Version {version} is current. Its model card is in {versions.folder(version)}.")


def evaluate(
    output: Annotated[Path, Option("--output", "-o", dir_okay=False)] = Path("coursecast-report.html"),
    groups: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Student ids with their groups. It is never stored.")
    ] = None,
    config: Config = None,
) -> None:
    """Backtest on your own records, and write one HTML report."""
    from app.db.records import load_dataset
    from app.importing.groups import read_groups
    from app.report.page import render
    from app.settings import Settings
    from models import pipeline
    from models.training.config import TrainingConfig

    settings, data = TrainingConfig.model_validate(read_settings(config)), load_dataset(database())
    groupings = read_groups(groups, data.student_ids, Settings().max_file_mb) if groups else {}
    if not output.parent.is_dir():
        raise CoursecastError(f"There is no folder {output.parent}.")
    refuse_to_replace(output, b"Coursecast evaluation")
    _limit_threads()
    with progress_bars() as show:
        found = pipeline.evaluate(data, settings, show)
    output.write_text(render(found, groupings), "utf-8")
    _print_quality(found.manifest())
    print(f"Wrote {output}.")


def predict(
    file: Annotated[Path, Argument(dir_okay=False, help="A .csv or .parquet file.")] = Path("predictions.csv"),
    limit: Annotated[int, Option(min=1, max=limits.BATCH_ENTRIES, help="Majors and courses for each student.")] = 10,
) -> None:
    """Write every student's likely majors and courses, with grade ranges and pass chances."""
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise CoursecastError(f"{file} must end in .csv or .parquet.")
    refuse_to_replace(file, b"pass_probability")
    from app.scoring.everyone import score_everyone

    with progress_bars() as show:
        students = score_everyone(database(), store(), file, limit, show)
    print(f"Wrote predictions for {students:,} students to {file}.")


def _limit_threads() -> None:
    import torch

    from app.settings import Settings

    torch.set_num_threads(Settings().threads)


def _print_quality(manifest: Manifest) -> None:
    from models.artifacts.card import figure

    rows = [
        (task, measure, figure(value), figure(quality.scores["base"].get(measure)), f"{quality.questions:,}")
        for task, quality in manifest.quality.items()
        for measure, value in list(quality.scores["blend"].items())[:3]
    ]
    print_table(["task", "measure", "blend", "base", "test questions"], rows)
    for task, reason in manifest.skipped.items():
        print(f"Skipped {task}: {reason}")

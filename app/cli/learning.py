"""coursecast train, evaluate and predict"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import torch

from app import limits
from app.cli.console import database, opened, print_table, progress_bars, read_settings, refuse_to_replace, store
from models.errors import ArtifactError, CoursecastError
lazy from app.db.catalogue import read_rules
lazy from app.db.records import load_dataset
lazy from app.importing.groups import read_groups
lazy from app.institution.terms import TermRules
lazy from app.report.page import render
lazy from app.scoring.everyone import Job, write_outlooks, write_outreach
lazy from app.settings import Settings
lazy from models import pipeline
lazy from models.artifacts import weights
lazy from models.artifacts.card import figure
lazy from models.artifacts.manifest import Manifest
lazy from models.artifacts.store import Store
lazy from models.tasks.findings import model_warnings
lazy from models.tasks.registry import training_config

Config = Annotated[Path | None, Option(exists=True, dir_okay=False, metavar="FILE", help="Training settings, in TOML.")]


def train(config: Config = None) -> None:
    """Fit and measure every model, store a version, and make it current."""
    stated, versions = read_settings(config), store()
    with versions.training():
        settings, data = training_config(stated), load_dataset(database())
        with progress_bars() as show:
            forecaster = pipeline.train(data, settings, show, _processes())
        version = weights.save(forecaster, versions)
        _print_quality(forecaster.manifest)
        if losses := _losses(forecaster.manifest, versions):
            raise CoursecastError(
                f"Version {version} is stored but was not made current: {'; '.join(losses)}. "
                f"To serve it all the same, run `coursecast models promote {version}`."
            )
        versions.promote(version)
    print(f"Version {version} is current. Its model card is in {versions.folder(version)}.")


def evaluate(
    output: Annotated[Path, Option("--output", "-o", dir_okay=False)] = Path("coursecast-report.html"),
    groups: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Student ids with their groups. It is never stored.")
    ] = None,
    as_of: Annotated[
        str | None, Option(metavar="TERM", help="Use only what was on record when this term was about to begin.")
    ] = None,
    config: Config = None,
) -> None:
    """Backtest on your own records, and write one HTML report."""
    settings, terms = training_config(read_settings(config)), _term_rules()
    data = load_dataset(database(), _place(terms, as_of))
    groupings = read_groups(groups, data.student_ids, Settings().max_file_mb) if groups else {}
    if not output.parent.is_dir():
        raise CoursecastError(f"There is no folder {output.parent}.")
    refuse_to_replace(output, b"Coursecast evaluation")
    with progress_bars() as show:
        found = pipeline.evaluate(data, settings, show, _processes())
    output.write_text(render(found, groupings, terms), "utf-8")
    _print_quality(found.manifest)
    print(f"Wrote {output}.")


def predict(
    file: Annotated[Path, Argument(dir_okay=False, help="A .csv or .parquet file.")] = Path("predictions.csv"),
    limit: Annotated[int, Option(min=1, max=limits.BATCH_ENTRIES, help="Majors and courses for each student.")] = 10,
    term: Annotated[str | None, Option(help="The term to forecast. By default the coming one.")] = None,
    everyone: Annotated[bool, Option("--all", help="Also students who are away or have graduated.")] = False,
    outreach: Annotated[bool, Option("--outreach", help="Write whom to call first, one row a student.")] = False,
) -> None:
    """Write current students' likely majors and courses, with grade ranges and pass chances."""
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise CoursecastError(f"{file} must end in .csv or .parquet.")
    if outreach and term:
        raise CoursecastError("--outreach is about the coming term, so it takes no --term.")
    refuse_to_replace(file, b"stop_out_probability" if outreach else b"pass_probability")
    job = Job.prepare(database(), store(), _place(_term_rules(), term), everyone)
    with progress_bars() as show:
        students = write_outreach(job, file) if outreach else write_outlooks(job, file, limit, show)
    print(f"Wrote predictions for {students:,} {'' if everyone else 'current '}students to {file}.")


def _processes() -> int:
    """Each trains on one thread, so their number does not change the model."""
    torch.set_num_threads(1)
    # No connection may be open across a fork.
    opened.close()
    return Settings().processes


def _term_rules() -> TermRules:
    with database().connect() as connection:
        return read_rules(connection).terms


def _place(terms: TermRules, label: str | None) -> int:
    try:
        return terms.place(label) if label else 0
    except ValueError as error:
        raise CoursecastError(f"The term {label!r} {error}.") from None


def _losses(manifest: Manifest, versions: Store) -> list[str]:
    """A current version that cannot be served is no reason to hold a new one back."""
    try:
        current = versions.manifest(name) if (name := versions.current()) else None
    except ArtifactError:
        return []
    return manifest.losses_from(current) if current and current.scale == manifest.scale else []


def _print_quality(manifest: Manifest) -> None:
    rows = [
        (task, measure, figure(value), figure(quality.scores["base"].get(measure)), f"{quality.questions:,}")
        for task, quality in manifest.quality.items()
        for measure, value in list(quality.scores["blend"].items())[:3]
    ]
    print_table(["task", "measure", "blend", "base", "test questions"], rows)
    for task, reason in manifest.skipped.items():
        print(f"Skipped {task}: {reason}")
    for warning in model_warnings(manifest):
        print(f"Warning: {warning}")

"""coursecast models"""

from typing import Annotated

import typer

from app.cli.console import database, print_table, say, store
from models.errors import ArtifactError
lazy from app.db.catalogue import read_rules
lazy from models.artifacts.weights import load_for

commands = typer.Typer(help="List, promote, roll back and prune stored versions.")


@commands.callback(invoke_without_command=True)
def list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_all()


@commands.command("list")
def list_all() -> None:
    """Show the stored versions, oldest first."""
    versions, rows = store(), []
    for version in versions.versions():
        try:
            manifest = versions.manifest(version)
            about = "; ".join([f"{manifest.data.students:,} students", *(f"no {task}" for task in manifest.skipped)])
        except ArtifactError as error:
            about = str(error)
        rows.append((version, "current" if version == versions.current() else "", about))
    print_table(["version", "", "trained on"], rows) if rows else say("No model yet. Run `coursecast train`.")


@commands.command()
def promote(version: Annotated[str, typer.Argument(help="As `coursecast models list` shows it.")]) -> None:
    """Make a version current. Running workers pick it up within seconds."""
    _make_current(version, rollback=False)


@commands.command()
def rollback() -> None:
    """Go back to the version that was current before."""
    _make_current(store().previous(), rollback=True)


@commands.command()
def prune(keep: Annotated[int, typer.Option(min=0, help="How many of the newest to keep.")] = 5) -> None:
    """Delete old versions, but never the current one."""
    for version in store().prune(keep):
        print(f"Removed {version}")


def _make_current(version: str, rollback: bool) -> None:
    with database().connect() as connection:
        load_for(read_rules(connection).grading.scale, store(), version)
    store().promote(version, rollback)
    print(f"{version} is current.")

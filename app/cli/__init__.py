"""The command line. Heavy imports are lazy, so that `--help` and `keys` start at once."""

import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from app import tuning
from app.cli import backup, data, keys, learning, serving, simulating, term, versions
from app.cli.console import describe, opened

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
cli.command()(serving.demo)
cli.command("import")(data.import_records)
cli.command()(term.term)
cli.command()(learning.train)
cli.command()(serving.serve)
cli.command()(learning.predict)
cli.command()(learning.evaluate)
cli.command()(simulating.simulate)
cli.command()(backup.backup)
cli.command()(backup.restore)
cli.command()(data.migrate)
cli.add_typer(keys.commands, name="keys")
cli.add_typer(versions.commands, name="models")


@cli.callback(invoke_without_command=True)
def options(show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Forecast majors, courses, grades and pass chances from a university's own transcripts."""
    if show_version:
        print(version("coursecast"))


def main() -> None:
    tuning.for_commands()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not undo an import.
        sys.stdout.reconfigure(errors="replace")
    try:
        with opened:
            cli()
    except Exception as error:
        if (message := describe(error)) is None:
            raise
        sys.exit(f"Error: {message}")

"""coursecast import and migrate"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer
from typer import Argument, Option

from app.cli.console import database, opened, progress_bars, read_settings
from models.errors import CoursecastError
lazy from app.cli.import_summary import offer_renumberings, print_summary
lazy from app.db.connection import SCHEMA_REVISION, make_engine, writing
lazy from app.db.connection import migrate as migrate_schema
lazy from app.importing.importer import run_import
lazy from app.importing.inputs import read_inputs
lazy from app.importing.options import Field, Options
lazy from app.importing.sources import open_query
lazy from app.importing.summary import Summary
lazy from app.settings import Settings

# The summary lists every doubt, and the error repeats the first few.
DOUBTS_REPEATED = 3


def _file(about: str) -> Any:
    return Option(exists=True, dir_okay=False, metavar="FILE", help=about)


def import_records(
    file: Annotated[
        Path | None, Argument(exists=True, dir_okay=False, help="Transcripts: CSV or the like, gzip, xlsx or Parquet.")
    ] = None,
    scale: Annotated[str | None, Option(metavar="WORST..BEST", help="For numeric grades, such as 0..100.")] = None,
    pass_mark: Annotated[float | None, Option(help="The worst grade that passes.")] = None,
    column: Annotated[list[str] | None, Option(metavar="FIELD=HEADER", help="Which column holds a field.")] = None,
    settings: Annotated[Path | None, _file("TOML with columns, grade codes and term rules.")] = None,
    preset: Annotated[Literal["pdp", "midfield", "datashop"] | None, Option(help="If it is not recognised.")] = None,
    gradebook: Annotated[bool, Option("--gradebook", help="The file has a column for each course.")] = False,
    sheet: Annotated[
        list[str] | None, Option(help="Which sheet of a workbook; majors=NAME for another file's.")
    ] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="Read from COURSECAST_SOURCE_URL, not a file.")] = None,
    majors: Annotated[Path | None, _file("Students' majors, if they come separately.")] = None,
    completions: Annotated[Path | None, _file("Degrees awarded: student, term and optionally major.")] = None,
    catalogue: Annotated[Path | None, _file("Titles, prerequisites, terms offered and equivalences.")] = None,
    duplicates: Annotated[
        Literal["keep", "first", "last"] | None, Option(help="For differing rows of one student, course and term.")
    ] = None,
    similar_courses: Annotated[
        Literal["merge", "keep"] | None, Option(help="For course ids that differ only in case or spacing.")
    ] = None,
    shared_ids: Annotated[
        Literal["separate", "same"] | None, Option(help="For a student id that occurs at several institutions.")
    ] = None,
    snapshot: Annotated[bool, Option("--snapshot", help="Also remove stored rows that the file lacks.")] = False,
    yes: Annotated[bool, Option("--yes", help="Confirm what the import would otherwise ask about.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the summary and write nothing.")] = False,
) -> None:
    """Read transcripts, majors, degrees or a catalogue into the database, all or nothing."""
    environment, stated = Settings(), read_settings(settings)
    if (file and query) or not (file or query or majors or completions or catalogue):
        raise CoursecastError(
            "Name one FILE of transcripts or a --query; or give --majors, --completions or --catalogue alone."
        )
    if query and not environment.source_url:
        raise CoursecastError("Set COURSECAST_SOURCE_URL to the database that the query is for.")
    if wrong := [pair for pair in column or [] if "=" not in pair]:
        raise CoursecastError(f"--column takes FIELD=HEADER, such as student_id=ID, not {wrong[0]!r}.")
    flags: dict[str, Any] = {"scale": scale, "pass_mark": pass_mark, "preset": preset, "gradebook": gradebook or None}
    flags |= {"duplicates": duplicates, "similar_courses": similar_courses, "shared_ids": shared_ids}
    flags["column_flags"] = [pair.split("=", 1) for pair in column or []]
    if wrong := [name for name, _ in flags["column_flags"] if name not in get_args(Field)]:
        raise CoursecastError(f"--column takes one of the fields {', '.join(get_args(Field))}, not {wrong[0]!r}.")
    options = Options.model_validate(stated | {name: value for name, value in flags.items() if value is not None})

    def unconfirmed(summary: Summary, confirmed: dict[str, int]) -> bool:
        return not yes and any(doubt.rows > confirmed.get(doubt.subject, 0) for doubt in summary.doubts)

    def attempt(confirmed: dict[str, int]) -> Summary:
        with progress_bars() as show:
            show("Reading", 0, 1)
            url = environment.source_url
            main = open_query(url.get_secret_value(), query) if query and url else file
            files = {"transcripts": main, "majors": majors, "completions": completions, "catalogue": catalogue}
            given = {name: source for name, source in files.items() if source}
            inputs = read_inputs(given, options, sheet or [], environment.max_file_mb)
            show("Reading", 1, 1)
        with writing(database()) as connection:
            with progress_bars() as show:
                summary = run_import(connection, inputs, snapshot, partial(show, "Writing"))
            pending = dry_run or unconfirmed(summary, confirmed)
            print_summary(inputs.given, summary, pending)
            if pending:
                connection.rollback()
        return summary

    summary = attempt({})
    if unconfirmed(summary, {}) and not dry_run:
        # Asked outside the transaction, so that other writers do not wait for the answer.
        if not (sys.stdin.isatty() and typer.confirm("Import it anyway?", err=True)):
            doubts = " ".join(doubt.message for doubt in summary.doubts[:DOUBTS_REPEATED])
            raise CoursecastError(f"{doubts} Nothing was changed. Correct the export, or confirm it with --yes.")
        confirmed = {doubt.subject: doubt.rows for doubt in summary.doubts}
        summary = attempt(confirmed)
        if unconfirmed(summary, confirmed):
            raise CoursecastError("It would now change more than was confirmed. Nothing was changed.")
    offer_renumberings(summary, dry_run)
    print("Dry run: nothing was written." if dry_run else "Imported. Next: `coursecast train`.")


def migrate() -> None:
    """Bring the database's schema up to this release."""
    engine = make_engine(Settings().database_url.get_secret_value())
    opened.callback(engine.dispose)
    migrate_schema(engine)
    print(f"The database has schema {SCHEMA_REVISION}.")

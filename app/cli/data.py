"""coursecast import and migrate"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from app.cli.console import database, opened, progress_bars, read_settings
from models.errors import CoursecastError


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
    sheet: Annotated[str | None, Option(help="Which sheet of a workbook.")] = None,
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
    snapshot: Annotated[bool, Option("--snapshot", help="Also remove stored rows that the file lacks.")] = False,
    yes: Annotated[bool, Option("--yes", help="Confirm what the import would otherwise ask about.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the summary and write nothing.")] = False,
) -> None:
    """Read transcripts, majors, degrees or a catalogue into the database, all or nothing."""
    from app.cli.import_summary import offer_renumberings, print_summary
    from app.db.connection import writing
    from app.importing import fields
    from app.importing.importer import Summary, run_import
    from app.importing.options import Options
    from app.importing.sources import open_file, open_query
    from app.settings import Settings

    environment, stated = Settings(), read_settings(settings)
    if (file and query) or not (file or query or majors or completions or catalogue):
        raise CoursecastError(
            "Name one FILE of transcripts or a --query; or give --majors, --completions or --catalogue alone."
        )
    if query and not environment.source_url:
        raise CoursecastError("Set COURSECAST_SOURCE_URL to the database that the query is for.")
    if wrong := [pair for pair in column or [] if "=" not in pair]:
        raise CoursecastError(f"--column takes FIELD=HEADER, such as student_id=ID, not {wrong[0]!r}.")
    flags = {"scale": scale, "pass_mark": pass_mark, "preset": preset, "gradebook": gradebook or None, "sheet": sheet}
    flags |= {"duplicates": duplicates, "similar_courses": similar_courses}
    options = Options.model_validate(stated | {name: value for name, value in flags.items() if value is not None})
    options.columns |= Options.model_validate({"columns": dict(pair.split("=", 1) for pair in column or [])}).columns

    def read(path: Path | None, wanted: list[Any], beside: bool) -> fields.Fields | None:
        own = options.model_copy(update={"sheet": None}) if beside else options
        return fields.read_fields(open_file(path, own, environment.max_file_mb), own, wanted, beside) if path else None

    def unconfirmed(summary: Summary, confirmed: dict[str, int]) -> bool:
        return not yes and any(doubt.rows > confirmed.get(doubt.subject, 0) for doubt in summary.doubts)

    def attempt(confirmed: dict[str, int]) -> Summary:
        with progress_bars() as show:
            show("Reading", 0, 1)
            form = fields.GRADEBOOK if options.gradebook else fields.TRANSCRIPT
            main = read(file, form, False)
            if query and environment.source_url:
                main = fields.read_fields(open_query(environment.source_url.get_secret_value(), query), options, form)
            of_majors = read(majors, fields.MAJORS, bool(main or catalogue or completions))
            of_degrees = read(completions, fields.COMPLETIONS, bool(main or majors or catalogue))
            of_courses = read(catalogue, fields.CATALOGUE, bool(main or majors or completions))
            show("Reading", 1, 1)
        with writing(database()) as connection:
            with progress_bars() as show:
                summary = run_import(
                    connection, main, of_majors, of_courses, of_degrees, snapshot, partial(show, "Writing")
                )
            pending = dry_run or unconfirmed(summary, confirmed)
            print_summary([found for found in (main, of_majors, of_degrees, of_courses) if found], summary, pending)
            if pending:
                connection.rollback()
        return summary

    summary = attempt({})
    if unconfirmed(summary, {}) and not dry_run:
        # Asked outside the transaction, so that other writers do not wait for the answer.
        if not (sys.stdin.isatty() and typer.confirm("Import it anyway?", err=True)):
            doubts = " ".join(doubt.message for doubt in summary.doubts)
            raise CoursecastError(f"{doubts} Nothing was changed. Correct the export, or confirm it with --yes.")
        confirmed = {doubt.subject: doubt.rows for doubt in summary.doubts}
        summary = attempt(confirmed)
        if unconfirmed(summary, confirmed):
            raise CoursecastError("It would now change more than was confirmed. Nothing was changed.")
    offer_renumberings(summary, dry_run)
    print("Dry run: nothing was written." if dry_run else "Imported. Next: `coursecast train`.")


def migrate() -> None:
    """Bring the database's schema up to this release."""
    from app.db import connection
    from app.settings import Settings

    engine = connection.make_engine(Settings().database_url.get_secret_value())
    opened.callback(engine.dispose)
    connection.migrate(engine)
    print(f"The database has schema {connection.SCHEMA_REVISION}.")

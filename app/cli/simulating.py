"""coursecast simulate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.console import refuse_to_replace, say
lazy from app.simulation import files
lazy from app.simulation.university import build_university


def simulate(
    file: Annotated[Path, Argument(dir_okay=False, help="The CSV file to write.")],
    students: Annotated[int, Option(min=1, max=5_000_000)] = 2000,
    courses: Annotated[int, Option(min=8, max=50_000)] = 200,
    seed: Annotated[int, Option(min=0)] = 0,
    catalogue: Annotated[Path | None, Option(dir_okay=False, help="Also write its catalogue here.")] = None,
    completions: Annotated[Path | None, Option(dir_okay=False, help="Also write its degrees here.")] = None,
    end_of_term: Annotated[
        bool, Option("--end-of-term", help="With every grade in and no registrations, rather than registration week.")
    ] = False,
) -> None:
    """Write the transcripts of a made-up university."""
    for path, mark in (
        (file, files.TRANSCRIPTS_MARK),
        (catalogue, files.CATALOGUE_MARK),
        (completions, files.DEGREES_MARK),
    ):
        if path:
            refuse_to_replace(path, mark)
    university = build_university(courses, seed)
    written = files.write_transcripts(file, university, students, seed, end_of_term)
    if catalogue:
        files.write_catalogue(catalogue, university, written.last_fall)
    if completions:
        files.write_degrees(completions, written.degrees)
    say(f"Wrote {students:,} simulated students to {file}.")

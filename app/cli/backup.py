"""coursecast backup and restore"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.cli.console import database, refuse_to_replace
from models.errors import CoursecastError
lazy from app.db import backup as backups
lazy from app.db.connection import reading, writing


def backup(file: Annotated[Path, Argument(dir_okay=False, help="The file to write.")]) -> None:
    """Copy the records, keys and erasures to one private file, even while serving."""
    if not file.parent.is_dir():
        raise CoursecastError(f"There is no folder {file.parent} to write the backup in.")
    refuse_to_replace(file, backups.MARK.encode() + b"\0")
    engine = database()
    with reading(engine) as connection:
        if not backups.count_students(connection):
            raise CoursecastError(
                "The database has no students, so nothing was written. Check COURSECAST_DATABASE_URL."
            )
    print(f"Backed up {backups.write_backup(engine, file):,} students to {file}.")


def restore(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="A file that `coursecast backup` wrote.")],
    yes: Annotated[bool, Option("--yes", help="Confirm replacing the students that are stored.")] = False,
) -> None:
    """Replace the database's contents with a backup's, all or nothing. Erasures and revocations are kept."""
    with backups.opened_backup(file) as source:
        engine = database()
        with reading(engine) as connection:
            stored = backups.count_students(connection)
        question = (
            f"The {stored:,} stored students would be replaced by the backup's {backups.count_students(source):,}."
        )
        if stored and not yes and not (sys.stdin.isatty() and typer.confirm(f"{question} Go on?", err=True)):
            raise CoursecastError(f"{question} Nothing was changed. Confirm with --yes.")
        with writing(engine) as connection:
            restored = backups.restore(source, connection)
    print(f"Restored {restored.students:,} students. If the model was trained on other records, train again.")
    if restored.erased:
        print(f"{restored.erased:,} students who were erased since the backup were left out.")
    if restored.keys_lost:
        print(f"{restored.keys_lost:,} keys that the backup does not have no longer work. Create them again.")

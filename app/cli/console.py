"""What commands share: the database, settings files, progress, tables and error messages."""

import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy from pydantic import ValidationError
lazy from rich import box
lazy from rich.console import Console
lazy from rich.progress import Progress, TaskID
lazy from rich.table import Table
lazy from sqlalchemy import Engine

from models.errors import CoursecastError
lazy from app.db.connection import open_database
lazy from app.db.erasure import flush_erased
lazy from app.db.lookup import UNAVAILABLE
lazy from app.settings import Settings
lazy from models.artifacts.store import Store

# PostgreSQL's error codes.
UNTRANSLATABLE_CHARACTER, INSUFFICIENT_PRIVILEGE = "22P05", "42501"
# Closing SQLite moves what was written from its log into the database file, which people copy alone.
opened = ExitStack()


def database() -> Engine:
    engine = open_database(Settings().database_url.get_secret_value())
    opened.callback(engine.dispose)
    # An erasure that the service could not finish is finished by the next command.
    opened.callback(flush_erased, engine)
    return engine


def store() -> Store:
    return Store(Settings().artifact_dir)


def read_settings(path: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except ValueError as error:
        raise CoursecastError(f"{path} is not TOML in UTF-8: {error}.") from error


def refuse_to_replace(path: Path, mark: bytes) -> None:
    """Refuse to replace a file, unless the `mark` near either end shows that the same command wrote it."""
    if path.is_file() and (size := path.stat().st_size):
        with path.open("rb") as file:
            start = file.read(65536)
            file.seek(max(0, size - 65536))
            if mark not in start + file.read():
                raise CoursecastError(
                    f"{path} holds something else, and would be replaced. Name another file to write."
                )


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each named step; in a log file, a line as each begins."""
    console, steps = Console(stderr=True), dict[str, TaskID]()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(name: str, done: int, total: int) -> None:
            if name not in steps:
                steps[name] = bars.add_task(name)
                if not console.is_terminal:
                    say(f"{name}...")
            bars.update(steps[name], completed=done, total=total)

        yield show


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(table)


def describe(error: Exception) -> str | None:
    """A message for an error that the user can mend; None for a fault in the program."""
    if isinstance(error, CoursecastError):
        return str(error)
    if isinstance(error, ValidationError):
        prefix = "COURSECAST_" if error.title == "Settings" else ""
        found = {".".join(map(str, each["loc"][:2])): each["msg"] for each in reversed(error.errors())}
        return "; ".join(f"the setting {prefix}{n.upper() if prefix else n}: {m}" for n, m in reversed(found.items()))
    if isinstance(error, UNAVAILABLE) or type(error).__name__ == "DatabaseError":
        return f"The database could not be used, and is unchanged: {getattr(error, 'orig', error)}"
    cause = getattr(error, "orig", error)
    if getattr(cause, "sqlstate", None) == UNTRANSLATABLE_CHARACTER:
        problem = str(cause).splitlines()[0]
        return f"The database's encoding cannot hold this text ({problem}). Create it with ENCODING 'UTF8'."
    if getattr(cause, "sqlstate", None) == INSUFFICIENT_PRIVILEGE:
        return f"The database user lacks a grant, so nothing was changed: {str(cause).splitlines()[0]}."
    if isinstance(error, BrokenExecutor):
        return "A worker process was killed, and nothing was stored. If memory ran out, lower COURSECAST_PROCESSES."
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else str(error)
    return None

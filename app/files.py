"""Private working files, which hold students' records and so must not outlast their command."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from errno import EDQUOT, ENOSPC
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from sqlalchemy.exc import OperationalError

from models.errors import CoursecastError


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Within `parent`, or else the temporary folder."""
    with _tidy_endings(), TemporaryDirectory(dir=parent, prefix=".coursecast-") as folder:
        yield Path(folder)


@contextmanager
def needing_room(folder: Path | None = None) -> Iterator[None]:
    """Names the folder that is full. The errors themselves do not."""
    try:
        yield
    except (OSError, OperationalError) as error:
        is_full = getattr(getattr(error, "orig", None), "sqlite_errorname", "") == "SQLITE_FULL"
        if is_full or getattr(error, "errno", None) in (ENOSPC, EDQUOT):
            place = folder.resolve() if folder else f"the temporary folder {gettempdir()}, which TMPDIR sets"
            raise CoursecastError(f"There is no room left in {place}. Nothing was changed.") from error
        raise


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to write, which then becomes `path`. That appears whole or not at all, and only its owner can read it."""
    with needing_room(path.parent), scratch_folder(path.parent) as folder:
        draft = folder / "draft"
        draft.touch(0o600)
        yield draft
        draft.replace(path)


@contextmanager
def _tidy_endings() -> Iterator[None]:
    """By default these signals end the process on the spot. One that is ignored, as under nohup, stays so."""
    with ExitStack() as restoring:
        for ending in (own for own in signal.Signals if own.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(ending) == signal.SIG_DFL:
                signal.signal(ending, lambda number, _: sys.exit(128 + number))
                restoring.callback(signal.signal, ending, signal.SIG_DFL)
        yield

"""Students shared out among processes, and their rows written in order."""

import gc
import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from sqlalchemy import Engine

from app.db.catalogue import read_catalogue, read_rules
from app.db.connection import make_engine, reading
from app.db.records import records_between, student_ranges
from app.scoring.rows import Rows, outlook_rows
from app.scoring.writer import Writer
from models.advice.adviser import Adviser
from models.artifacts.store import Store
from models.artifacts.weights import load_for
from models.errors import CoursecastError
from models.training.trainer import Progress

MOST_PROCESSES = 4
# How many students a process takes at a time.
SHARE = 1024


@dataclass(frozen=True)
class _Job:
    url: str
    artifacts: Path
    version: str
    limit: int

    def score(self, ends: tuple[str, str]) -> tuple[list[str], Rows]:
        engine, adviser = _open(self)
        with reading(engine) as connection, torch.inference_mode():
            records = records_between(connection, *ends)
            return list(records), outlook_rows(adviser, list(records.values()), self.limit)


def score_everyone(engine: Engine, store: Store, path: Path, limit: int, progress: Progress) -> int:
    """Returns the number of students. The file appears whole or not at all."""
    if (version := store.current()) is None:
        raise CoursecastError("No model has been trained. Run `coursecast train`.")
    job = _Job(engine.url.render_as_string(False), store.root, version, limit)
    with reading(engine) as connection:
        ranges = student_ranges(connection, SHARE)
    # No connection may be open across a fork.
    engine.dispose()
    draft, students = path.with_name(f".{path.name}.partial"), 0
    pool = ProcessPoolExecutor(min(os.cpu_count() or 1, MOST_PROCESSES), initializer=_begin)
    try:
        draft.touch(0o600)
        scored = pool.map(job.score, ranges)
        with reading(engine) as connection:
            names = store.manifest(version), read_catalogue(connection), read_rules(connection).terms
        with draft.open("wb") as file, closing(Writer(file, path.suffix.lower() == ".csv", *names)) as writer:
            for done, (student_ids, rows) in enumerate(scored, 1):
                writer.write(student_ids, rows)
                students += len(student_ids)
                progress("Predicting", done, len(ranges))
        draft.replace(path)
    finally:
        pool.shutdown(cancel_futures=True)
        draft.unlink(missing_ok=True)
    return students


def _begin() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    torch.set_num_threads(1)
    gc.freeze()
    # Once it has freed a block this large, glibc keeps smaller ones for reuse instead of handing each back.
    np.empty(30_000_000, np.uint8)
    threading.Thread(target=end_with_parent, daemon=True).start()


@cache
def _open(job: _Job) -> tuple[Engine, Adviser]:
    engine = make_engine(job.url)
    with reading(engine) as connection:
        scale, catalogue = read_rules(connection).grading.scale, read_catalogue(connection)
    return engine, Adviser(load_for(scale, Store(job.artifacts), job.version), catalogue)

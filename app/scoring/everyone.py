"""Students shared out among processes, and their rows written in order."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import torch
from sqlalchemy import Engine

from app.db.catalogue import read_catalogue, read_rules
from app.db.connection import make_engine, reading
from app.db.records import records_between, student_ranges
from app.scoring.rows import SCHEMA, Rows
from models.advice.adviser import Adviser
from models.artifacts import load_for
from models.errors import CoursecastError
from models.fitting import Progress
from models.store import Store

MOST_PROCESSES = 4


@dataclass(frozen=True)
class _Job:
    url: str
    artifacts: Path
    version: str
    limit: int
    for_sheets: bool

    def score(self, ends: tuple[str, str]) -> tuple[int, pa.Table]:
        engine, rows = _open(self)
        with reading(engine) as connection, torch.inference_mode():
            records = records_between(connection, *ends)
            return len(records), rows.table(records, self.limit)


def score_everyone(engine: Engine, store: Store, path: Path, limit: int, progress: Progress) -> int:
    """Returns the number of students. The file appears whole or not at all."""
    if (version := store.current()) is None:
        raise CoursecastError("No model has been trained. Run `coursecast train`.")
    job = _Job(engine.url.render_as_string(False), store.root, version, limit, path.suffix.lower() == ".csv")
    with reading(engine) as connection:
        ranges = student_ranges(connection)
    # No connection may be open across a fork.
    engine.dispose()
    draft, students = path.with_name(f".{path.name}.partial"), 0
    pool = ProcessPoolExecutor(min(os.cpu_count() or 1, MOST_PROCESSES), initializer=_begin)
    try:
        draft.touch(0o600)
        scored = pool.map(job.score, ranges)
        with draft.open("wb") as file:
            # The mark tells a spreadsheet that the text is UTF-8.
            file.write("\ufeff".encode() if job.for_sheets else b"")
            with (pyarrow.csv.CSVWriter if job.for_sheets else pyarrow.parquet.ParquetWriter)(file, SCHEMA) as writer:
                for done, (count, table) in enumerate(scored, 1):
                    writer.write_table(table)
                    students += count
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
    threading.Thread(target=end_with_parent, daemon=True).start()


@cache
def _open(job: _Job) -> tuple[Engine, Rows]:
    engine = make_engine(job.url)
    with reading(engine) as connection:
        rules, catalogue = read_rules(connection), read_catalogue(connection)
    adviser = Adviser(load_for(rules.grading.scale, Store(job.artifacts), job.version), catalogue)
    return engine, Rows(adviser, rules.terms, job.for_sheets)

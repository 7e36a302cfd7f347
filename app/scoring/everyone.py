"""Students shared out among processes, and their rows written in order."""

import pickle
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from sqlalchemy import Engine

from app.db.campus import read_campus
from app.db.catalogue import read_rules
from app.db.connection import make_engine, reading
from app.db.records import all_students, read_records, students_since
from app.files import draft_of
from app.institution.terms import TermRules
from app.scoring.rows import Rows, outlook_rows
from app.scoring.writer import OutlookWriter, write_contacts
from app.settings import Settings
from models.advice.adviser import Adviser
from models.advice.outreach import contacts, in_calling_order
from models.advice.standing import standing_of
from models.artifacts.store import Store
from models.artifacts.weights import load_for
from models.data.records import Record
from models.errors import CoursecastError
from models.training.processes import become_worker, worker_context
from models.training.trainer import Progress

# How many students a process takes at a time.
SHARE = 1024


@dataclass
class Job:
    url: str
    adviser: Adviser
    terms: TermRules
    term: int
    everyone: bool
    student_ids: Sequence[str]

    @classmethod
    def prepare(cls, engine: Engine, store: Store, term: int, everyone: bool) -> Self:
        if (version := store.current()) is None:
            raise CoursecastError("No model has been trained. Run `coursecast train`.")
        torch.set_num_threads(1)
        with reading(engine) as connection:
            rules, campus = read_rules(connection), read_campus(connection)
            anyone = everyone or campus.present.by_class_level
            student_ids = all_students(connection) if anyone else students_since(connection, campus.present.last_full)
        if term and term <= campus.present.latest:
            raise CoursecastError(
                f"That term has begun or is over. The coming one is {rules.terms.label(campus.present.coming)}."
            )
        # No connection may be open across a fork.
        engine.dispose()
        adviser = Adviser(load_for(rules.grading.scale, store, version), campus)
        return cls(engine.url.render_as_string(False), adviser, rules.terms, term, everyone, student_ids)

    @property
    def shares(self) -> range:
        return range(0, len(self.student_ids), SHARE)

    def records(self, start: int) -> dict[str, Record]:
        engine = make_engine(self.url)
        with reading(engine) as connection:
            records = read_records(connection, self.student_ids[start : start + SHARE])
        engine.dispose()
        present = self.adviser.present
        return {key: own for key, own in records.items() if self.everyone or standing_of(own, present).is_current}


# A worker's job, given when it starts.
_job: Job


def write_outlooks(job: Job, path: Path, limit: int, progress: Progress) -> int:
    """Returns the number of students."""
    # As bytes: torch would move the weights to shared memory, and leave the arrays that view them dangling.
    pool, students = ProcessPoolExecutor(Settings().processes, worker_context(), _start, (pickle.dumps(job),)), 0
    try:
        scored = pool.map(_score, job.shares, [limit] * len(job.shares))
        with (
            draft_of(path) as draft,
            draft.open("wb") as file,
            closing(OutlookWriter(file, _is_csv(path), job.adviser, job.terms)) as writer,
        ):
            for done, (student_ids, declared, rows) in enumerate(scored, 1):
                writer.write(student_ids, declared, rows)
                students += len(student_ids)
                progress("Predicting", done, len(job.shares))
    finally:
        pool.shutdown(cancel_futures=True)
    return students


def write_outreach(job: Job, path: Path) -> int:
    chunks = filter(None, map(job.records, job.shares))
    found = in_calling_order((contact for chunk in chunks for contact in contacts(job.adviser, chunk)), "stop_out")
    with draft_of(path) as draft, draft.open("wb") as file:
        write_contacts(file, _is_csv(path), job.adviser, job.terms, found)
    return len(found)


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _start(job: bytes) -> None:
    global _job
    become_worker()
    _job = pickle.loads(job)


def _score(start: int, limit: int) -> tuple[list[str], list[str], Rows]:
    records = _job.records(start)
    declared = ["; ".join(record.declared_majors) for record in records.values()]
    with torch.inference_mode():
        return list(records), declared, outlook_rows(_job.adviser, list(records.values()), _job.term, limit)

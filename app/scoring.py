"""Every student's outlook, written to one file."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import torch
from sqlalchemy import Engine

from app.db.catalogue import read_catalogue, read_rules
from app.db.connection import reading
from app.db.records import all_records, count_students
from app.institution.terms import TermRules
from app.spreadsheet import as_text
from models.advice.adviser import Adviser, Caseload
from models.advice.listing import Listing
from models.advice.outlook import outlook
from models.arrays import Array
from models.artifacts import load_for
from models.errors import CoursecastError
from models.fitting import Progress
from models.store import Store

_TEXTS = ["student_id", "model_version", "basis", "kind", "term", "major", "course_id", "title"]
_FIGURES = ["probability", "estimate", "low", "high", "pass_probability"]
SCHEMA = pa.schema(
    [(name, pa.string()) for name in _TEXTS]
    + [
        ("rank", pa.int64()),
        *((name, pa.float64()) for name in _FIGURES),
        ("support", pa.int64()),
        ("retake", pa.bool_()),
    ]
)


def score_everyone(engine: Engine, store: Store, path: Path, limit: int, progress: Progress) -> int:
    """A row for each student's likely majors and courses. The file appears whole or not at all."""
    if (version := store.current()) is None:
        raise CoursecastError("No model has been trained. Run `coursecast train`.")
    draft, for_sheets, done = path.with_name(f".{path.name}.partial"), path.suffix.lower() == ".csv", 0
    try:
        draft.touch(0o600)
        with reading(engine) as connection, draft.open("wb") as file, torch.inference_mode():
            rules, total = read_rules(connection), count_students(connection)
            adviser = Adviser(load_for(rules.grading.scale, store, version), read_catalogue(connection))
            rows = _Rows(adviser, rules.terms, for_sheets)
            # The mark tells a spreadsheet that the text is UTF-8.
            file.write("\ufeff".encode() if for_sheets else b"")
            with (pyarrow.csv.CSVWriter if for_sheets else pyarrow.parquet.ParquetWriter)(file, SCHEMA) as writer:
                for chunk in all_records(connection):
                    writer.write_table(rows.table(list(chunk), adviser.read(list(chunk.values())), limit))
                    done += len(chunk)
                    progress("Predicting", done, total)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return done


class _Rows:
    def __init__(self, adviser: Adviser, terms: TermRules, for_sheets: bool) -> None:
        self.adviser, self.terms, self.for_sheets = adviser, terms, for_sheets
        self.majors, self.courses, self.titles = map(
            self._texts, (adviser.major_names, adviser.course_ids, adviser.titles)
        )

    def table(self, student_ids: list[str], cases: Caseload, limit: int) -> pa.Table:
        found, parts = outlook(self.adviser, cases, limit), []
        terms, own_term = np.unique(cases.terms, return_inverse=True)
        term = self._texts([self.terms.label(term) if term else None for term in terms.tolist()]).take(own_term)
        basis = pa.array(["population", "transcript"]).take(np.sign(cases.history.lengths))
        if listed := found.listings.get("majors"):
            parts.append(("major", listed, {"major": self.majors.take(listed.index)}))
        if listed := found.likely:
            columns = {"term": term.take(listed.student), "course_id": self.courses.take(listed.index)}
            columns |= {"title": self.titles.take(listed.index)}
            for answers in filter(None, map(found.listings.get, ("grades", "ranking"))):
                columns |= _aligned(answers, listed)
            parts.append(("course", listed, columns))
        ids, tables = self._texts(student_ids), []
        for kind, listed, columns in parts:
            student = listed.student
            columns |= {"student_id": ids.take(student), "basis": basis.take(student)}
            columns |= {"kind": pa.repeat(kind, len(student))}
            columns |= {"model_version": pa.repeat(self.adviser.manifest.version, len(student))}
            columns |= {"rank": np.arange(len(student)) - student.searchsorted(student) + 1}
            nothing = pa.nulls(len(student))
            tables.append(
                pa.table(
                    [
                        columns.get(n, listed.columns.get(n, nothing)) if n not in _TEXTS else columns.get(n, nothing)
                        for n in SCHEMA.names
                    ],
                    SCHEMA.names,
                ).cast(SCHEMA)
            )
        order = np.concatenate([listed.student for _, listed, _ in parts]).argsort(kind="stable")
        return pa.concat_tables(tables).take(order)

    def _texts(self, values: Array | list[str] | list[str | None]) -> pa.Array:
        return pa.array([as_text(value) for value in values] if self.for_sheets else list(values), pa.string())


def _aligned(answers: Listing, listed: Listing) -> dict[str, pa.Array]:
    """The figures of `answers` in the order of `listed`, null where there is none."""
    wanted, given = ((own.student << 32) + own.index for own in (listed, answers))
    order, place = wanted.argsort(), np.full(len(wanted), -1)
    place[order[wanted[order].searchsorted(given)]] = np.arange(len(given))
    rows = pa.array(place, mask=place < 0)
    return {name: pa.array(answers.columns[name]).take(rows) for name in _FIGURES[1:] if name in answers.columns}

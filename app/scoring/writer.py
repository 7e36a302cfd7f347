"""Rows of numbers, with their names put in, as CSV or Parquet."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from app.institution.terms import TermRules
from app.scoring.rows import OUTCOMES, STANDINGS, Rows
from app.spreadsheet import as_text
from models.advice.adviser import Adviser
from models.advice.outreach import Contact, reasons
from models.arrays import Array

_TEXT = pa.dictionary(pa.int32(), pa.string())
_TEXTS = ["student_id", "model_version", "basis", "kind", "term", "major", "course_id", "title"]
_FIGURES = {"rank": pa.int64()} | dict.fromkeys(["probability", *OUTCOMES], pa.float64())
_FIGURES |= {"support": pa.int64(), "retake": pa.bool_(), "registered": pa.bool_()}
_ABOUT = ["standing", "last_term", "declared_majors"]
_OUTLOOKS = pa.schema(dict.fromkeys(_TEXTS, _TEXT) | _FIGURES | dict.fromkeys(_ABOUT, _TEXT))
_CHANCES = ["return_probability", "stop_out_probability", "setback_probability"]
_CONTACTS = pa.schema(
    dict.fromkeys(["student_id", "model_version", "term", *_ABOUT, "reasons"], _TEXT)
    | dict.fromkeys(_CHANCES, pa.float64())
    | dict.fromkeys(["registered", "about_finished"], pa.bool_())
)


class OutlookWriter:
    def __init__(self, file: BinaryIO, for_sheets: bool, adviser: Adviser, terms: TermRules) -> None:
        self.for_sheets, self.version, self.terms = for_sheets, adviser.manifest.version, terms
        self.majors, self.course_ids, self.titles = (
            _texts(names.tolist(), for_sheets) for names in (adviser.major_names, adviser.course_ids, adviser.titles)
        )
        self.out = _open(file, for_sheets, _OUTLOOKS)

    def write(self, student_ids: Sequence[str], declared: Sequence[str], rows: Rows) -> None:
        def texts(values: Sequence[str | None]) -> pa.Array:
            return _texts(values, self.for_sheets)

        def labelled(column: Array) -> tuple[pa.Array, Array]:
            terms, own = np.unique(np.nan_to_num(column).astype(int), return_inverse=True)
            return texts(list(map(self.terms.label, terms.tolist()))), own

        named = {
            "student_id": (texts(student_ids), rows["student"]),
            "model_version": (texts([self.version]), np.zeros(len(rows["student"]))),
            "basis": (texts(["population", "transcript"]), rows["informed"]),
            "kind": (texts(["course", "major"]), np.isnan(rows["course"])),
            "term": labelled(rows["term"]),
            "major": (self.majors, rows["major"]),
            "course_id": (self.course_ids, rows["course"]),
            "title": (self.titles, rows["course"]),
            "standing": (texts(STANDINGS), rows["standing"]),
            "last_term": labelled(rows["last_term"]),
            "declared_majors": (texts([own or None for own in declared]), rows["student"]),
        }
        columns = {name: values.take(_column(index, pa.int32())) for name, (values, index) in named.items()}
        columns |= {name: _column(rows[name], kind) for name, kind in _FIGURES.items()}
        self.out.write_table(pa.table(columns, _OUTLOOKS))

    def close(self) -> None:
        self.out.close()


def write_contacts(file: BinaryIO, for_sheets: bool, adviser: Adviser, terms: TermRules, found: list[Contact]) -> None:
    texts: dict[str, Sequence[str | None]] = {
        "student_id": [own.student_id for own in found],
        "model_version": [adviser.manifest.version] * len(found),
        "term": [terms.label(adviser.present.coming)] * len(found),
        "standing": [own.standing.kind for own in found],
        "last_term": [terms.label(own.standing.last_term) for own in found],
        "declared_majors": ["; ".join(own.record.declared_majors) or None for own in found],
        "reasons": ["; ".join(reasons(adviser, own, terms.label)) or None for own in found],
    }
    columns = {name: [getattr(own, name) for own in found] for name in (*_CHANCES, "about_finished")}
    columns["registered"] = [own.standing.registered for own in found]
    with closing(_open(file, for_sheets, _CONTACTS)) as out:
        out.write_table(pa.table(columns | {name: _texts(own, for_sheets) for name, own in texts.items()}, _CONTACTS))


def _open(file: BinaryIO, for_sheets: bool, schema: pa.Schema) -> Any:
    if for_sheets:
        # The mark tells a spreadsheet that the text is UTF-8.
        file.write("\ufeff".encode())
        return pyarrow.csv.CSVWriter(file, schema)
    texts = [column.name for column in schema if column.type == _TEXT]
    # Without Arrow's own schema in the file, texts are read back as plain strings.
    options = {"store_schema": False, "use_dictionary": texts, "write_statistics": ["student_id"]}
    return pyarrow.parquet.ParquetWriter(file, schema, **options)


def _texts(values: Sequence[str | None], for_sheets: bool) -> pa.Array:
    return pa.array([as_text(value) for value in values] if for_sheets else values, pa.string()).dictionary_encode()


def _column(values: Array, kind: pa.DataType) -> pa.Array:
    return pa.array(values, mask=np.isnan(values)).cast(kind)

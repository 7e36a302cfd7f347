"""Rows of numbers, with their names put in, as CSV or Parquet."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from app.institution.terms import TermRules
from app.scoring.rows import OUTCOMES, Rows
from app.spreadsheet import as_text
from models.arrays import Array
from models.artifacts.manifest import Manifest
from models.data.records import Course

_TEXTS = ["student_id", "model_version", "basis", "kind", "term", "major", "course_id", "title"]
_FIGURES = {"rank": pa.int64()} | dict.fromkeys(["probability", *OUTCOMES], pa.float64())
_FIGURES |= {"support": pa.int64(), "retake": pa.bool_()}
_SCHEMA = pa.schema(dict.fromkeys(_TEXTS, pa.dictionary(pa.int32(), pa.string())) | _FIGURES)


class Writer:
    def __init__(
        self, file: BinaryIO, for_sheets: bool, manifest: Manifest, catalogue: Mapping[str, Course], terms: TermRules
    ) -> None:
        self.for_sheets, self.version, self.terms = for_sheets, manifest.version, terms
        ids = manifest.vocabulary.course_ids
        self.majors, self.course_ids = self._texts(manifest.vocabulary.majors), self._texts(ids)
        self.titles = self._texts([catalogue.get(course_id, Course(course_id)).title for course_id in ids])
        if for_sheets:
            # The mark tells a spreadsheet that the text is UTF-8.
            file.write("\ufeff".encode())
            self.out = pyarrow.csv.CSVWriter(file, _SCHEMA)
        else:
            # Without Arrow's own schema in the file, texts are read back as plain strings. Only students are in order.
            options = {"store_schema": False, "use_dictionary": _TEXTS, "write_statistics": ["student_id"]}
            self.out = pyarrow.parquet.ParquetWriter(file, _SCHEMA, **options)

    def write(self, student_ids: Sequence[str], rows: Rows) -> None:
        terms, own_term = np.unique(np.nan_to_num(rows["term"]).astype(int), return_inverse=True)
        named = {
            "student_id": (self._texts(student_ids), rows["student"]),
            "model_version": (self._texts([self.version]), np.zeros(len(own_term))),
            "basis": (self._texts(["population", "transcript"]), rows["informed"]),
            "kind": (self._texts(["course", "major"]), np.isnan(rows["course"])),
            "term": (self._texts(list(map(self.terms.label, terms.tolist()))), own_term),
            "major": (self.majors, rows["major"]),
            "course_id": (self.course_ids, rows["course"]),
            "title": (self.titles, rows["course"]),
        }
        columns = {name: texts.take(_column(index, pa.int32())) for name, (texts, index) in named.items()}
        columns |= {name: _column(rows[name], kind) for name, kind in _FIGURES.items()}
        self.out.write_table(pa.table(columns, _SCHEMA))

    def close(self) -> None:
        self.out.close()

    def _texts(self, values: Sequence[str | None]) -> pa.Array:
        texts = [as_text(value) for value in values] if self.for_sheets else values
        return pa.array(texts, pa.string()).dictionary_encode()


def _column(values: Array, kind: pa.DataType) -> pa.Array:
    return pa.array(values, mask=np.isnan(values)).cast(kind)

"""Outlooks as table rows: one for each of a student's likely majors and courses."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from app.institution.terms import TermRules
from app.spreadsheet import as_text
from models.advice.adviser import Adviser
from models.advice.listing import Listing
from models.advice.outlook import Outlook, outlook
from models.records import Record

_TEXTS = ["student_id", "model_version", "basis", "kind", "term", "major", "course_id", "title"]
_OUTCOMES = ["estimate", "low", "high", "pass_probability"]
SCHEMA = pa.schema(
    dict.fromkeys(_TEXTS, pa.string())
    | {"rank": pa.int64()}
    | dict.fromkeys(["probability", *_OUTCOMES], pa.float64())
    | {"support": pa.int64(), "retake": pa.bool_()}
)
Columns = dict[str, pa.Array]


class Rows:
    def __init__(self, adviser: Adviser, terms: TermRules, for_sheets: bool) -> None:
        self.adviser, self.terms, self.for_sheets = adviser, terms, for_sheets
        self.majors, self.courses = self._texts(adviser.vocabulary.majors), self._texts(adviser.vocabulary.course_ids)
        self.titles = self._texts(adviser.titles.tolist())

    def table(self, records: Mapping[str, Record], limit: int) -> pa.Table:
        if not records:
            return SCHEMA.empty_table()
        cases = self.adviser.read(list(records.values()))
        found, parts = outlook(self.adviser, cases, limit), []
        terms, own_term = np.unique(cases.terms, return_inverse=True)
        term = self._texts([self.terms.label(term) if term else None for term in terms.tolist()]).take(own_term)
        basis = pa.array(["population", "transcript"]).take(np.sign(cases.history.lengths))
        of_students = {"student_id": self._texts(list(records)), "basis": basis}
        if listed := found.listings.get("majors"):
            parts.append(self._part("major", listed, of_students, {"major": self.majors.take(listed.index)}))
        if listed := found.likely:
            parts.append(self._part("course", listed, of_students | {"term": term}, self._of_courses(listed, found)))
        table = pa.concat_tables(parts)
        return table.sort_by("student").drop_columns("student")

    def _of_courses(self, listed: Listing, found: Outlook) -> Columns:
        columns = {"course_id": self.courses.take(listed.index), "title": self.titles.take(listed.index)}
        for answers in filter(None, map(found.listings.get, ("grades", "ranking"))):
            columns |= _aligned(answers, listed)
        return columns

    def _part(self, kind: str, listed: Listing, of_students: Columns, of_entries: Columns) -> pa.Table:
        student, count = listed.student, len(listed.student)
        columns = listed.columns | of_entries | {name: own.take(student) for name, own in of_students.items()}
        columns |= {"kind": pa.repeat(kind, count), "model_version": pa.repeat(self.adviser.manifest.version, count)}
        columns["rank"] = np.arange(count) - student.searchsorted(student) + 1
        filled = {field.name: columns.get(field.name, pa.nulls(count, field.type)) for field in SCHEMA}
        return pa.table(filled, SCHEMA).append_column("student", pa.array(student))

    def _texts(self, values: Sequence[str | None]) -> pa.Array:
        return pa.array([as_text(value) for value in values] if self.for_sheets else values, pa.string())


def _aligned(answers: Listing, listed: Listing) -> Columns:
    """The outcomes in `answers` in the order of `listed`, null where there is none."""
    wanted, given = ((own.student << 32) + own.index for own in (listed, answers))
    order, place = wanted.argsort(), np.full(len(wanted), -1)
    place[order[wanted[order].searchsorted(given)]] = np.arange(len(given))
    rows = pa.array(place, mask=place < 0)
    return {name: pa.array(answers.columns[name]).take(rows) for name in _OUTCOMES if name in answers.columns}

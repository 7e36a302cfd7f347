"""A source's rows as named, tidy fields."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from app import limits
from app.importing.gradebook import course_columns, melt
from app.importing.headers import Columns, detect_preset, header_key, map_columns, require
from app.importing.options import Field, Options
from app.importing.table import Source, is_caption, join, look_up, recode, tidy
from app.institution.text import fold
from models.errors import CoursecastError

TRANSCRIPT: list[Field] = [
    "student_id", "course_id", "subject", "number", "grade", "outcome", "term", "year", "credits",
    "major", "second_major", "department", "title", "institution",
]  # fmt: skip
GRADEBOOK: list[Field] = ["student_id", "term", "year", "major", "second_major"]
MAJORS: list[Field] = ["student_id", "major", "second_major", "term", "year"]
COMPLETIONS: list[Field] = ["student_id", "term", "year", "major", "second_major"]
CATALOGUE: list[Field] = [
    "course_id", "subject", "number", "title", "department", "credits",
    "prerequisites", "terms_offered", "equivalent_to", "retired",
]  # fmt: skip
_LENGTHS = {
    "student_id": limits.STUDENT_ID_LENGTH,
    "course_id": limits.COURSE_ID_LENGTH,
    "grade": limits.CODE_LENGTH,
    "term": limits.CODE_LENGTH,
    "prerequisites": 10 * limits.TITLE_LENGTH,
}
_MANGLED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]{2}")


@dataclass
class Fields:
    source: Source
    options: Options
    rows: pd.DataFrame
    used: dict[Field, list[str]]
    ignored: list[str]


def read_fields(source: Source, options: Options, wanted: list[Field], lenient: bool = False) -> Fields:
    """With `lenient`, columns named for another file of the same import need not be in this one."""
    headers = source.headers
    if preset := options.preset or detect_preset(headers):
        options = options.model_copy(update={"preset": preset})
    keys = set(map(header_key, headers))
    named = {f: h for f, h in options.columns.items() if not lenient or (isinstance(h, str) and header_key(h) in keys)}
    columns = map_columns(headers, wanted, named, preset)
    _check_columns(columns, wanted, headers, named)
    courses = course_columns(headers, columns, options) if wanted is GRADEBOOK else []
    read = sorted({column for chosen in columns.values() for column in chosen}.union(courses))
    cells = source.read(read)
    cells = _without_furniture(source, pd.DataFrame({column: recode(cells[column], tidy) for column in read}), courses)
    if cells.empty:
        raise CoursecastError(f"{source.name} has a header but no rows.")
    rows = pd.DataFrame({field: join([cells[c] for c in chosen], " / ") for field, chosen in columns.items()})
    for name in rows.columns.intersection(["student_id", "course_id", "number", "term", "year", "major"]):
        rows[name] = _without_points(rows[name])
    if courses:
        rows = melt(source, rows, cells, courses)
    _combine_course(source, rows, columns, named)
    _combine_term(source, rows, columns)
    for name, prefix in (("student_id", options.student_prefix), ("course_id", options.course_prefix)):
        if name in rows:
            source.refuse(rows[name], lambda value, name=name: _id_problem(name, value))  # type: ignore[misc]
            rows[name] = recode(rows[name], prefix.__add__) if prefix else rows[name]
    for name in rows.columns:
        source.refuse(rows[name], lambda value, name=name: _text_problem(name, value))  # type: ignore[misc]
    columns |= {"course_id": courses} if courses else {}
    in_use = {column for chosen in columns.values() for column in chosen}
    ignored = [header for column, header in enumerate(headers) if column not in in_use and header.strip()]
    return Fields(source, options, rows, {f: [headers[c] for c in chosen] for f, chosen in columns.items()}, ignored)


def _check_columns(columns: Columns, wanted: list[Field], headers: list[str], named: dict[Field, Any]) -> None:
    keys = {field: header_key(headers[chosen[0]]) for field, chosen in columns.items() if field not in named}
    if keys.get("number") == "number" and keys.get("course_id") in ("courseid", "coursecode", "modulecode", "unitcode"):
        # A bare "#" or "Number" may only count the rows.
        del columns["number"]
    if "subject" in columns and "number" in columns and "course_id" not in named:
        # Beside a subject and a number, a course id is the system's own key, which advisers do not know.
        columns.pop("course_id", None)
    elif "course_id" in columns or "department" not in columns:
        columns.pop("number", None)
    if "outcome" in columns and "grade" not in columns:
        columns["grade"] = columns.pop("outcome")
    if "student_id" in wanted:
        require(columns, "student_id", headers)
    if "course_id" in wanted and "number" not in columns:
        others = ", or its two parts as subject and number, or pass --gradebook if each course has its own column"
        require(columns, "course_id", headers, others)
    if wanted is COMPLETIONS and "year" not in columns:
        require(columns, "term", headers)
    if wanted is TRANSCRIPT or wanted is MAJORS:
        require(columns, "grade" if wanted is TRANSCRIPT else "major", headers)


def _without_points(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column of whole numbers that a program took for decimals comes as 1001.0, 1002.0 and so on."""
    if all(re.fullmatch(r"([0-9]+\.0)?", value) for value in column.unique()):
        return recode(column, lambda value: value.removesuffix(".0"))
    return column


def _without_furniture(source: Source, cells: pd.DataFrame, courses: list[int]) -> pd.DataFrame:
    """Drop blank rows, repeated headers, rules, totals and page captions."""
    filled = sum((cells[column] != "").to_numpy().astype(np.int32) for column in cells)
    first = cells[cells.columns[0]]
    opens = {alone: {value: is_caption(value, alone) for value in first.cat.categories} for alone in (False, True)}
    repeats = np.logical_and.reduce([cells[c].eq(h.strip()) for c, h in enumerate(source.headers) if c in cells])
    rules = np.logical_and.reduce(
        [look_up(cells[c], {v: not v.strip("-=_ ") for v in cells[c].cat.categories}, bool) for c in cells]
    )
    caption = (filled == 1) & look_up(first, opens[True], bool) & (not courses and len(cells.columns) > 2)
    caption |= look_up(first, opens[False], bool) & ((filled <= 2) | bool(courses))
    source.captions += cells.index[(caption | repeats | rules) & (filled > 0)].tolist()
    dropped = caption | repeats | rules
    return cells[~dropped] if dropped.any() else cells


def _combine_course(source: Source, rows: pd.DataFrame, columns: Columns, named: dict[Field, Any]) -> None:
    if "course_id" in rows and "course_id" not in named and all(v[:1].isdigit() for v in rows.course_id.unique()):
        if "subject" in rows:
            rows["number"] = rows.course_id
        elif "department" in rows and rows.groupby("course_id").department.nunique().gt(1).mean() > 0.1:
            raise CoursecastError(
                f"{source.name} has the same course numbers in several departments. If the department is part of the "
                "course's name, pass --column subject=HEADER; if not, confirm the id with --column course_id=HEADER."
            )
    if "number" in rows:
        subject = rows["subject" if "subject" in rows else "department"]
        for name, part in (("subject", subject), ("course number", rows.number)):
            source.refuse(part, lambda value, name=name: None if value else f"the {name} is empty")  # type: ignore[misc]
        rows["course_id"] = join([subject, rows.pop("number")], " ")
    if "subject" in rows and "department" not in rows:
        rows["department"] = rows.subject


def _combine_term(source: Source, rows: pd.DataFrame, columns: Columns) -> None:
    if "year" not in rows:
        return
    year = rows.pop("year")
    if "term" not in rows:
        rows["term"] = year
    elif any(re.search(r"[0-9]{4}|[a-z].*[0-9]{2}|[0-9]{2}.*[a-z]", fold(term)) for term in rows.term.unique()):
        del columns["year"]
    else:
        rows["term"] = join([year, rows.term], " ")


def _id_problem(name: str, value: str) -> str | None:
    if not value:
        return f"the {name} is empty. Fill it in, or remove the row"
    if _MANGLED.fullmatch(value):
        return f"the {name} {value!r} was rounded by a spreadsheet. Export that column as text"
    return None


def _text_problem(name: str, value: str) -> str | None:
    if len(value) > (most := _LENGTHS.get(name, limits.TITLE_LENGTH)):
        return f"the {name} {value[:30]!r}... is longer than {most} characters"
    if "\0" in value or (name.endswith("_id") and re.search(r"[\x00-\x1f\x7f]", value)):
        return f"the {name} {value[:60]!r} holds a control character"
    return None

"""A source's rows as named, tidy fields."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from app import limits
from app.importing.forms import CATALOGUE, GRADEBOOK, Form, columns_of
from app.importing.gradebook import course_columns, melt
from app.importing.headers import Columns, detect_preset
from app.importing.options import Field, Options
from app.importing.table import SPREADSHEET_ERRORS, UNCALCULATED, Source, is_caption, join, look_up, recode, tidy
from app.institution.text import fold
from models.errors import CoursecastError

_LENGTHS = {
    "student_id": limits.STUDENT_ID_LENGTH,
    "course_id": limits.COURSE_ID_LENGTH,
    "grade": limits.CODE_LENGTH,
    "term": limits.CODE_LENGTH,
    **dict.fromkeys(["prerequisites", "corequisites", "strict_corequisites"], 10 * limits.TITLE_LENGTH),
}
# A failed lookup in one of these says nothing, as a blank does.
_DESCRIPTIVE = ["title", "department", "major", "second_major", "section", "attempt"]
# Among ids like these, a phrase alone in its row is a heading.
_CODE = re.compile(r"(\S+ ){0,2}\S*[0-9]\S*( \S+)?|\S*")
_MANGLED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]{2}")


@dataclass
class Fields:
    source: Source
    options: Options
    rows: pd.DataFrame
    used: dict[Field, list[str]]
    ignored: list[str]


def read_fields(source: Source, options: Options, form: Form) -> Fields:
    headers, named = source.headers, options.columns
    if preset := options.preset or detect_preset(headers):
        options = options.model_copy(update={"preset": preset})
    columns = columns_of(source, form, options)
    courses = course_columns(headers, columns, options) if form is GRADEBOOK else []
    read = sorted({*chosen for chosen in columns.values()}.union(courses))
    source.sparse = form is CATALOGUE
    cells = source.read(read)
    cells = _without_furniture(source, pd.DataFrame({column: recode(cells[column], tidy) for column in read}), courses)
    if cells.empty:
        raise CoursecastError(f"{source.name} has a header but no rows.")
    rows = pd.DataFrame({field: join([cells[c] for c in chosen], " / ") for field, chosen in columns.items()})
    for name in rows.columns.intersection(["student_id", "course_id", "number", "term", "year", "major"]):
        rows[name] = _without_points(rows[name])
    if courses:
        rows = melt(source, rows, cells, courses)
    if form is not CATALOGUE:
        for name in rows.columns.intersection(_DESCRIPTIVE):
            rows[name] = recode(rows[name], lambda cell: "" if cell in SPREADSHEET_ERRORS else cell)
    for name in rows.columns:
        source.refuse(rows[name], partial(_formula_problem, name))
    rows = _with_course_ids(source, rows, named, form)
    _combine_term(source, rows, columns)
    for name, prefix in (("student_id", options.student_prefix), ("course_id", options.course_prefix)):
        if name in rows:
            # In a catalogue, a row with no id continues the one above.
            source.refuse(rows[name], partial(_id_problem, name, form is CATALOGUE))
            rows[name] = recode(rows[name], partial(_prefixed, prefix)) if prefix else rows[name]
    for name in rows.columns:
        source.refuse(rows[name], partial(_text_problem, name))
    columns |= {"course_id": courses} if courses else {}
    in_use = {*chosen for chosen in columns.values()}
    ignored = [header for column, header in enumerate(headers) if column not in in_use and header.strip()]
    return Fields(source, options, rows, {f: [headers[c] for c in chosen] for f, chosen in columns.items()}, ignored)


def _without_points(column: pd.Series[Any]) -> pd.Series[Any]:
    """A column of whole numbers that a program took for decimals comes as 1001.0, 1002.0 and so on."""
    if all(re.fullmatch(r"([0-9]+\.0)?", value) for value in column.unique()):
        return recode(column, lambda value: value.removesuffix(".0"))
    return column


def _without_furniture(source: Source, cells: pd.DataFrame, courses: list[int]) -> pd.DataFrame:
    """Drop blank rows, repeated headers, rules, totals and page captions."""
    filled = sum((cells[column] != "").to_numpy().astype(np.int16) for column in cells)
    first = cells[cells.columns[0]]
    opens = {alone: {value: is_caption(value, alone) for value in first.cat.categories} for alone in (False, True)}
    if source.sparse:
        coded = sum(bool(_CODE.fullmatch(value)) for value in first.cat.categories) > len(first.cat.categories) / 2
        opens[True] = {v: opens[coded and not _CODE.fullmatch(v)][v] for v in first.cat.categories}
    repeats = np.logical_and.reduce([cells[c].eq(h.strip()) for c, h in enumerate(source.headers) if c in cells])
    rules = np.logical_and.reduce(
        [look_up(cells[c], {v: not v.strip("-=_ ") for v in cells[c].cat.categories}, bool) for c in cells]
    )
    caption = (filled == 1) & look_up(first, opens[True], bool) & (not courses and len(cells.columns) > 2)
    caption |= look_up(first, opens[False], bool) & ((filled <= 2) | bool(courses))
    source.captions += cells.index[(caption | repeats | rules) & (filled > 0)].tolist()
    dropped = caption | repeats | rules
    return cells[~dropped] if dropped.any() else cells


def _with_course_ids(source: Source, rows: pd.DataFrame, named: dict[Field, Any], form: Form) -> pd.DataFrame:
    if "course_id" in rows and "course_id" not in named and all(v[:1].isdigit() for v in rows.course_id.unique()):
        if "subject" in rows:
            rows["number"] = rows.course_id
        elif "department" in rows and rows.groupby("course_id").department.nunique().gt(1).mean() > 0.1:
            raise CoursecastError(
                f"{source.name} has the same course numbers in several departments. If the department is part of the "
                "course's name, pass --column subject=HEADER; if not, confirm the id with --column course_id=HEADER."
            )
    if "key" in rows and (slots := (rows.key != "") & (rows.number == "")).any():
        # A curriculum lists electives, and the headings of its parts, with no course's number.
        source.captions += rows.index[slots].tolist()
        rows = rows[~slots]
    if "number" in rows:
        subject, number = rows["subject" if "subject" in rows else "department"], rows.pop("number")
        own = (subject != "") | (number != "") | (form is not CATALOGUE)
        source.refuse(subject[own], lambda value: None if value else "the subject is empty")
        source.refuse(number[own], lambda value: None if value else "the course number is empty")
        rows["course_id"] = join([subject, number], " ")
    if "subject" in rows and "department" not in rows:
        rows["department"] = rows.subject
    return rows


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


def _prefixed(prefix: str, value: str) -> str:
    return value and prefix + value


def _formula_problem(name: str, value: str) -> str | None:
    if value == UNCALCULATED:
        return f"the {name} is a formula with no stored value. Open the workbook in a spreadsheet, and save it again"
    if value in SPREADSHEET_ERRORS:
        return f"the {name} is the spreadsheet error {value}. Correct the formula, or empty the cell"
    return None


def _id_problem(name: str, may_be_empty: bool, value: str) -> str | None:
    if not value and not may_be_empty:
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

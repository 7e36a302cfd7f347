"""Columns of text. Work is done once for each distinct value, however many rows share it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from models.arrays import Array
from models.errors import CoursecastError

_CAPTION = re.compile(
    r"[-=_*#`\s]+$|#\s|\(?[0-9,]+ (rows?|records?)\b"
    r"|((sub|grand )?totals?|average|mean|page|printed|generated|exported|report|end of|source|notes?)($|[\s:])",
    re.IGNORECASE,
)
_INVISIBLE = {0xFEFF: None, 0x200B: None, 0xA0: " "}
# Stands for a workbook's formula that has no stored value.
UNCALCULATED = "#UNCALCULATED!"
SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
# Rows grouped at a time. Grouping takes several times the memory of the rows.
SLICE_ROWS = 1_000_000


class SheetError(CoursecastError):
    """A workbook has several sheets, or not the one named."""


def tidy(value: str) -> str:
    value = value.translate(_INVISIBLE).strip()
    # ="007" is how exports keep a spreadsheet from dropping zeros.
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value


def is_caption(text: str, alone: bool) -> bool:
    """Whether a row that begins with `text` is report furniture. A phrase `alone` in its row is; an id is not."""
    return bool(_CAPTION.match(text)) or (alone and " " in text)


@dataclass
class Source:
    """A file, sheet or query whose header is known. `read` gives the rows below it, indexed by line."""

    name: str
    headers: list[str]
    read: Callable[[list[int]], pd.DataFrame]
    # Lines passed over as headings, totals or rules.
    captions: list[int] = field(default_factory=list)
    # Whether a row may give only its first cells, as a course with no details does.
    sparse: bool = False

    def error(self, line: object, problem: str) -> CoursecastError:
        return CoursecastError(f"{self.name}, line {line}: {problem}")

    def refuse(self, column: pd.Series[Any], problem_with: Callable[[str], str | None]) -> None:
        """Stop at the first row whose value has a problem."""
        problems = {value: found for value in column.unique().tolist() if (found := problem_with(value))}
        if problems:
            rows = column[column.isin(list(problems))]
            others = f" {len(rows) - 1:,} more rows have such a problem." if len(rows) > 1 else ""
            if also := [repr(value[:30]) for value in problems if value != rows.iloc[0]]:
                others += f" Their values include {', '.join(also[:10])}."
            raise self.error(rows.index[0], f"{problems[rows.iloc[0]]}.{others}")

    def parsed(self, column: pd.Series[Any], noun: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """Each value's meaning. `parse` raises ValueError with a phrase that follows the value."""
        meanings = {}

        def problem_with(value: str) -> str | None:
            try:
                meanings[value] = parse(value)
            except ValueError as error:
                return f"the {noun} {value[:60]!r} {error}"
            return None

        self.refuse(column, problem_with)
        return meanings


def recode(column: pd.Series[Any], change: Callable[[str], str | None]) -> pd.Series[Any]:
    """A categorical column with `change` applied, and its categories in order."""
    return _categorical(
        [change(value) for value in column.cat.categories.tolist()], column.cat.codes.to_numpy(), column
    )


def join(columns: Sequence[pd.Series[Any]], separator: str) -> pd.Series[Any]:
    """The columns' values side by side, leaving out empty ones."""
    joined = columns[0]
    for column in columns[1:]:
        left, right = joined.cat.categories.tolist(), column.cat.categories.tolist()
        codes, pairs = pd.factorize(joined.cat.codes.to_numpy(np.int64) * len(right) + column.cat.codes.to_numpy())
        values = [separator.join(filter(None, (left[p // len(right)], right[p % len(right)]))) for p in pairs.tolist()]
        joined = _categorical(values, codes, column)
    return joined


def look_up(column: pd.Series[Any], meanings: dict[str, Any], kind: type) -> Array:
    """Values with no meaning given are not in use."""
    values: Array = np.array([meanings.get(value, 0) for value in column.cat.categories.tolist()], kind)
    return np.asarray(values[column.cat.codes.to_numpy()])


def numbers(column: pd.Series[Any], meanings: Mapping[str, float | None]) -> pd.Series[Any]:
    """A categorical column of numbers, which is a fraction of the size of a plain one. None is missing."""
    values = [meanings.get(value) for value in column.cat.categories.tolist()]
    cells = pd.Categorical(np.array(values, float))
    return pd.Series(cells[column.cat.codes.to_numpy()], column.index)


def stack(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Tables of the same categorical columns, one below another."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    index = parts[0].index.append([part.index for part in parts[1:]])
    columns = {name: union_categoricals([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame(columns, index, copy=False)


def slices(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (rows.iloc[start : start + SLICE_ROWS] for start in range(0, len(rows), SLICE_ROWS))


def _categorical(values: Sequence[str | None], codes: Array, like: pd.Series[Any]) -> pd.Series[Any]:
    categories = sorted({value for value in values if value is not None})
    place = {value: index for index, value in enumerate(categories)}
    renumber = np.array([-1 if value is None else place[value] for value in values], np.int32)
    cells = pd.Categorical.from_codes(renumber[codes], pd.Index(categories, dtype=object), validate=False)
    return pd.Series(cells, like.index)

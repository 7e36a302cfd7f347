"""Text files with a separator, and the report furniture around their rows."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from app.importing.headers import recognised
from app.importing.options import Options
from app.importing.table import Source, is_caption
from models.errors import CoursecastError

HEADER_LINES = 50
SEPARATORS = ",;\t|^~"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")


def find_header(rows: Sequence[Sequence[str]], options: Options) -> tuple[tuple[int, int], int]:
    """How header-like the best row is, and which: the first with most known names, or else with most cells."""
    scores = [(recognised(row, options.columns), sum(bool(cell.strip()) for cell in row)) for row in rows]
    # One known word may be a title's, as in "Term:,Fall 2016", so it only breaks ties in width.
    ranks = [(known, filled) if known > 1 else (0, 2 * filled + known) for known, filled in scores]
    if not any(filled for _, filled in scores):
        raise CoursecastError("The file is empty.")
    return max(ranks), ranks.index(max(ranks))


def open_delimited(name: str, content: bytes, options: Options) -> Source:
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise CoursecastError(f"{name}, line {line}: a NUL character. Save the file as CSV in UTF-8, or as .xlsx.")
    lines = list(islice(_LINE.finditer(text), HEADER_LINES))
    try:
        tops = {separator: [_cells(line[0], separator) for line in lines] for separator in SEPARATORS}
    except csv.Error as error:
        raise CoursecastError(f"{name} is not a table: {error}.") from error
    separator = max(SEPARATORS, key=lambda separator: find_header(tops[separator], options)[0])
    header = find_header(tops[separator], options)[1]
    headers, body = tops[separator][header], text[lines[header].end() :]
    # Some exports end every row but the header with a separator.
    below = [row for row in tops[separator][header + 1 :] if len(row) > 1]
    if below and all(len(row) == len(headers) + 1 and not row[-1] for row in below):
        headers = [*headers, ""]
    source = Source(name, headers, lambda columns: _read(source, body, separator, columns, header + 2))
    return source


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _read(source: Source, body: str, separator: str, columns: list[int], first_line: int) -> pd.DataFrame:
    """Arrow reads a regular file. One with uneven rows or unusual quoting needs a reader that counts lines."""
    names, content = [str(column) for column in range(len(source.headers))], body.rstrip("\r\n").encode() + b"\n"
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values='"' in body),
            pyarrow.csv.ConvertOptions(
                include_columns=[names[column] for column in columns],
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
            ),
        )
    except pa.ArrowInvalid:
        return _read_by_line(source, body, separator, columns, first_line)
    if table.num_rows != content.count(b"\n") or f'{separator} "' in body:
        return _read_by_line(source, body, separator, columns, first_line)
    frame: pd.DataFrame = table.to_pandas()
    return frame.set_axis(columns, axis=1).set_axis(frame.index + first_line)


def _read_by_line(source: Source, body: str, separator: str, columns: list[int], first_line: int) -> pd.DataFrame:
    # Tab-separated logs do not quote, and their cells may begin with a quotation mark.
    bare = separator == "\t" and not re.search(r'"(\t|\r|\n|$)', body)
    reader = csv.reader(
        io.StringIO(body, newline=""), delimiter=separator, skipinitialspace=True, quotechar=None if bare else '"'
    )
    width, line, lines = len(source.headers), first_line, []
    values: list[dict[str, int]] = [{} for _ in columns]
    codes: list[list[int]] = [[] for _ in columns]
    try:
        for row in reader:
            if first_line + reader.line_num - 1 > line and any(_swallowed(cell, separator, width) for cell in row):
                raise source.error(line, "a quotation mark opens here and is not closed. Remove or close it.")
            if len(row) != width:
                row = _evened(source, row, line)
            for column, seen, own in zip(columns, values, codes, strict=True):
                own.append(seen.setdefault(row[column], len(seen)))
            lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise source.error(line, f"a quotation mark is not closed, or a cell is too long ({error}).") from error
    cells = [pd.Categorical(list(seen))[np.array(own, np.int32)] for seen, own in zip(values, codes, strict=True)]
    return pd.DataFrame(dict(zip(columns, cells, strict=True)), index=lines)


def _swallowed(cell: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines holds what looks like whole rows."""
    return any(line.count(separator) >= width - 1 for line in cell.splitlines()[1:])


def _evened(source: Source, row: list[str], line: int) -> list[str]:
    """Blank cells past the end are harmless, and a caption becomes a blank row."""
    width, filled = len(source.headers), [cell.strip() for cell in row if cell.strip()]
    if not filled or (len(row) > width and not "".join(row[width:]).strip()):
        return (row + [""] * width)[:width]
    whole_row = any(filled[0].count(separator) == width - 1 for separator in SEPARATORS)
    if is_caption(filled[0], alone=len(filled) == 1 and not whole_row):
        source.captions.append(line)
        return [""] * width
    raise source.error(
        line, f"{len(row)} cells, where the header has {width}. Put quotes around any cell that holds the separator."
    )

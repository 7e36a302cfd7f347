"""Text files with a separator, and the report furniture around their rows."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import EncodingDetector

from app.importing.headers import recognised
from app.importing.options import Options
from app.importing.table import Source, is_caption, stack
from models.errors import CoursecastError

HEADER_LINES = 50
SEPARATORS = ",;\t|^~"
# Characters read at a time, so that a large file is never held whole.
BLOCK_SIZE = 8 * 1024 * 1024
# Bytes that are not UTF-8 are read as Windows-1252, so a file pieced together from both comes out intact.
WINDOWS_BYTES = "coursecast.windows-1252"
Opener = Callable[[], IO[bytes]]


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(WINDOWS_BYTES, _as_windows)


def find_header(rows: Sequence[Sequence[str]], options: Options) -> tuple[tuple[int, ...], int]:
    """How header-like the best row is, and which: the first with most known names, or else with most cells."""
    scores = [(recognised(row, options.named_columns()), sum(bool(cell.strip()) for cell in row)) for row in rows]
    # One known word may be a title's, as in "Term:,Fall 2016", so it only breaks ties in width.
    ranks = [(known, filled) if known > 1 else (0, 2 * filled + known) for known, filled in scores]
    if not any(filled for _, filled in scores):
        raise CoursecastError("The file is empty.")
    known, width = max(ranks)
    header = ranks.index((known, width))
    # A separator that only occurs inside some cells does not give rows of one width.
    alike = sum(len(row) == len(rows[header]) > 1 for row in rows[header:])
    return (known, alike, width), header


def open_delimited(name: str, opener: Opener, options: Options) -> Source:
    with _as_text(opener) as text:
        lines = list(islice(text, HEADER_LINES))
    _refuse_nul(name, "".join(lines), 1)
    try:
        tops = {separator: [_cells(line, separator) for line in lines] for separator in SEPARATORS}
    except csv.Error as error:
        raise CoursecastError(f"{name} is not a table: {error}.") from error
    separator = max(SEPARATORS, key=lambda separator: find_header(tops[separator], options)[0])
    header = find_header(tops[separator], options)[1]
    headers = tops[separator][header]
    # Some exports end every row but the header with a separator.
    below = [row for row in tops[separator][header + 1 :] if len(row) > 1]
    if below and all(len(row) == len(headers) + 1 and not row[-1] for row in below):
        headers = [*headers, ""]

    def read(columns: list[int]) -> pd.DataFrame:
        cells = stack([_read(source, body, separator, columns, line) for line, body in _blocks(opener, header + 1)])
        # Arrow would keep the blocks' memory for itself.
        pa.default_memory_pool().release_unused()
        return cells

    source = Source(name, headers, read)
    return source


def _as_text(opener: Opener) -> io.TextIOWrapper:
    file = opener()
    start = file.read(4)
    rest, marked = EncodingDetector.strip_byte_order_mark(start)
    file.seek(len(start) - len(rest))
    return io.TextIOWrapper(file, marked or "utf-8", WINDOWS_BYTES)


def _blocks(opener: Opener, skipped: int) -> Iterator[tuple[int, str]]:
    """Runs of whole rows, each with its first line's number. There is always one."""
    with _as_text(opener) as text:
        line = len(list(islice(text, skipped))) + 1
        while True:
            parts = [text.read(BLOCK_SIZE), text.readline()]
            quotes = sum(part.count('"') for part in parts)
            while quotes % 2 and parts[-1]:
                parts.append(text.readline())
                quotes += parts[-1].count('"')
            body = "".join(parts)
            yield line, body
            if not parts[-1]:
                return
            line += body.count("\n")


def _refuse_nul(name: str, text: str, first_line: int) -> None:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise CoursecastError(f"{name}, line {line}: a NUL character. Save the file as CSV in UTF-8, or as .xlsx.")


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _read(source: Source, body: str, separator: str, columns: list[int], first_line: int) -> pd.DataFrame:
    """Arrow reads a regular file. One with uneven rows or unusual quoting needs a reader that counts lines."""
    _refuse_nul(source.name, body, first_line)
    names, content = [str(column) for column in range(len(source.headers))], body.rstrip("\r\n").encode() + b"\n"
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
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
    if source.sparse and len(row) < width and not whole_row:
        return row + [""] * (width - len(row))
    if is_caption(filled[0], alone=len(filled) == 1 and not whole_row):
        source.captions.append(line)
        return [""] * width
    raise source.error(
        line, f"{len(row)} cells, where the header has {width}. Put quotes around any cell that holds the separator."
    )

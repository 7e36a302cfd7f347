"""Files and queries, opened as a header and columns of text."""

import gzip
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import create_engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from app.db.connection import parse_url
from app.importing.delimited import HEADER_LINES, find_header, open_delimited
from app.importing.options import Options
from app.importing.table import Source
from models.errors import CoursecastError

MEGABYTE = 1024 * 1024


def open_file(path: Path, options: Options, limit_mb: int) -> Source:
    """The format is told from the first bytes, whatever the file is called."""
    with path.open("rb") as file:
        start = file.read(4)
    limit = _Limit(path, limit_mb)
    limit.check(path.stat().st_size)
    try:
        if start == b"PAR1":
            return _open_parquet(path, limit)
        if start == b"PK\x03\x04":
            return _open_workbook(path, options, limit)
        if start == b"\xd0\xcf\x11\xe0":
            raise CoursecastError(f"{path.name} is an old .xls or an encrypted workbook. Save it as .xlsx or CSV.")
        if start[:2] != b"\x1f\x8b":
            return open_delimited(path.name, path.read_bytes(), options)
        with gzip.open(path) as packed:
            # Seeking unpacks without keeping anything, so a huge file is refused before it fills memory.
            limit.check(packed.seek(limit_mb * MEGABYTE + 1))
            packed.seek(0)
            return open_delimited(path.name, packed.read(), options)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pa.ArrowException) as error:
        raise CoursecastError(f"{path.name} is damaged or cut short: {error}") from error


def open_query(url: str, query: str) -> Source:
    """The transaction is never committed."""
    try:
        engine = create_engine(parse_url(url), hide_parameters=True)
        with engine.connect() as connection:
            result = connection.execution_options(no_parameters=True).exec_driver_sql(query)
            headers, rows = list(result.keys()), result.all()
        engine.dispose()
    except ModuleNotFoundError as error:
        raise CoursecastError(
            f"That database needs its driver: `pip install {error.name}` beside Coursecast."
        ) from error
    except SQLAlchemyError as error:
        raise CoursecastError(f"The query failed: {error.orig if isinstance(error, DBAPIError) else error}") from error
    return _from_rows("the query", headers, rows, first_line=1)


def cell_text(value: object) -> str:
    """A typed cell as it would be shown: 7.0 is "7", and an empty one is ""."""
    if value is None or value != value:
        return ""
    if isinstance(value, float | Decimal):
        return np.format_float_positional(float(value), 10, trim="-")
    return value.isoformat()[:10] if isinstance(value, date | time) else str(value)


class _Limit:
    def __init__(self, path: Path, megabytes: int) -> None:
        self.path, self.megabytes = path, megabytes

    def check(self, size: int) -> None:
        if size > self.megabytes * MEGABYTE:
            raise CoursecastError(
                f"{self.path.name} is over {self.megabytes} MB unpacked. Split it, or raise COURSECAST_MAX_FILE_MB."
            )


def _open_parquet(path: Path, limit: _Limit) -> Source:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(index) for index in range(file.metadata.num_row_groups)]
    # Repeated values pack to almost nothing, so count each cell as at least a few bytes.
    limit.check(
        max(sum(group.total_byte_size for group in groups), 4 * file.metadata.num_rows * file.metadata.num_columns)
    )
    headers = file.schema_arrow.names

    def read(columns: list[int]) -> pd.DataFrame:
        table = file.read([headers[column] for column in columns])
        # A 32-bit 3.7 is 3.7 only in its own shortest spelling.
        cells = {c: table[headers[c]] for c in columns}
        texts = {c: v.cast(pa.string()) if v.type == pa.float32() else v for c, v in cells.items()}
        return _frame({c: v.to_pandas(integer_object_nulls=True) for c, v in texts.items()}, 1)

    return Source(path.name, headers, read)


def _open_workbook(path: Path, options: Options, limit: _Limit) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook

    with zipfile.ZipFile(path) as archive:
        limit.check(sum(member.file_size for member in archive.infolist()))
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if options.sheet in (None, name)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise CoursecastError(f"{path.name} is not a workbook that can be read ({error}). Unzip it first.") from error
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if len(filled) != 1:
        raise CoursecastError(f"{path.name} has the sheets {', '.join(book.sheet_names)}. Choose one with --sheet.")
    rows: list[list[Any]] = sheets[filled[0]].to_python(skip_empty_area=False)
    header = find_header([list(map(cell_text, row)) for row in rows[:HEADER_LINES]], options)[1]
    for column, width in _padded_columns(path, filled[0], header + 2):
        for row in rows[header + 1 :]:
            row[column] = cell_text(row[column]).zfill(width) if isinstance(row[column], float | int) else row[column]
    return _from_rows(path.name, list(map(cell_text, rows[header])), rows[header + 1 :], header + 2)


def _padded_columns(path: Path, sheet: str, first_line: int) -> set[tuple[int, int]]:
    """Columns whose numbers are shown with leading zeros, as ids are, and their widths."""
    import openpyxl

    with path.open("rb") as file:
        try:
            rows = openpyxl.load_workbook(file, read_only=True)[sheet].iter_rows(min_row=first_line)
        except (KeyError, OSError) as error:
            raise CoursecastError(f"{path.name} is not an .xlsx workbook. Save it as .xlsx or CSV.") from error
        cells = [
            (column, cell) for row in islice(rows, 20) for column, cell in enumerate(row) if cell.value is not None
        ]
        return {(column, len(cell.number_format)) for column, cell in cells if set(cell.number_format) == {"0"}}


def _from_rows(name: str, headers: list[str], rows: Sequence[Sequence[Any]], first_line: int) -> Source:
    return Source(name, headers, lambda columns: _frame({c: [row[c] for row in rows] for c in columns}, first_line))


def _frame(columns: dict[int, Iterable[Any]], first_line: int) -> pd.DataFrame:
    texts = {}
    for column, cells in columns.items():
        codes, values = pd.factorize(pd.Series(cells, dtype=object), use_na_sentinel=False)
        texts[column] = pd.Categorical([cell_text(value) for value in values])[codes]
    frame = pd.DataFrame(texts)
    return frame.set_axis(frame.index + first_line)

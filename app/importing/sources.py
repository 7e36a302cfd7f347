"""Files and queries, opened as a header and columns of text."""

import gzip
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import create_engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
lazy import pyarrow.parquet

from app.db.connection import parse_url
from app.importing.delimited import HEADER_LINES, WINDOWS_BYTES, find_header, open_delimited
from app.importing.options import Options
from app.importing.table import Source
from models.errors import CoursecastError
lazy from app.importing.workbook import read_sheet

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
            return open_delimited(path.name, lambda: path.open("rb"), options)
        with gzip.open(path) as packed:
            # Seeking unpacks without keeping anything, so a huge file is refused before it fills memory.
            limit.check(packed.seek(limit_mb * MEGABYTE + 1))
        return open_delimited(path.name, lambda: cast(IO[bytes], gzip.open(path)), options)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pa.ArrowException) as error:
        raise CoursecastError(f"{path.name} is damaged or cut short: {error}") from error


def open_query(url: str, query: str) -> Source:
    """The transaction is never committed."""
    try:
        engine = create_engine(parse_url(url), hide_parameters=True)
        with engine.connect() as connection:
            result = connection.execution_options(no_parameters=True).exec_driver_sql(query.removeprefix("\ufeff"))
            headers, rows = list(result.keys()), result.all()
        engine.dispose()
    except ModuleNotFoundError as error:
        raise CoursecastError(
            f"That database needs its driver: `pip install {error.name}` beside Coursecast. "
            "With Compose, name it as SOURCE_DRIVER in .env, and build again."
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
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode("utf-8", WINDOWS_BYTES)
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
    with zipfile.ZipFile(path) as archive:
        limit.check(sum(member.file_size for member in archive.infolist()))
    rows = read_sheet(path, options)
    header = find_header([list(map(cell_text, row)) for row in rows[:HEADER_LINES]], options)[1]
    return _from_rows(path.name, list(map(cell_text, rows[header])), rows[header + 1 :], header + 2)


def _from_rows(name: str, headers: list[str], rows: Sequence[Sequence[Any]], first_line: int) -> Source:
    return Source(name, headers, lambda columns: _frame({c: [row[c] for row in rows] for c in columns}, first_line))


def _frame(columns: dict[int, Iterable[Any]], first_line: int) -> pd.DataFrame:
    texts = {}
    for column, cells in columns.items():
        codes, values = pd.factorize(pd.Series(cells, dtype=object), use_na_sentinel=False)
        texts[column] = pd.Categorical([cell_text(value) for value in values])[codes]
    frame = pd.DataFrame(texts)
    return frame.set_axis(frame.index + first_line)

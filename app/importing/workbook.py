"""Workbooks. Calamine gives the values; how a cell is shown, and whether its formula failed, are in the XML."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from openpyxl.utils.cell import coordinate_to_tuple
from python_calamine import CalamineError, CalamineWorkbook

from app.importing.options import Options
from app.importing.table import UNCALCULATED, SheetError
from models.errors import CoursecastError

_FORMULA_OR_ERROR = re.compile(rb"""<(\w+:)?f[ >/]| t=["']e["']""")


def read_sheet(path: Path, options: Options) -> list[list[Any]]:
    """The cells as they are shown: 7 in the format 0000 is "0007", and an error is its text, such as #N/A."""
    name, rows = _values(path, options)
    try:
        with zipfile.ZipFile(path) as archive:
            sheet, widths = _sheet_part(archive, name), _padded_styles(archive)
            if widths or _FORMULA_OR_ERROR.search(archive.read(sheet)):
                for row, column, cell in _cells(archive, sheet):
                    _show(rows, row, column, cell, widths)
    except (KeyError, ValueError, ElementTree.ParseError) as error:
        raise CoursecastError(f"{path.name} is not an .xlsx workbook. Save it as .xlsx or CSV.") from error
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) if len(row) < width else row for row in rows]


def _values(path: Path, options: Options) -> tuple[str, list[list[Any]]]:
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if options.sheet in (None, name)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise CoursecastError(f"{path.name} is not a workbook that can be read ({error}). Unzip it first.") from error
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if len(filled) != 1:
        raise SheetError(f"{path.name} has the sheets {', '.join(book.sheet_names)}.")
    return filled[0], sheets[filled[0]].to_python(skip_empty_area=False)


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    link_of = {sheet.get("name"): value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")}
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_of[name]]
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _padded_styles(archive: zipfile.ZipFile) -> dict[str, int]:
    """The styles that show numbers with leading zeros, as ids are, and their widths."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {own.get("numFmtId"): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = [codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(index): len(code) for index, code in enumerate(used) if set(code) == {"0"}}


def _cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Rows and columns count from 0. One with no address follows the one before it."""
    row = 0
    with archive.open(sheet) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 1)), 0
                for cell in element.iterfind("{*}c"):
                    column = coordinate_to_tuple(address)[1] if (address := cell.get("r")) else column + 1
                    yield row - 1, column - 1, cell
                element.clear()


def _show(rows: list[list[Any]], row: int, column: int, cell: ElementTree.Element, widths: dict[str, int]) -> None:
    kind, value = cell.get("t", "n"), cell.findtext("{*}v")
    if kind == "e":
        shown = value or "#N/A"
    elif cell.find("{*}f") is not None and (value is None or (not value and kind != "str")):
        shown = UNCALCULATED
    elif kind == "n" and value and cell.get("s") in widths and float(value).is_integer():
        shown = str(int(float(value))).zfill(widths[cell.attrib["s"]])
    else:
        return
    rows.extend([] for _ in range(row + 1 - len(rows)))
    rows[row].extend([""] * (column + 1 - len(rows[row])))
    rows[row][column] = shown

"""A catalogue's rows, gathered into one entry for each course."""

import re
from dataclasses import dataclass

from app.importing.catalogue.cells import yes_or_no
from app.importing.fields import Fields
from app.institution.text import MISSING, fold

REQUIREMENTS = ("prerequisites", "corequisites", "strict_corequisites")
_LISTS = (*REQUIREMENTS, "terms_offered", "equivalent_to")
_OPEN_END = re.compile(r"(\b(and|or|of|in|with)|[,;(&|:])$", re.IGNORECASE)
_OPENING = re.compile(r"(and|or)\b", re.IGNORECASE)
_CHOICE = re.compile(r"\bor\b|\|", re.IGNORECASE)


@dataclass
class Entry:
    line: int
    cells: dict[str, str]


def gather_entries(fields: Fields, spelled: dict[str, str]) -> dict[str, Entry]:
    """A row with no id continues the one above. Rows with one id may each add a requisite or equivalent."""
    entries: dict[str, Entry] = {}
    course_id = ""
    for line, row in zip(fields.rows.index, fields.rows.to_dict("records"), strict=True):
        cells = {str(name): cell for name, cell in row.items()}
        own_id = cells.pop("course_id")
        course_id = spelled.get(own_id, own_id) or course_id
        if not course_id:
            raise fields.source.error(line, "the course_id is empty. Fill it in, or remove the row.")
        try:
            _qualify(cells)
        except ValueError as error:
            raise fields.source.error(line, f"the cell under concurrent {error}.") from None
        entry = entries.setdefault(course_id, Entry(line, cells))
        if not all([_extend(entry.cells, name, cell, continued=not own_id) for name, cell in cells.items()]):  # noqa: C419
            problem = f"{course_id!r} is listed twice with different details. Keep one row."
            raise fields.source.error(line, problem if own_id else "the course_id is empty. Fill it in.")
    return entries


def _qualify(cells: dict[str, str]) -> None:
    """A column of minimum grades, or of concurrency, is about the prerequisites on its row."""
    minimum, concurrent = cells.pop("minimum_grade", ""), yes_or_no(cells.pop("concurrent", ""))
    text = cells.get("prerequisites", "")
    qualifiers = [f"(minimum grade {minimum})"] * (fold(minimum) not in MISSING)
    qualifiers += ["(may be taken concurrently)"] * bool(concurrent)
    if qualifiers and fold(text) not in MISSING:
        opening = _OPENING.match(text)
        start = opening.end() if opening else 0
        cells["prerequisites"] = " ".join([text[:start], f"({text[start:].strip()})", *qualifiers]).strip()


def _extend(cells: dict[str, str], name: str, cell: str, continued: bool) -> bool:
    """False where the cell contradicts the entry."""
    before = cells[name]
    if not cell or not before or cell == before:
        cells[name] = before or cell
    elif name == "title" and continued:
        cells[name] = f"{before} {cell}"
    elif name not in _LISTS or (
        not continued and name in REQUIREMENTS and not _OPENING.match(cell) and _share_a_choice(before, cell)
    ):
        return False
    else:
        cells[name] = before + (" " if _OPEN_END.search(before) else "; ") + cell
    return True


def _share_a_choice(first: str, second: str) -> bool:
    """Whether one is the other with a further choice, as two editions of a rule are."""
    shorter, longer = sorted((first, second), key=len)
    return shorter in longer and bool(_CHOICE.search(longer))

"""Majors as a file states them: which a student had in which term."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from app.db.majors import History
from app.institution.text import MISSING, fold

UNDECLARED = ""
_UNDECLARED_NAMES = {"undeclared", "undecided", "und", "undc", "undl", "no major"}
_UNSTATED = MISSING | {"unknown", "missing"}


def major_columns(rows: pd.DataFrame) -> list[str]:
    return [name for name in ("major", "second_major") if name in rows]


def major_spellings(tables: Iterable[pd.DataFrame], stored: Collection[str]) -> dict[str, frozenset[str]]:
    """The majors in each cell. Names that differ only in case take the stored spelling, or else the commonest."""
    cells = Counter[str]()
    for rows in tables:
        for name in major_columns(rows):
            cells.update({str(cell): count for cell, count in rows[name].value_counts().items()})
    counts = Counter[str]()
    for cell, count in cells.items():
        counts.update(dict.fromkeys(_names_in(cell), count))
    spelled = {fold(name): name for name, _ in reversed(counts.most_common())}
    spelled |= {fold(name): name for name in stored}
    spelled |= dict.fromkeys(_UNDECLARED_NAMES, UNDECLARED)
    return {cell: frozenset(spelled[fold(name)] for name in _names_in(cell)) for cell in cells}


def stated_histories(rows: pd.DataFrame, spellings: dict[str, frozenset[str]]) -> dict[str, History]:
    """Every term that has a row. Where its cells are blank, it has no majors: they say nothing."""
    names = major_columns(rows)
    distinct = rows[["student_id", "term_order", *names]].drop_duplicates()
    found: dict[str, dict[int, frozenset[str]]] = defaultdict(dict)
    stated: frozenset[str]
    for student_id, term, *cells in zip(*(distinct[name].tolist() for name in distinct), strict=True):
        stated = found[student_id].get(term, frozenset())
        for cell in cells:
            stated |= spellings[cell]
        found[student_id][term] = stated
    ordered = {majors: _in_order(majors) for majors in {m for terms in found.values() for m in terms.values()}}
    return {student_id: {term: ordered[own[term]] for term in sorted(own)} for student_id, own in found.items()}


def _names_in(cell: str) -> list[str]:
    """`History; Physics` is two majors."""
    return [name.strip() for name in cell.split(";") if fold(name) not in _UNSTATED]


def _in_order(majors: frozenset[str]) -> tuple[str, ...]:
    """Undeclared counts only where it stands alone."""
    return tuple(sorted(majors - {UNDECLARED} or majors))

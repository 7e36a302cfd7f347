"""Students' majors, from a column of the transcripts or a file of their own."""

from collections import Counter

import pandas as pd

from app.db.bulk import major_columns
from app.importing.table import recode
from app.institution.text import MISSING, fold

_NO_MAJOR = MISSING | {"undeclared", "undecided", "und", "undc", "undl", "unknown", "no major"}


def latest_majors(rows: pd.DataFrame) -> pd.DataFrame:
    """student_id, major, term_order: the majors of each student's latest term that names any."""
    columns = []
    for name in major_columns(rows):
        major = recode(rows[name], lambda cell: None if fold(cell) in _NO_MAJOR else cell)
        columns.append(_latest(rows[["student_id", "term_order"]].assign(major=major).dropna()))
    latest = _latest(pd.concat(columns))
    # "History; Physics" is two majors.
    parts = [
        (student_id, major.strip(), term)
        for student_id, term, cell in latest.itertuples(index=False)
        for major in cell.split(";")
        if major.strip()
    ]
    counts = Counter(major for _, major, _ in parts)
    commonest = {fold(major): major for major, _ in reversed(counts.most_common())}
    spelled = {major: commonest[fold(major)] for major in counts}
    unique = sorted({(student_id, spelled[major], term) for student_id, major, term in parts})
    return pd.DataFrame(unique, columns=["student_id", "major", "term_order"])


def _latest(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.term_order == rows.groupby("student_id").term_order.transform("max")].drop_duplicates()

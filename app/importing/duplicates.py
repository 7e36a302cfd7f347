"""What several rows for one student, course and term mean."""

import numpy as np
import pandas as pd

from app.importing.options import Duplicates
from models.arrays import Array, changes
from models.errors import CoursecastError


def settle_repeats(name: str, rows: pd.DataFrame, policy: Duplicates | None) -> tuple[pd.DataFrame, str | None]:
    """The rows in stored order with their `attempt`, and a note on any that repeat."""
    term = pd.factorize(rows.term_order, sort=True)[0]
    parts = [rows.student_id.cat.codes.to_numpy(), term, rows.course_id.cat.codes.to_numpy()]
    key = np.ravel_multi_index(parts, [int(part.max(initial=0)) + 1 for part in parts])
    order = key.argsort(kind="stable")
    rows, key = rows.iloc[order], key[order]
    again, note = ~changes(key), None
    if again.any() and (policy == "keep" or (policy is None and is_log(rows))):
        note = f"{again.sum():,} rows repeat a student's course, and are kept as further attempts."
    elif again.any():
        values = [rows.points.fillna(np.inf), rows.credits.fillna(np.inf), rows.status.cat.codes]
        conflicts = np.flatnonzero(again & np.logical_or.reduce([changes(column.to_numpy()) for column in values]))
        if len(conflicts) and policy is None:
            raise _conflict(name, rows, conflicts)
        note = f"{again.sum():,} rows repeat a student's course in the same term, and are stored once."
        note += f" {len(conflicts):,} of them differ; the {policy} was kept." if len(conflicts) else ""
        kept = ~np.roll(again, -1) if policy == "last" else ~again
        rows, key = rows[kept], key[kept]
    return rows.assign(attempt=np.arange(len(key)) - key.searchsorted(key) + 1), note


def is_log(rows: pd.DataFrame) -> bool:
    """With no terms to tell them apart, or with only passes and fails, repeated rows are successive attempts."""
    judged = rows.status.isin(["passed", "failed"]).mean() > 0.5
    return not rows.term_order.any() or (judged and not rows.points[rows.status != "failed"].notna().any())


def _conflict(name: str, rows: pd.DataFrame, conflicts: Array) -> CoursecastError:
    lines = []
    for row in conflicts[:10]:
        pair = rows.iloc[[row - 1, row]]
        values = pair.grade.astype(object).fillna("blank")
        if pair.credits.nunique(dropna=False) > 1:
            values += pair.credits.map(" for {:g} credits".format)
        where = ", ".join(map(str, pair.iloc[0][["student_id", "course_id", "term"]]))
        lines.append(f"  lines {pair.index[0]} and {pair.index[1]}: {where}: {' and '.join(values)}\n")
    return CoursecastError(
        f"{name} has {len(conflicts):,} conflicting duplicates: rows for one student, course and term that differ.\n"
        f"{''.join(lines)}Correct them, or pass --duplicates keep (each is an attempt), first or last."
    )

"""What several rows for one student, course and term mean."""

import re

import numpy as np
import pandas as pd

from app.importing.options import Duplicates
from app.institution.terms import TermRules
from app.institution.text import fold
from models.arrays import Array, changes
from models.data.records import NO_TERM, Scale
from models.errors import CoursecastError

KEY = ["student_id", "term_order", "course_id"]
# Where more than this share of graded repeats only copy the row before, rows may be a course's units, not attempts.
COPIED_SHARE = 0.6
CONFLICTS_SHOWN = 10
# Attempts are in reverse where so many fails follow a pass, and so many times as many as the other way round.
FEWEST_BACKWARDS, BACKWARDS_RATIO = 10, 4
_COMPANION = re.compile(r"\b(lab|laboratory|recitation|discussion|tutorial)\b")


def settle_repeats(
    name: str, rows: pd.DataFrame, policy: Duplicates | None, scale: Scale, terms: TermRules
) -> tuple[pd.DataFrame, list[str]]:
    """The rows in stored order with their `attempt`, and notes on any that repeat. This empties `rows`."""
    order, again = _in_order(rows, np.arange(len(rows), dtype=np.int32))
    notes: list[str] = []
    if again.any():
        shared = again | np.roll(again, -1)
        repeats = _without_companions(rows.iloc[order[shared]].assign(place=order[shared]), notes)
        repeats = _settle(name, repeats, policy, rows, scale, terms, notes)
        course_ids = rows.course_id.cat.set_categories(repeats.course_id.cat.categories)
        course_ids.iloc[repeats.place.to_numpy()] = repeats.course_id.array
        rows["course_id"] = course_ids
        order, again = _in_order(rows, np.concatenate([order[~shared], repeats.place.to_numpy()]))
    # A column at a time, so that a large file is never held twice.
    ordered = {column: rows.pop(column).array[order] for column in rows.columns.tolist()}
    attempt = np.arange(1, len(order) + 1, dtype=np.int32)
    attempt -= np.maximum.accumulate(np.where(again, 0, attempt - 1))
    return pd.DataFrame(ordered | {"attempt": attempt}, rows.index[order], copy=False), notes


def is_log(rows: pd.DataFrame) -> bool:
    """With no terms to tell them apart, or with only passes and fails, repeated rows are successive attempts."""
    judged = rows.status.isin(["passed", "failed"]).mean() > 0.5
    return not rows.term_order.any() or (judged and not (rows.points.notna() & (rows.status != "failed")).any())


def _in_order(rows: pd.DataFrame, places: Array) -> tuple[Array, Array]:
    """The `places` of rows, sorted by KEY, and whether each has the key of the one before it."""
    terms = np.sort(rows.term_order.unique())
    key = rows.student_id.cat.codes.to_numpy()[places].astype(np.int64)
    key *= len(terms)
    key += terms.searchsorted(rows.term_order.to_numpy()[places])
    key *= len(rows.course_id.cat.categories)
    key += rows.course_id.cat.codes.to_numpy()[places]
    order = places[key.argsort(kind="stable")]
    key.sort()
    return order, ~changes(key)


def _without_companions(repeats: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A lab listed under its lecture's id must not decide the course's result."""
    groups = [repeats[name] for name in KEY]
    points, credits = repeats.points.astype(float), repeats.credits.astype(float)
    titles = repeats.title.astype(str) if "title" in repeats else pd.Series("", repeats.index)
    titled = titles.isin([title for title in titles.unique() if _COMPANION.search(fold(title))])
    named_lab = titled & ~titled.groupby(groups).transform("all")
    uncredited = (credits == 0) & (credits.groupby(groups).transform("max") > 0) & (repeats.status != "withdrawn")
    credited_points = points.where(credits > 0).groupby(groups).transform("max")
    dropped = uncredited & (points.isna() | (points == credited_points))
    if dropped.any():
        notes.append(f"{dropped.sum():,} rows with no credits accompany a course's own row, and are not stored.")
    if (apart := named_lab & ~dropped).any():
        notes.append(f"{apart.sum():,} rows are a lab or the like under a course's id, and are stored as its `(lab)`.")
        course_ids = repeats.course_id.astype(str).mask(apart, repeats.course_id.astype(str) + " (lab)")
        known = pd.Index(sorted({*repeats.course_id.cat.categories, *course_ids}), dtype=object)
        repeats = repeats.assign(course_id=pd.Categorical(course_ids.astype(object), known))
    return repeats[~dropped.to_numpy()]


def _settle(
    name: str,
    repeats: pd.DataFrame,
    policy: Duplicates | None,
    rows: pd.DataFrame,
    scale: Scale,
    terms: TermRules,
    notes: list[str],
) -> pd.DataFrame:
    """`repeats` are those of all the `rows` that share a key."""
    sitting = _sittings(repeats)
    # `first` and `last` choose among a course's sittings. Otherwise each is an attempt.
    occasion = _occasions(repeats.assign(attempt=0 if policy in ("first", "last") else sitting), terms)
    order = np.lexsort((sitting, occasion))
    repeats, again = repeats.iloc[order], ~changes(occasion[order])
    if apart := int((repeats.duplicated(KEY).to_numpy() & ~again).sum()):
        notes.append(f"{apart:,} rows are a further sitting, topic or date of a course in one term, and are kept.")
    if not again.any():
        return repeats
    values = [changes(repeats[column].cat.codes.to_numpy()) for column in ("points", "credits", "status")]
    conflicts = np.flatnonzero(again & np.logical_or.reduce(values))
    if policy == "keep" or (policy is None and is_log(rows) and not _copied(repeats, again, conflicts, scale)):
        _refuse_newest_first(name, repeats, again)
        notes.append(f"{again.sum():,} rows repeat a student's course, and are kept as further attempts.")
        return repeats
    if len(conflicts) and policy is None:
        raise _conflict(name, repeats, conflicts)
    differing = f" {len(conflicts):,} of them differ; the {policy} was kept." if len(conflicts) else ""
    notes.append(f"{again.sum():,} rows repeat a student's course in the same term, and are stored once.{differing}")
    return repeats[~np.roll(again, -1) if policy == "last" else ~again]


def _occasions(repeats: pd.DataFrame, terms: TermRules) -> Array:
    """A number for each sitting of a course in a term: rows differ by number, date, or title and section."""
    parts = repeats[[*KEY, "attempt"]].copy()
    if terms.style == "dates":
        days = {label: terms.date_of(label) for label in repeats.term.dropna().unique()}
        parts["day"] = [str(days.get(label)) for label in repeats.term.tolist()]
    if "title" in repeats:
        groups = [repeats[name] for name in KEY]
        titles = repeats.title.map(fold).astype(str)
        topics = (titles != "").groupby(groups).transform("all")
        if "section" in repeats:
            topics &= repeats.section.groupby(groups).transform("nunique") > 1
        parts["topic"] = titles.where(topics, "")
    return np.asarray(parts.groupby(list(parts.columns)).ngroup())


def _sittings(repeats: pd.DataFrame) -> Array:
    """Each row's attempt, as the file numbers it; 0 where a row of the same course and term has no number."""
    if "attempt" not in repeats:
        return np.zeros(len(repeats))
    numbers = pd.to_numeric(repeats.attempt.astype(object), errors="coerce")
    return np.where(numbers.notna().groupby([repeats[name] for name in KEY]).transform("all"), numbers, 0)


def _refuse_newest_first(name: str, repeats: pd.DataFrame, again: Array) -> None:
    """Read backwards, every resit that was passed would look like a fail at the end."""
    passed, failed = ((repeats.status == status).to_numpy() for status in ("passed", "failed"))
    in_term = again & (repeats.term_order != NO_TERM).to_numpy()
    backwards = int((in_term & np.roll(passed, 1) & failed).sum())
    forwards = int((in_term & np.roll(failed, 1) & passed).sum())
    if backwards >= max(FEWEST_BACKWARDS, BACKWARDS_RATIO * forwards):
        raise CoursecastError(
            f"{name} seems to list a course's attempts newest first: {backwards:,} fails follow a pass in the same "
            "term. Sort the rows oldest first, or name the column that numbers them with --column attempt=HEADER."
        )


def _copied(repeats: pd.DataFrame, again: Array, conflicts: Array, scale: Scale) -> bool:
    """Whether rows copy a final grade for each unit of a course. Right or wrong answers repeat by themselves."""
    points = repeats.points.astype(float)
    graded = (points.notna() & ~points.isin([scale.worst, scale.best])).to_numpy()
    return bool(graded.mean() > 0.5 and 1 - len(conflicts) / again.sum() > COPIED_SHARE)


def _conflict(name: str, rows: pd.DataFrame, conflicts: Array) -> CoursecastError:
    lines = []
    for row in conflicts[:CONFLICTS_SHOWN]:
        pair = rows.iloc[[row - 1, row]]
        values = pair.grade.astype(object).fillna("blank")
        if pair.credits.nunique(dropna=False) > 1:
            values += pair.credits.astype(float).map(" for {:g} credits".format)
        where = ", ".join(map(str, pair.iloc[0][["student_id", "course_id", "term"]].dropna()))
        lines.append(f"  lines {pair.index[0]} and {pair.index[1]}: {where}: {' and '.join(values)}\n")
    return CoursecastError(
        f"{name} has {len(conflicts):,} conflicting duplicates: rows for one student, course and term that differ.\n"
        f"{''.join(lines)}Correct them, or pass --duplicates keep (each is an attempt), first or last."
    )

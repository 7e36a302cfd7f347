"""Course ids and what is known about them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from app.importing.table import join, recode, slices
from app.institution.rules import SimilarCourses
from app.institution.text import MISSING, fold, squeeze
from models.data.records import Course
from models.errors import CoursecastError


def one_spelling(stored: Iterable[str], counts: Mapping[str, int], policy: SimilarCourses | None) -> dict[str, str]:
    """New ids that differ from another only in case or spacing, each with the spelling that it merges into."""
    known = dict.fromkeys(stored)
    groups = defaultdict(list)
    for course_id in [*known, *sorted(counts.keys() - known, key=lambda new: (-counts[new], new))]:
        groups[squeeze(course_id)].append(course_id)
    similar = [ids for ids in groups.values() if len(ids) > 1 and ids[-1] not in known]
    if similar and policy is None:
        listed = "".join(f"\n  {' and '.join(map(repr, ids))}" for ids in similar[:20])
        more = f"\n  and {len(similar) - 20:,} more" if len(similar) > 20 else ""
        raise CoursecastError(
            f"Some course ids differ only in case or spacing:{listed}{more}\n"
            "Pass --similar-courses merge if each is one course, or --similar-courses keep if they are different."
        )
    return {new: ids[0] for ids in similar for new in ids if new not in known} if policy == "merge" else {}


def tell_institutions_apart(rows: pd.DataFrame, stored: Iterable[str], snapshot: bool) -> int:
    """Where several institutions use one course id, add each one's name to it. Returns how many ids that is."""
    known, counts = set(stored), rows.groupby("course_id").institution.nunique()
    suffixed = {course_id.rpartition(" (")[0] for course_id in known}
    shared = [course_id for course_id, count in counts.items() if count > 1 or course_id in suffixed]
    if not snapshot and (plain := sorted(known.intersection(shared) - suffixed)):
        raise CoursecastError(
            f"Several institutions use {plain[0]!r}, which is stored as one's. Import all rows with --snapshot."
        )
    suffix = pd.Series(
        pd.Categorical(rows.institution.astype(object).where(rows.course_id.isin(shared), "")), rows.index
    )
    rows["course_id"] = join([rows.course_id, recode(suffix, lambda name: name and f"({name})")], " ")
    return len(shared)


def courses_of_rows(
    rows: pd.DataFrame, catalogue: Mapping[str, Course], title_terms: Mapping[str, int]
) -> tuple[dict[str, Course], dict[str, int]]:
    """What transcripts say of each course, and the term of each title taken from them.

    They fill gaps in the catalogue. They also change a title that transcripts gave, unless that is of a later term.
    """
    found = {key: catalogue.get(key) or Course(key) for key in rows.course_id.unique().tolist()}
    for key, (_, names) in _latest(rows, "department").items():
        found[key] = replace(found[key], department=found[key].department or names[0])
    for key, (_, amounts) in _latest(rows, "credits").items():
        if found[key].credits is None:
            found[key] = replace(found[key], credits=amounts[0])
    dated = {}
    for key, (term, titles) in _latest(rows, "title").items():
        stored = found[key].title
        if stored is None or (key in title_terms and term >= title_terms[key]):
            found[key], dated[key] = replace(found[key], title=stored if stored in titles else titles[0]), term
    return found, dated


def _latest(rows: pd.DataFrame, name: str) -> dict[str, tuple[int, list[Any]]]:
    """For each course, the last term in which the column says something, and what it says, commonest first."""
    if name not in rows or rows.empty:
        return {}
    keys = ["course_id", "term_order", name]
    counts = pd.concat(part.groupby(keys).size() for part in slices(rows)).groupby(keys).sum().reset_index(name="rows")
    stated = counts[counts[name].isin([value for value in counts[name].unique() if fold(str(value)) not in MISSING])]
    last = stated[stated.term_order == stated.groupby("course_id").term_order.transform("max")]
    found: dict[str, tuple[int, list[Any]]] = {}
    for key, term, value, _ in last.sort_values("rows", ascending=False, kind="stable").itertuples(index=False):
        found.setdefault(key, (term, []))[1].append(value)
    return found

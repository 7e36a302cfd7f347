"""Course ids and what is known about them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from app.importing.fields import Fields
from app.importing.meaning import credits_of
from app.importing.table import join, recode
from app.institution.rules import SimilarCourses
from app.institution.terms import TermRules
from app.institution.text import MISSING, fold, squeeze
from models.data.records import Course, Requisite
from models.data.vocabulary import current_ids
from models.errors import CoursecastError

_YES, _NO = {"yes", "y", "true", "1", "x", "retired"}, {"no", "n", "false", "0", ""}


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


def courses_of_rows(rows: pd.DataFrame, catalogue: Mapping[str, Course]) -> dict[str, Course]:
    """What transcripts say of each course, as of its latest term. It only fills gaps in the catalogue."""
    latest = rows[rows.term_order == rows.groupby("course_id").term_order.transform("max")].drop_duplicates("course_id")
    names = [name for name in ("title", "department", "credits") if name in rows]
    found = {}
    for course_id, *values in latest[["course_id", *names]].itertuples(index=False):
        course = catalogue.get(course_id) or Course(course_id)
        given = {name: value for name, value in zip(names, values, strict=True) if fold(str(value)) not in MISSING}
        found[course_id] = replace(course, **{n: value for n, value in given.items() if getattr(course, n) is None})
    return found


def read_catalogue_file(
    fields: Fields, catalogue: Mapping[str, Course], terms: TermRules, policy: SimilarCourses | None
) -> dict[str, Course]:
    """The file's courses. A column that it lacks leaves what is stored; an empty cell clears it."""
    rows, source, prefix = fields.rows, fields.source, fields.options.course_prefix
    parsers: dict[str, Any] = {
        "title": lambda text: text or None,
        "department": lambda text: text or None,
        "equivalent_to": lambda text: None if fold(text) in MISSING else prefix + text,
        "retired": _yes_or_no,
        "terms_offered": lambda text: _seasons(text, terms),
        "prerequisites": lambda text: _prerequisites(text, prefix),
    }
    columns = {name: source.parsed(rows[name], name, parse) for name, parse in parsers.items() if name in rows}
    mentioned = [*columns.get("equivalent_to", {}).values()]
    mentioned += [key for groups in columns.get("prerequisites", {}).values() for group in groups for key in group]
    own = dict.fromkeys(filter(None, mentioned), 0) | dict.fromkeys(rows.course_id.unique().tolist(), 1)
    spelled = one_spelling(catalogue, own, policy)
    known = catalogue.keys() | set(rows.course_id.unique()) | spelled.keys()
    credits = credits_of(fields)
    found: dict[str, Course] = {}
    for place, (line, row) in enumerate(zip(rows.index, rows.to_dict("records"), strict=True)):
        values = {name.replace("terms_offered", "seasons"): meanings[row[name]] for name, meanings in columns.items()}
        if "credits" in rows:
            values["credits"] = None if pd.isna(credits[place]) else float(credits[place])
        if groups := values.get("prerequisites"):
            if strangers := [key for group in groups for key in group if key not in known]:
                problem = f"the prerequisite {strangers[0]!r} is no known course. Add a row for it, or remove it."
                raise source.error(line, problem)
            values["prerequisites"] = tuple(
                tuple(Requisite(spelled.get(key, key)) for key in group) for group in groups
            )
        if other := values.get("equivalent_to"):
            if other not in known:
                raise source.error(line, f"the equivalent {other!r} is no known course. Add a row for it.")
            values["equivalent_to"] = spelled.get(other, other)
        course_id = spelled.get(row["course_id"], row["course_id"])
        course = replace(catalogue.get(course_id) or Course(course_id), **values)
        if found.setdefault(course_id, course) != course:
            raise source.error(line, f"{course_id!r} is listed twice with different details. Keep one row.")
    if "retired" in rows and "equivalent_to" in rows:
        _check_direction(source.name, found, {**catalogue, **found})
    return found


def _check_direction(name: str, listed: Mapping[str, Course], catalogue: Mapping[str, Course]) -> None:
    """Equivalent courses go by the code that they point to, so it must be the one in use."""
    for course_id, current in current_ids(catalogue).items():
        if course_id in listed and not listed[course_id].retired and catalogue[current].retired:
            raise CoursecastError(
                f"{name}: {course_id!r} is in use, but points to the retired {current!r}. "
                "Give `equivalent_to` on the old code's row."
            )


def _yes_or_no(text: str) -> bool:
    if fold(text) not in _YES | _NO:
        raise ValueError("is neither yes nor no")
    return fold(text) in _YES


def _seasons(text: str, terms: TermRules) -> tuple[int, ...]:
    if fold(text) in MISSING | {"all", "any"}:
        return ()
    names = [name for name in re.split(r"[;,/|&]|\band\b", fold(text)) if name.strip()]
    return tuple(sorted({season for name in names for season in terms.seasons_named(name)}))


def _prerequisites(text: str, prefix: str) -> tuple[tuple[str, ...], ...]:
    """`A; B or C` and `A and (B or C)` both need A, and one of B and C."""
    if fold(text) in MISSING:
        return ()
    groups: list[tuple[str, ...]] = []
    for clause in text.split(";"):
        parts = [part.strip() for part in re.split(r",|&|\s+and\s+", clause, flags=re.IGNORECASE) if part.strip()]
        for part in parts:
            choices = re.split(r"\||\s+or\s+", part, flags=re.IGNORECASE)
            bracketed = part.startswith("(") and part.endswith(")")
            if part.count("(") != part.count(")") or (len(choices) > 1 and len(parts) > 1 and not bracketed):
                raise ValueError("can be read two ways. Write it as `A; B or C`, with ; between the things all needed")
            if bracketed:
                choices = re.split(r"\||\s+or\s+", part[1:-1], flags=re.IGNORECASE)
            groups.append(tuple(prefix + choice.strip() for choice in choices))
    return tuple(groups)

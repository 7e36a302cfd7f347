"""Courses that are one course under several codes."""

import re
from collections.abc import Mapping
from dataclasses import replace

from app.importing.catalogue.mentions import Mentions
from app.institution.text import MISSING, fold
from models.data.records import Course
from models.data.vocabulary import current_ids
from models.errors import CoursecastError


def named_equivalents(text: str, mentions: Mentions) -> list[str]:
    """Raises ValueError, with a whole sentence, for a code that is not known."""
    names = [text] if mentions.with_id(text) else re.split(r"[,;/|&]|\s(?:and|or)\s", text, flags=re.IGNORECASE)
    names = [] if fold(text) in MISSING else [name.strip() for name in names if name.strip()]
    if strangers := [name for name in names if not mentions.with_id(name)]:
        raise ValueError(f"the equivalent {strangers[0]!r} is no known course. Add a row for it.")
    return list(dict.fromkeys(mentions.with_id(name)[0] for name in names))


def link_equivalents(named: Mapping[str, list[str]], catalogue: Mapping[str, Course]) -> dict[str, Course]:
    """A course points to the one that it names. Where one names several, its whole group points to one of them."""
    others = {key: [other for other in own if other != key] for key, own in named.items()}
    links = {key: own[0] if own else None for key, own in others.items()}
    for group in _groups(others):
        if any(len(others.get(key, ())) > 1 for key in group):
            head = min(group, key=lambda key: (catalogue[key].retired, bool(others.get(key)), key))
            links |= {key: head for key in group if key != head}
            links |= {head: None} if head in links else {}
    return {key: replace(catalogue[key], equivalent_to=other) for key, other in links.items()}


def check_direction(name: str, listed: Mapping[str, Course], catalogue: Mapping[str, Course]) -> None:
    """Equivalent courses go by the code that they point to, so it must be the one in use."""
    for course_id, current in current_ids(catalogue).items():
        if course_id in listed and not listed[course_id].retired and catalogue[current].retired:
            raise CoursecastError(
                f"{name}: {course_id!r} is in use, but points to the retired {current!r}. "
                "Give `equivalent_to` on the old code's row."
            )


def _groups(others: Mapping[str, list[str]]) -> set[frozenset[str]]:
    group_of: dict[str, frozenset[str]] = {}
    for key, own in others.items():
        group = frozenset[str]().union(*(group_of.get(member, {member}) for member in (key, *own)))
        group_of |= dict.fromkeys(group, group)
    return set(group_of.values())

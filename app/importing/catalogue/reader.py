"""From a catalogue's entries to courses."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from app.importing.catalogue import cells
from app.importing.catalogue.cycles import find_cycle
from app.importing.catalogue.entries import REQUIREMENTS, Entry, gather_entries
from app.importing.catalogue.equivalents import check_direction, link_equivalents, named_equivalents
from app.importing.catalogue.logic import Rule
from app.importing.catalogue.mentions import Mentions
from app.importing.catalogue.requisites import read_requirement
from app.importing.courses import one_spelling
from app.importing.fields import Fields
from app.importing.table import Source
from app.institution.rules import Rules
from models.data.records import Course
from models.errors import CoursecastError

_PLAIN: dict[str, Callable[[str], Any]] = {
    "title": lambda text: text or None,
    "department": lambda text: text or None,
    "credits": cells.credits,
    "retired": lambda text: bool(cells.yes_or_no(text)),
    "repeatable": cells.repeatable,
    "capacity": cells.capacity,
}
# A course's conditions are a line for each column that was not wholly understood, under these headings.
_HEADINGS = {"prerequisites": "Prerequisites: ", "corequisites": "Co-requisites: ", "terms_offered": "Offered: "}


def read_catalogue_file(
    fields: Fields, stored: Mapping[str, Course], rules: Rules, notes: list[str]
) -> dict[str, Course]:
    """The file's courses. A column that it lacks leaves what is stored; an empty cell clears it."""
    source, own_ids = fields.source, dict.fromkeys(filter(None, fields.rows.course_id.unique().tolist()), 1)
    entries = gather_entries(fields, one_spelling(stored, own_ids, rules.similar_courses))
    listed = {key: _plain(stored.get(key) or Course(key), entry, source, rules) for key, entry in entries.items()}
    keys = {entry.cells["key"]: key for key, entry in entries.items() if entry.cells.get("key")}
    mentions = Mentions({**stored, **listed}, keys, fields.options.course_prefix)
    understood: Counter[str] = Counter()
    for key, entry in entries.items():
        listed[key] = _with_requirements(listed[key], entry, mentions, rules, understood)
    if "equivalent_to" in fields.rows:
        named = {key: _equivalents(entry, mentions, source) for key, entry in entries.items()}
        listed |= link_equivalents(named, {**stored, **listed})
        if "retired" in fields.rows:
            check_direction(source.name, listed, {**stored, **listed})
    if understood and (cycle := find_cycle({**stored, **listed}, listed)):
        raise CoursecastError(
            f"{source.name} has a cycle of prerequisites, which no student could meet: {' needs '.join(cycle)}. "
            "Remove one of them, or list courses that are taken together as corequisites."
        )
    changed = sum(course != stored.get(key) for key, course in listed.items())
    notes.append(f"The catalogue lists {len(entries):,} courses; {changed:,} are new or changed.")
    if understood:
        notes.append(
            f"Of {understood.total():,} prerequisite and co-requisite rules, {understood['whole']:,} were understood, "
            f"{understood['part']:,} in part and {understood['none']:,} not at all. "
            "What was not is shown to advisers as text, and blocks nothing."
        )
    return listed


def _plain(course: Course, entry: Entry, source: Source, rules: Rules) -> Course:
    def read(name: str, reader: Callable[[str], Any]) -> Any:
        try:
            return reader(entry.cells[name])
        except ValueError as error:
            raise source.error(entry.line, f"the {name} {entry.cells[name][:60]!r} {error}.") from None

    course = replace(course, **{name: read(name, reader) for name, reader in _PLAIN.items() if name in entry.cells})
    if "terms_offered" not in entry.cells:
        return course
    seasons, exact = read("terms_offered", lambda text: cells.seasons(text, rules.terms))
    return _with_condition(
        replace(course, seasons=seasons), "terms_offered", "" if exact else entry.cells["terms_offered"]
    )


def _with_requirements(
    course: Course, entry: Entry, mentions: Mentions, rules: Rules, understood: Counter[str]
) -> Course:
    for name, columns in (("prerequisites", REQUIREMENTS[:1]), ("corequisites", REQUIREMENTS[1:])):
        if not entry.cells.keys() & columns:
            continue
        text = "; ".join(filter(None, map(entry.cells.get, columns)))
        rule = read_requirement(text, course.course_id, mentions, rules.grading)
        if rule != Rule():
            understood["whole" if rule.exact else "part" if rule.groups else "none"] += 1
        if name == "prerequisites":
            course = replace(course, prerequisites=rule.groups)
        else:
            course = replace(course, corequisites=rule.concurrently().groups)
        course = _with_condition(course, name, "" if rule.exact else text)
    return course


def _with_condition(course: Course, column: str, text: str) -> Course:
    stored = (course.conditions or "").splitlines()
    lines = {heading: line for heading in _HEADINGS.values() for line in stored if line.startswith(heading)}
    lines[_HEADINGS[column]] = text and _HEADINGS[column] + " ".join(text.split())
    return replace(course, conditions="\n".join(filter(None, map(lines.get, _HEADINGS.values()))) or None)


def _equivalents(entry: Entry, mentions: Mentions, source: Source) -> list[str]:
    try:
        return named_equivalents(entry.cells["equivalent_to"], mentions)
    except ValueError as error:
        raise source.error(entry.line, str(error)) from None

"""One import: transcripts, majors and a catalogue, in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from sqlalchemy import Connection

from app.db import bulk
from app.db.catalogue import read_catalogue, write_courses, write_rules
from app.db.students import erased_among
from app.importing import meaning
from app.importing.agreement import agreed_rules, check_same_timing
from app.importing.courses import courses_of_rows, one_spelling, read_catalogue_file, tell_institutions_apart
from app.importing.duplicates import is_log
from app.importing.fields import Fields
from app.importing.majors import latest_majors
from app.importing.renumbering import Renumbering, find_renumberings
from app.importing.table import recode
from app.institution.grading import Meaning
from app.institution.rules import Rules
from models.data.records import Course
from models.errors import CoursecastError

# Called with the rows written so far and the rows to write.
RowProgress = Callable[[int, int], None]


@dataclass
class Summary:
    rules: Rules
    students: int = 0
    courses: int = 0
    terms: list[str] = field(default_factory=list)
    grades: dict[str, tuple[Meaning, int]] = field(default_factory=dict)
    changes: bulk.Changes | None = None
    notes: list[str] = field(default_factory=list)
    renumberings: list[Renumbering] = field(default_factory=list)

    @property
    def rows_to_confirm(self) -> int:
        """The rows removed, if they are over a twentieth of those stored: more than corrections would remove."""
        changes = self.changes or bulk.Changes()
        return changes.removed if changes.removed * 19 > changes.changed + changes.unchanged else 0


def run_import(
    connection: Connection,
    transcripts: Fields | None,
    majors: Fields | None = None,
    catalogue: Fields | None = None,
    snapshot: bool = False,
    progress: RowProgress = lambda done, total: None,
) -> Summary:
    """The caller commits, or rolls back for a dry run."""
    given = [fields for fields in (transcripts, majors, catalogue) if fields]
    summary = Summary(agreed_rules(connection, given[0].options, snapshot and transcripts is not None))
    rules, stored = summary.rules, read_catalogue(connection)
    courses = dict(stored)
    for fields in given:
        rules.terms = meaning.settle_terms(fields, rules.terms)
    if transcripts:
        courses |= _import_transcripts(connection, transcripts, stored, summary, snapshot, progress)
    if majors:
        _import_majors(connection, majors.rows.assign(term_order=meaning.term_places(majors, rules.terms)), summary)
    if catalogue:
        listed = read_catalogue_file(catalogue, courses, rules.terms, rules.similar_courses)
        changed = sum(course != courses.get(course_id) for course_id, course in listed.items())
        summary.notes.append(f"The catalogue lists {len(listed):,} courses; {changed:,} are new or changed.")
        courses |= listed
    write_courses(connection, (course for course_id, course in courses.items() if course != stored.get(course_id)))
    write_rules(connection, rules)
    summary.renumberings = find_renumberings(connection, courses)
    return summary


def _import_transcripts(
    connection: Connection,
    fields: Fields,
    stored: dict[str, Course],
    summary: Summary,
    snapshot: bool,
    progress: RowProgress,
) -> dict[str, Course]:
    rules, rows = summary.rules, fields.rows
    if erased := erased_among(connection, rows.student_id.cat.categories.tolist()):
        fields.rows = rows = rows[~rows.student_id.isin(erased)]
        summary.notes.append(f"{len(erased):,} erased students were left out.")
    if "institution" in rows and (pooled := rows.institution.nunique()) > 1:
        summary.notes.append(
            f"{pooled} institutions are pooled, so course lists can mix them. Advise from a database each."
        )
    if "institution" in rows and (shared := tell_institutions_apart(rows, stored, snapshot)):
        summary.notes.append(f"{shared:,} course ids are used by several institutions, whose names were added to them.")
    counts = {str(course_id): count for course_id, count in rows.course_id.value_counts().items() if count}
    spelled = one_spelling(stored, counts, rules.similar_courses)
    rows["course_id"] = recode(rows.course_id, lambda course_id: spelled.get(course_id, course_id))
    found = meaning.read_attempts(fields, rules.grading, rules.terms)
    rows, written = found.rows, 0
    if not snapshot and (rows.status != "transfer").any():
        check_same_timing(connection, bool(rows.term_order.any()))

    def advance(count: int) -> None:
        nonlocal written
        written += count
        progress(written, len(rows))

    # A file with no credits column says nothing about credits, so the stored ones stay.
    compared = ["term", "grade", "points", "status", *(["credits"] if "credits" in fields.rows else [])]
    summary.changes = bulk.merge_attempts(connection, rows, compared, snapshot, not snapshot and is_log(rows), advance)
    if summary.changes.overwritten:
        raise CoursecastError(
            f"{fields.source.name} differs from {summary.changes.overwritten:,} stored results. In a log, these "
            "could be new attempts or corrections. Import each student's whole log, or all rows with --snapshot."
        )
    summary.students, summary.courses = rows.student_id.nunique(), rows.course_id.nunique()
    summary.terms = rows.drop_duplicates("term_order").sort_values("term_order").term.dropna().tolist()
    summary.grades = found.grades
    summary.notes += found.notes
    if bulk.major_columns(rows):
        _import_majors(connection, rows, summary)
    return courses_of_rows(rows, stored)


def _import_majors(connection: Connection, rows: pd.DataFrame, summary: Summary) -> None:
    latest = latest_majors(rows)
    changed, strangers = bulk.merge_majors(connection, latest)
    summary.notes.append(
        f"{latest.student_id.nunique():,} students have one of {latest.major.nunique():,} majors; "
        f"{changed:,} are new or changed."
        + (f" {strangers:,} have no transcript and were left out." if strangers else "")
    )

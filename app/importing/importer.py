"""One import: transcripts, majors and a catalogue, in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.db import bulk
from app.db.catalogue import mark_listed, read_catalogue, revise, write_courses, write_rules
from app.db.erasure import erased_among
from app.db.terms import term_sizes
from app.importing import guards, meaning
from app.importing.agreement import agreed_rules, check_same_timing
from app.importing.completions import merge_completions
from app.importing.courses import courses_of_rows, one_spelling, read_catalogue_file, tell_institutions_apart
from app.importing.declarations import merge_declarations
from app.importing.duplicates import is_log
from app.importing.fields import Fields
from app.importing.majors import major_columns
from app.importing.renumbering import Renumbering, find_renumberings
from app.importing.table import recode
from app.institution.grading import Meaning
from app.institution.rules import Rules
from models.data.records import Course
from models.data.terms import Present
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
    present: Present = field(default_factory=Present)
    # What must be confirmed before the import may be committed.
    doubts: list[guards.Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    renumberings: list[Renumbering] = field(default_factory=list)


def run_import(
    connection: Connection,
    transcripts: Fields | None,
    majors: Fields | None = None,
    catalogue: Fields | None = None,
    completions: Fields | None = None,
    snapshot: bool = False,
    progress: RowProgress = lambda done, total: None,
) -> Summary:
    """The caller commits, or rolls back for a dry run."""
    given = [fields for fields in (transcripts, majors, completions, catalogue) if fields]
    summary = Summary(agreed_rules(connection, given[0].options, snapshot and transcripts is not None))
    rules, stored = summary.rules, read_catalogue(connection)
    courses = dict(stored)
    for fields in given:
        rules.terms = meaning.settle_terms(fields, rules.terms)
    before = after = term_sizes(connection)
    if transcripts:
        courses |= _import_transcripts(connection, transcripts, stored, summary, snapshot, progress)
        after = term_sizes(connection)
        summary.doubts += guards.new_strays(before, after, rules.terms)
    summary.present = Present.of(after, rules.coming_term)
    _import_majors(connection, transcripts, majors, summary)
    if completions:
        _import_completions(connection, completions, summary, snapshot)
    if catalogue:
        listed = read_catalogue_file(catalogue, courses, rules.terms, rules.similar_courses)
        changed = sum(course != courses.get(course_id) for course_id, course in listed.items())
        summary.notes.append(f"The catalogue lists {len(listed):,} courses; {changed:,} are new or changed.")
        courses |= listed
    write_courses(connection, (course for course_id, course in courses.items() if course != stored.get(course_id)))
    mark_listed(connection, listed if catalogue else [])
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
    changes, fields.rows = summary.changes, rows
    summary.doubts += guards.large_removal(
        "rows", changes.removed, changes.removed + changes.changed + changes.unchanged
    )
    if changes.added or changes.changed or changes.removed:
        revise(connection)
    return courses_of_rows(rows, stored)


def _import_majors(connection: Connection, transcripts: Fields | None, majors: Fields | None, summary: Summary) -> None:
    column = transcripts.rows if transcripts and major_columns(transcripts.rows) else None
    own_file = majors.rows.assign(term_order=meaning.term_places(majors, summary.rules.terms)) if majors else None
    if column is None and own_file is None:
        return
    changes = merge_declarations(connection, column, own_file, summary.present)
    summary.notes.append(
        f"{changes.students:,} students have one of {changes.majors:,} majors; {changes.changed:,} are new or changed."
        + _left_out(changes.left_out)
    )
    if changes.changed:
        revise(connection)


def _import_completions(connection: Connection, fields: Fields, summary: Summary, snapshot: bool) -> None:
    fields.source.refuse(fields.rows.term, lambda term: None if term else "a degree needs its term")
    rows = fields.rows.assign(term_order=meaning.term_places(fields, summary.rules.terms))
    changes = merge_completions(connection, rows, snapshot)
    summary.notes.append(
        f"{changes.graduates:,} students have a degree; {changes.changed:,} are new or changed."
        + _left_out(changes.left_out)
    )
    summary.doubts += guards.large_removal("degrees", changes.removed, changes.stored)
    if changes.changed:
        revise(connection)


def _left_out(count: int) -> str:
    return f" {count:,} have no transcript and were left out." if count else ""

"""One import: transcripts, majors, degrees and a catalogue, in one transaction."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from app.db import catalogue as stored_courses
from app.db.catalogue import revise, write_rules
from app.db.majors import awards_on_the_way, count_after, remove_declarations_after, unmatched_majors
from app.db.terms import term_sizes
from app.importing import guards
from app.importing.agreement import agreed_rules
from app.importing.catalogue import read_catalogue_file
from app.importing.completions import merge_completions
from app.importing.courses import courses_of_rows
from app.importing.declarations import merge_declarations
from app.importing.fields import Fields
from app.importing.identities import tell_students_apart
from app.importing.inputs import Inputs
from app.importing.majors import major_columns
from app.importing.renumbering import find_renumberings
from app.importing.summary import Summary
from app.importing.terms import settle_terms, term_places
from app.importing.transcripts import RowProgress, import_transcripts
from models.data.records import NO_TERM, YEAR, Course, Requisite
from models.data.terms import LONGEST_GAP, Present, has_started


def run_import(
    connection: Connection, inputs: Inputs, snapshot: bool = False, progress: RowProgress = lambda done, total: None
) -> Summary:
    """The caller commits, or rolls back for a dry run or over the summary's doubts."""
    transcripts = inputs.transcripts
    summary = Summary(agreed_rules(connection, inputs.given[0].options, snapshot and transcripts is not None))
    rules, stored = summary.rules, stored_courses.read_catalogue(connection)
    if settle_terms(connection, inputs.given, transcripts, rules):
        summary.notes.append("Stored rows were moved to the terms that they now fall in. Train again.")
    for fields in filter(None, (transcripts, inputs.majors, inputs.completions)):
        tell_students_apart(fields, rules)
    on_the_way = awards_on_the_way(connection, guards.SEVERAL_GRADUATES) if inputs.completions else []
    if transcripts:
        sizes = import_transcripts(connection, transcripts, stored, summary, snapshot, progress)
    else:
        sizes = term_sizes(connection)
    if has_started(rules.registration_term, sizes, Present.of(sizes).main_seasons):
        rules.registration_term = NO_TERM
    summary.present = Present.of(sizes, rules.held_term)
    rules.registration_term = summary.present.registration_term(sizes)
    seasons = {term % YEAR for term in sizes if term != NO_TERM}
    _import_majors_and_degrees(connection, inputs, seasons, summary, snapshot)
    if inputs.completions:
        summary.doubts += guards.certificates(on_the_way, awards_on_the_way(connection, guards.SEVERAL_GRADUATES))
    _import_courses(connection, inputs, stored, summary)
    write_rules(connection, rules)
    return summary


def _import_majors_and_degrees(
    connection: Connection, inputs: Inputs, seasons: Collection[int], summary: Summary, snapshot: bool
) -> None:
    # Old transcripts may be loaded first, with all degrees to this day.
    this_year = datetime.now(UTC).year * YEAR + summary.present.coming % YEAR
    horizon = max([this_year, summary.present.coming, *summary.present.strays]) + LONGEST_GAP
    has_own_dates = bool(summary.present.coming and (inputs.majors or inputs.completions))
    ahead = count_after(connection, horizon) if has_own_dates else 0
    unmatched = unmatched_majors(connection, guards.SEVERAL_GRADUATES)
    if has_own_dates and inputs.majors and snapshot:
        # No corrected file would cover a mistyped year.
        remove_declarations_after(connection, horizon)
    _import_majors(connection, inputs, seasons, summary)
    if inputs.completions:
        _import_completions(connection, inputs.completions, seasons, summary, snapshot)
    summary.doubts += guards.majors_named_apart(unmatched, unmatched_majors(connection, guards.SEVERAL_GRADUATES))
    if has_own_dates:
        label = summary.rules.terms.label(horizon)
        still_ahead = count_after(connection, horizon)
        summary.doubts += guards.majors_years_ahead(ahead, still_ahead, label)
        if still_ahead < ahead:
            summary.notes.append(f"{ahead - still_ahead:,} majors or degrees dated after {label} were removed.")
            revise(connection)


def _import_majors(connection: Connection, inputs: Inputs, seasons: Collection[int], summary: Summary) -> None:
    transcripts, majors = inputs.transcripts, inputs.majors
    column = transcripts.rows if transcripts and major_columns(transcripts.rows) else None
    own_file = majors.rows.assign(term_order=term_places(majors, summary.rules.terms, seasons)) if majors else None
    if column is None and own_file is None:
        return
    changes = merge_declarations(connection, column, own_file, summary.present)
    summary.notes.append(
        f"{changes.students:,} students have one of {changes.majors:,} majors; {changes.changed:,} are new or changed."
        + _left_out(changes.left_out)
    )
    if changes.changed:
        revise(connection)


def _import_completions(
    connection: Connection, fields: Fields, seasons: Collection[int], summary: Summary, snapshot: bool
) -> None:
    problem = "the term is empty. Give the term in which the degree was awarded, or remove the row"
    fields.source.refuse(fields.rows.term, lambda term: None if term else problem)
    rows = fields.rows.assign(term_order=term_places(fields, summary.rules.terms, seasons))
    changes = merge_completions(connection, rows, snapshot)
    summary.notes.append(
        f"{changes.graduates:,} students have a degree; {changes.changed:,} are new or changed."
        + _left_out(changes.left_out)
    )
    summary.doubts += guards.large_removal("degrees", changes.removed, changes.stored)
    if changes.changed:
        revise(connection)


def _import_courses(connection: Connection, inputs: Inputs, stored: dict[str, Course], summary: Summary) -> None:
    courses, listed = dict(stored), dict[str, Course]()
    stored_terms = stored_courses.read_title_terms(connection)
    title_terms: dict[str, int | None] = {}
    if inputs.transcripts:
        found, dated = courses_of_rows(inputs.transcripts.rows, stored, stored_terms)
        courses |= found
        title_terms |= dated
    if inputs.catalogue:
        listed = read_catalogue_file(inputs.catalogue, courses, summary.rules, summary.notes)
        courses |= listed
        title_terms |= dict.fromkeys(listed if "title" in inputs.catalogue.rows else ())
    summary.renumberings = find_renumberings(connection, courses)
    successors = {found.course_id: found.equivalent_to for found in summary.renumberings}
    courses = {key: replace(course, probable_successor=successors.get(key)) for key, course in courses.items()}
    stored_courses.write_courses(connection, (course for key, course in courses.items() if course != stored.get(key)))
    stored_courses.write_title_terms(connection, {k: t for k, t in title_terms.items() if t != stored_terms.get(k)})
    named = [needed.course_id for key in listed for needed in _requisites(courses[key])]
    stored_courses.mark_listed(connection, {*listed, *named, *(courses[key].equivalent_to or key for key in listed)})
    if summary.changes and summary.changes.removed:
        stored_courses.drop_unused_courses(connection)


def _requisites(course: Course) -> list[Requisite]:
    return [*group for group in course.prerequisites + course.corequisites]


def _left_out(count: int) -> str:
    return f" {count:,} have no transcript and were left out." if count else ""

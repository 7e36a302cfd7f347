"""A file of transcripts, merged into the stored rows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

import pandas as pd
from sqlalchemy import Connection

from app.db import bulk
from app.db.catalogue import read_rules, revise
from app.db.erasure import erased_among
from app.db.merge import Changes, Merge, add_students, read_student_ids
from app.db.tables import attempts
from app.db.terms import term_sizes
from app.importing import guards, identities
from app.importing.agreement import check_same_timing
from app.importing.courses import one_spelling, tell_institutions_apart
from app.importing.duplicates import is_log
from app.importing.fields import Fields
from app.importing.meaning import read_attempts
from app.importing.summary import GradeCount, Summary
from app.importing.table import recode, slices
from models.data.records import NO_TERM, YEAR
from models.data.terms import Present, TermSize
from models.errors import CoursecastError

# Called with the rows written so far and the rows to write.
RowProgress = Callable[[int, int], None]
Sizes = Mapping[int, TermSize]
# A file with this share of a term's results is the whole term, and a term with this share of its grades has closed.
NEARLY_ALL = 0.9


def import_transcripts(
    connection: Connection,
    fields: Fields,
    course_ids: Collection[str],
    summary: Summary,
    snapshot: bool,
    progress: RowProgress,
) -> Sizes:
    """Leaves `fields.rows` as they were stored. Returns the size of each stored term."""
    rules, student_ids = summary.rules, read_student_ids(connection)
    _settle_students(connection, fields, student_ids, summary)
    _settle_courses(fields, course_ids, summary, snapshot)
    summary.notes += read_attempts(fields, rules.grading, rules.terms)
    rows, written = fields.rows, 0
    if "institution" in rows and rules.shared_ids is None:
        identities.refuse_shared_ids(fields.source.name, rows)
    if not snapshot and (rows.status != "transfer").any():
        check_same_timing(connection, bool(rows.term_order.any()))

    def advance(count: int) -> None:
        nonlocal written
        written += count
        progress(written, len(rows))

    before, in_file = term_sizes(connection), _describe(rows, summary)
    add_students(connection, set(rows.student_id.unique().tolist()), student_ids)
    if bulk.has_attempts(connection):
        changes, after = _merge(connection, fields, summary, snapshot, before, in_file, advance)
    else:
        bulk.load(connection, attempts, rows, advance)
        bulk.analyse(connection, attempts)
        changes, after = Changes(added=len(rows)), in_file
    regraded = rules.grading.model_dump() != read_rules(connection).grading.model_dump()
    summary.changes = changes
    summary.doubts += guards.lost_results(changes, before, rules.terms, regraded and snapshot)
    summary.doubts += guards.new_strays(before, after, rules.terms)
    summary.doubts += guards.other_scales(rows, rules.grading.scale, before, after, rules.terms)
    if rules.terms.style == "seasons":
        summary.doubts += guards.seasons_out_of_order(rows, before, in_file)
        summary.doubts += guards.sessions_beside_terms(before, after, rules.terms)
    if not before:
        summary.doubts += guards.mostly_fails(rows, rules.grading.scale)
    if changes.added or changes.changed or changes.removed:
        revise(connection)
    return after


def _settle_students(connection: Connection, fields: Fields, stored: set[str], summary: Summary) -> None:
    prefix, listed = fields.options.student_prefix, set(fields.rows.student_id.unique().tolist())
    if erased := erased_among(connection, listed - stored, prefix):
        fields.rows = fields.rows[~fields.rows.student_id.isin(erased)]
        summary.notes.append(f"{len(erased):,} erased students were left out.")
        if namesakes := identities.namesakes(erased):
            advice = "To bring in one who was not erased, PUT an empty transcript for them and import again."
            summary.notes.append(f"One erasure may stand for only one of {', '.join(namesakes)}. {advice}")
    summary.doubts += guards.lost_zeros("student", identities.zero_twins(listed - erased, stored, prefix))


def _settle_courses(fields: Fields, stored: Collection[str], summary: Summary, snapshot: bool) -> None:
    rows, options = fields.rows, fields.options
    by_institution = "institution" in options.columns or options.preset == "midfield"
    if "institution" in rows and (by_institution or summary.rules.shared_ids == "separate"):
        if (pooled := rows.institution.nunique()) > 1:
            advice = "so course lists can mix them. Advise from a database each."
            summary.notes.append(f"{pooled} institutions are pooled, {advice}")
        if shared := tell_institutions_apart(rows, stored, snapshot):
            summary.notes.append(f"{shared:,} course ids are used by several institutions, whose names were added.")
    counts = {str(course_id): count for course_id, count in rows.course_id.value_counts().items() if count}
    spelled = one_spelling(stored, counts, summary.rules.similar_courses)
    rows["course_id"] = recode(rows.course_id, lambda course_id: spelled.get(course_id, course_id))
    summary.doubts += guards.lost_zeros("course", identities.zero_twins(counts, stored, options.course_prefix))


def _merge(
    connection: Connection,
    fields: Fields,
    summary: Summary,
    snapshot: bool,
    before: Sizes,
    in_file: Sizes,
    advance: Callable[[int], None],
) -> tuple[Changes, Sizes]:
    # A file with no credits column says nothing about credits, so the stored ones stay.
    compared = ["term", "grade", "points", "status", *(["credits"] if "credits" in fields.used else [])]
    merge = Merge(connection, fields.rows, compared, advance)
    changes = merge.changes
    if not snapshot:
        _refuse_overwriting(merge, fields, summary.rules.terms.style == "dates")
    merge.apply()
    if snapshot:
        merge.remove_missing(with_majors="major" in fields.rows)
    after = term_sizes(connection) if changes.added or changes.changed or changes.removed else before
    if not snapshot:
        # A summer's first result, or an early withdrawal, does not close the term before it.
        last_graded = _last_graded(_main_terms_begun(after))
        merge.remove_dropped(list(_listed_whole(after, in_file)), last_graded, of_listed_students=True)
        merge.remove_dropped(list(_closed(after, in_file, changes)), last_graded, of_listed_students=False)
        if changes.removed:
            merge.remove_rowless_students()
            summary.notes.append(f"{changes.removed:,} ungraded rows of closed terms were dropped, and are removed.")
            after = term_sizes(connection)
    merge.close()
    return changes, after


def _refuse_overwriting(merge: Merge, fields: Fields, dated: bool) -> None:
    overwritten = merge.overwritten_sittings() if dated else 0
    if is_log(fields.rows) or fields.options.duplicates == "keep":
        overwritten = overwritten or merge.overwritten_in_log()
    if overwritten:
        raise CoursecastError(
            f"{fields.source.name} differs from {overwritten:,} stored results. In a log, these "
            "could be new attempts or corrections. Import each student's whole log, or all rows with --snapshot."
        )


def _main_terms_begun(sizes: Sizes) -> Sizes:
    present = Present.of(sizes)
    return {
        term: size for term, size in sizes.items() if term % YEAR in present.main_seasons and term <= present.latest
    }


def _last_graded(sizes: Sizes) -> int:
    return max((term for term, size in sizes.items() if size.is_graded), default=NO_TERM)


def _listed_whole(stored: Sizes, in_file: Sizes) -> Iterator[int]:
    """Terms that have their grades, and that the file gives in full, so that what a student in it lacks was dropped."""
    last_graded = _last_graded(in_file)
    for term, size in stored.items():
        graded = size.is_graded or term < last_graded
        whole = term in in_file and in_file[term].finished >= NEARLY_ALL * size.finished > 0
        if term != NO_TERM and graded and whole and size.rows > in_file[term].rows:
            yield term


def _closed(stored: Sizes, in_file: Sizes, changes: Changes) -> Iterator[int]:
    """Terms in which nobody is still waiting for a grade, whether the file lists the student or not."""
    whole = set(_listed_whole(stored, in_file))
    graded_now = {term for term, own in changes.terms.items() if own.graded and term in stored}
    last_graded = _last_graded({term: stored[term] for term in graded_now})
    for term, size in stored.items():
        left = size.rows - (changes.terms[term].dropped if term in changes.terms else 0)
        settled = size.finished >= NEARLY_ALL * left and term in graded_now | whole
        moved_on = term in graded_now & whole and term < max(in_file)
        overtaken = last_graded - YEAR <= term < last_graded
        if term != NO_TERM and left > size.finished and (settled or moved_on or overtaken):
            yield term


def _describe(rows: pd.DataFrame, summary: Summary) -> dict[int, TermSize]:
    """Count what is stored, for the summary. Returns the size of each term in the file."""
    counts: Counter[tuple[int, str, str, float | None]] = Counter()
    labels: dict[int, str] = {}
    for part in slices(rows):
        sizes = part.groupby(["term_order", "grade", "status", "points"], dropna=False).size()
        for term, grade, status, points, size in sizes.reset_index().itertuples(index=False):
            counts[term, "" if pd.isna(grade) else grade, status, None if pd.isna(points) else points] += size
        firsts = part[["term_order", "term"]].drop_duplicates("term_order").dropna()
        labels = dict(zip(firsts.term_order.tolist(), firsts.term.tolist(), strict=True)) | labels
    grades, own, finished = Counter[tuple[str, str, float | None]](), Counter[int](), Counter[int]()
    for (term, grade, status, points), size in counts.items():
        grades[grade, status, points] += size
        own[term] += size * (status != "transfer")
        finished[term] += size * (status not in ("transfer", "in_progress"))
    summary.students, summary.courses = rows.student_id.nunique(), rows.course_id.nunique()
    summary.terms = [labels[term] for term in sorted(labels)]
    summary.grades = [GradeCount(*grade, size) for grade, size in grades.items()]
    return {term: TermSize(size, finished[term]) for term, size in own.items() if size}

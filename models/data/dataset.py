"""Everything that training reads."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.declarations import Declarations
from models.data.gaps import DegreeGaps, truncated_at, whole_careers
from models.data.records import FEWEST_GRADED, NO_TERM, SMALLEST_GROUP, YEAR, Course, Record, Scale, TermMajor
from models.data.repeats import find_repeats
from models.data.terms import Present, TermSize
from models.data.transcripts import CONCEALED, FAILED, IN_PROGRESS, PASSED, Transcripts, by_column, concatenate, encode
from models.data.vocabulary import Vocabulary
from models.errors import UnsupportedError

# A course is taken pass/fail in a term if fewer than this share of its passes have a grade, and most fails do.
GRADED_PASSES_SHARE = 0.25
# Where fewer students than this share ever changed major, the export has copied each one's last onto every row.
CHANGING_SHARE = 0.03
# Without degrees on record: the top tenth of those who left did finish, and so did any with 85% of their credits.
FINISHED_QUANTILE, FINISHING_SHARE, DEGREE_YEARS = 0.9, 0.85, 4


@dataclass
class Dataset:
    """The records before the coming term. Registrations for it are read when a question is asked."""

    rows: Transcripts
    vocabulary: Vocabulary
    calendar: Calendar
    scale: Scale
    present: Present
    # By student index, without their attempts.
    records: list[Record]
    # They serve only to match a file of groups, and are never stored with a model.
    student_ids: list[str]
    # For each course, the students with a grade, and those with a pass or a fail. Concealed rows count too.
    graded_students: Array
    judged_students: Array
    # If set, the majors and degrees in `records` count only before this term.
    cut: int = NO_TERM

    @cached_property
    def final_majors(self) -> list[list[str]]:
        return [(record.before(self.cut) if self.cut else record).final_majors for record in self.records]

    @cached_property
    def graduation_term(self) -> Array:
        """Of each student's first degree; NO_TERM without one."""
        terms = np.array([record.completions[0].term if record.completions else NO_TERM for record in self.records])
        return np.where(terms < self.cut, terms, NO_TERM) if self.cut else terms

    @cached_property
    def declarations(self) -> Declarations:
        return Declarations([record.declarations for record in self.records], self.vocabulary.input_major_index)

    @cached_property
    def declared_at_the_time(self) -> bool:
        """Whether declared majors are a history. If they are copies of the last one, learning from them would leak."""
        histories = [[own for own in record.declarations if own.major] for record in self.records]
        declared = [history for history in histories if history]
        changed = sum(any(own.major not in _first_majors(history) for own in history) for history in declared)
        return changed >= max(SMALLEST_GROUP, CHANGING_SHARE * len(declared))

    @property
    def taught(self) -> Array:
        """For each course, whether it has a row."""
        return np.bincount(self.rows.course, minlength=len(self.vocabulary)) > 0

    @cached_property
    def earned_credits(self) -> Array:
        return self.rows.earned_credits(self.vocabulary)

    @cached_property
    def finishing_credits(self) -> float:
        """Nearly as many as those who left with most. Zero where the records are shorter than a degree."""
        rows, latest = self.rows, self.present.latest
        left = (rows.last_term != NO_TERM) & (rows.last_term < latest)
        if left.sum() < SMALLEST_GROUP or rows.first_term[left].min() > latest - DEGREE_YEARS * YEAR:
            return 0.0
        return FINISHING_SHARE * float(np.quantile(self.earned_credits[left], FINISHED_QUANTILE))

    @cached_property
    def truncated_at(self) -> int:
        return NO_TERM if self.present.by_class_level else truncated_at(self.rows, self.graduation_term)

    @cached_property
    def degree_gaps(self) -> DegreeGaps:
        declared = [record.declared_majors for record in self.records]
        return DegreeGaps.find(self.rows.last_term, self.earned_credits, self.graduation_term, declared)

    @cached_property
    def followed(self) -> Array:
        """For each student, whether the records would show their whole way to a degree."""
        is_whole = whole_careers(self.rows, self.truncated_at, self.graduation_term != NO_TERM)
        return np.asarray(is_whole & self.degree_gaps.covered)

    @cached_property
    def finished(self) -> Array:
        """For each student, whether they have a degree or, where none are recorded, left with about enough for one."""
        if self.graduation_term.any() or not self.finishing_credits:
            return np.asarray((self.graduation_term != NO_TERM) & self.followed)
        return np.asarray((self.rows.last_term < self.present.latest) & (self.earned_credits >= self.finishing_credits))

    def often_declared(self) -> set[str]:
        counts = Counter(major for record in self.records for major in {own.major for own in record.declarations})
        return {major for major, students in counts.items() if major and students >= FEWEST_GRADED}

    def before(self, term: int) -> Dataset:
        """The data as it stood when `term` was coming."""
        rows = self.rows.where(self.rows.term < term)
        present = Present.of(_term_sizes(rows), term)
        earlier = replace(self, rows=rows, present=present, cut=term)
        # These are looked up by term, so the same ones serve.
        earlier.declarations = self.declarations
        return earlier


def build_dataset(
    chunks: Iterable[Mapping[str, Record]],
    taken_ids: Iterable[str],
    catalogue: Mapping[str, Course],
    scale: Scale,
    coming: int = NO_TERM,
) -> Dataset:
    """`chunks` map student ids to records; one is held at a time. `coming` is the operator's choice of term."""
    vocabulary = Vocabulary.build(taken_ids, catalogue)
    if not len(vocabulary):
        raise UnsupportedError("There are no transcripts yet. Run `coursecast import FILE` first.")
    student_ids: list[str] = []
    records, parts = [], []
    for chunk in chunks:
        student_ids += chunk
        records += [Record([], record.declarations, record.completions) for record in chunk.values()]
        parts.append(encode(by_column(list(chunk.values())), vocabulary, scale))
    rows = concatenate(parts)
    del parts
    present = Present.of(_term_sizes(rows), coming)
    if present.coming and rows.term.max() >= present.coming:
        rows = rows.where(rows.term < present.coming)
    _ungrade_pass_fail_courses(rows)
    graded = rows.where(np.isfinite(rows.grade)).students_by_course(len(vocabulary))
    judged = rows.where(np.isfinite(rows.passed)).students_by_course(len(vocabulary))
    _conceal_small_courses(rows, graded, judged)
    vocabulary.repeatable, vocabulary.retaken_below = find_repeats(rows, vocabulary.course_ids, catalogue)
    vocabulary.credits = _usual_credits(rows, vocabulary, catalogue)
    calendar = Calendar.build(present, np.append(np.unique(rows.term), present.coming))
    return Dataset(rows, vocabulary, calendar, scale, present, records, student_ids, graded, judged)


def _first_majors(history: list[TermMajor]) -> list[str]:
    return [declaration.major for declaration in history if declaration.term == history[0].term]


def _term_sizes(rows: Transcripts) -> dict[int, TermSize]:
    sizes = np.bincount(rows.term[rows.attended])
    finished = np.bincount(rows.term[rows.attended & (rows.status != IN_PROGRESS)], minlength=len(sizes))
    return {term: TermSize(int(sizes[term]), int(finished[term])) for term in np.flatnonzero(sizes).tolist()}


def _ungrade_pass_fail_courses(rows: Transcripts) -> None:
    """Where a pass is a P and a fail an F, the grades are mostly fails. They must not set the course's level."""
    passed, graded = rows.status == PASSED, np.isfinite(rows.grade)
    if graded[passed].all():
        return
    _, offering = np.unique((rows.course << 32) + rows.term, return_inverse=True)

    def graded_share(among: Array, group: Array, otherwise: Array | float) -> Array:
        all_rows, graded_rows = (np.bincount(group, own)[group] for own in (among, among & graded))
        return np.where(all_rows > 0, graded_rows / np.maximum(all_rows, 1), otherwise)

    of_passes = graded_share(passed, offering, otherwise=graded_share(passed, rows.course, otherwise=1))
    of_fails = graded_share(rows.status == FAILED, rows.course, otherwise=0)
    rows.grade[(of_passes < GRADED_PASSES_SHARE) & (of_fails > 2 * GRADED_PASSES_SHARE)] = np.nan


def _conceal_small_courses(rows: Transcripts, graded: Array, judged: Array) -> None:
    """Such a row still says that the course was taken. No weight can then depend on how it went."""
    rows.grade[(graded < FEWEST_GRADED)[rows.course]] = np.nan
    rows.status[(judged < FEWEST_GRADED)[rows.course] & np.isfinite(rows.passed)] = CONCEALED


def _usual_credits(rows: Transcripts, vocabulary: Vocabulary, catalogue: Mapping[str, Course]) -> list[float]:
    """The catalogue's, or else the rows' mean, or else that of the other courses."""
    stated = np.isfinite(rows.credits)
    counts = np.bincount(rows.course[stated], minlength=len(vocabulary))
    means = np.bincount(rows.course[stated], rows.credits[stated], len(vocabulary)) / np.where(counts, counts, np.nan)
    listed = np.array([catalogue[key].credits if key in catalogue else None for key in vocabulary.course_ids], float)
    credits = np.where(np.isnan(listed), means, listed)
    return list(np.nan_to_num(credits, nan=float(np.nanmean(credits))).tolist()) if np.nansum(credits) > 0 else []

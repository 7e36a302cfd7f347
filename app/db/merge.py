"""Merging a whole export into the stored rows, and counting by term what that does to them."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import pandas as pd
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    MetaData,
    Select,
    Table,
    and_,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    tuple_,
)

from app.db.bulk import analyse, load
from app.db.catalogue import revise
from app.db.tables import STUDENT_TABLES, attempts, declarations, sent_students, students
from models.data.records import NO_TERM, Status

_FINAL = attempts.c.status != Status.IN_PROGRESS
_JUDGED = attempts.c.status.in_([Status.PASSED, Status.FAILED])
_BLANK = ~_FINAL & attempts.c.grade.is_(None)
_IMPORTED = attempts.c.student_id.not_in(select(sent_students.c.student_id))
# Drops take no more than this share of a term or a course, or else only a few rows.
DROPPED_SHARE, FEW_DROPS = 0.3, 5


@dataclass
class TermChanges:
    added: int = 0
    # Rows in progress that got their result, and that were removed.
    graded: int = 0
    dropped: int = 0
    # Final results that went back to in progress, that became others, and that were removed.
    blanked: int = 0
    altered: int = 0
    removed: int = 0


@dataclass
class Changes:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    terms: dict[int, TermChanges] = field(default_factory=lambda: defaultdict(TermChanges))


class Merge:
    """The file's rows beside the stored ones. One pass finds those that differ, which on most nights are few."""

    def __init__(
        self, connection: Connection, rows: pd.DataFrame, compared: list[str], advance: Callable[[int], None]
    ) -> None:
        self.connection = connection.execution_options(preserve_rowcount=True)
        self.compared, self.changes = compared, Changes(unchanged=len(rows))
        self.incoming, self.differing = self._temporary("incoming"), self._temporary("differing")
        load(connection, self.incoming, rows, advance)
        analyse(connection, self.incoming)
        alike = [attempts.c[name].is_not_distinct_from(self.incoming.c[name]) for name in compared]
        unlike = select(self.incoming).where(~exists().where(_same_key(self.incoming), *alike))
        connection.execute(insert(self.differing).from_select(list(attempts.c.keys()), unlike))
        analyse(connection, self.differing)

    def overwritten_in_log(self) -> int:
        """Results that differ, where two of three signs say that it is a new attempt rather than a correction."""
        termless, repeats = attempts.c.term_order == NO_TERM, exists().where(attempts.alias().c.attempt > 1)
        new = self.differing.c
        ungraded = attempts.c.points.is_(None) | (new.points.is_(None) & (new.status == Status.PASSED))
        signs = or_(termless & ungraded, termless & repeats, ungraded & repeats)
        return self._overwritten(signs) or self._overwritten_by_part()

    def overwritten_sittings(self) -> int:
        """Results that differ in their date too."""
        return self._overwritten(attempts.c.term != self.differing.c.term)

    def apply(self) -> None:
        """Add the new rows, and update those that differ."""
        new, terms, same_key = self.differing, self.changes.terms, _same_key(self.differing)
        final = new.c.status != Status.IN_PROGRESS
        other = (attempts.c.status != new.c.status) | attempts.c.points.is_distinct_from(new.c.points)
        kinds = [func.count().filter(kind) for kind in (~_FINAL & final, _FINAL & ~final, _FINAL & final & other)]
        counts = select(new.c.term_order, *kinds).where(same_key).group_by(new.c.term_order)
        for term, graded, blanked, altered in self.connection.execute(counts):
            terms[term] = TermChanges(graded=graded, blanked=blanked, altered=altered)
        unstored = ~exists().where(same_key)
        counts = select(new.c.term_order, func.count()).where(unstored).group_by(new.c.term_order)
        for term, added in self.connection.execute(counts):
            terms[term].added = added
        values = {name: new.c[name] for name in self.compared}
        self.changes.changed = self.connection.execute(attempts.update().where(same_key).values(values)).rowcount
        adding = insert(attempts).from_select(list(attempts.c), select(new).where(unstored))
        self.changes.added = self.connection.execute(adding).rowcount
        self.changes.unchanged -= self.changes.added + self.changes.changed

    def remove_missing(self, with_majors: bool) -> None:
        """What a snapshot lacks. `with_majors`, a change of major goes with the last row of its term."""
        stored = self.connection.scalar(select(func.count()).select_from(attempts))
        if stored != self.changes.added + self.changes.changed + self.changes.unchanged:
            if with_majors:
                gone = _has_term_of_major(attempts) & ~_has_term_of_major(self.incoming)
                self.connection.execute(delete(declarations).where(gone))
            self._remove()
        self.remove_rowless_students()

    def remove_dropped(self, terms: Collection[int], last_graded: int, of_listed_students: bool) -> None:
        """Registrations in `terms` that never got a grade, and that the file lacks.

        From the term `last_graded` on, a course whose grades have yet to come keeps its rows.
        """
        if terms:
            listed = [exists().where(self.incoming.c.student_id == attempts.c.student_id)] if of_listed_students else []
            awaited = tuple_(attempts.c.term_order, attempts.c.course_id).in_(_awaiting_grades(last_graded))
            self._remove(attempts.c.term_order.in_(terms), _BLANK, ~awaited, *listed)

    def remove_rowless_students(self) -> None:
        for table in STUDENT_TABLES:
            if table not in (attempts, sent_students):
                rowless = ~exists().where(attempts.c.student_id == table.c.student_id)
                imported = table.c.student_id.not_in(select(sent_students.c.student_id))
                self.connection.execute(delete(table).where(rowless, imported))

    def close(self) -> None:
        for table in (self.incoming, self.differing):
            table.drop(self.connection)

    def _temporary(self, name: str) -> Table:
        columns = (Column(column.name, column.type, primary_key=column.primary_key) for column in attempts.c)
        table = Table(name, MetaData(), *columns, prefixes=["TEMPORARY"], sqlite_with_rowid=False)
        table.create(self.connection)
        return table

    def _remove(self, *conditions: ColumnElement[bool]) -> None:
        removal = delete(attempts).where(*conditions, ~exists().where(_same_key(self.incoming)), _IMPORTED)
        for term, status in self.connection.execute(removal.returning(attempts.c.term_order, attempts.c.status)):
            self.changes.removed += 1
            if status == Status.IN_PROGRESS:
                self.changes.terms[term].dropped += 1
            else:
                self.changes.terms[term].removed += 1

    def _overwritten(self, *signs: ColumnElement[bool]) -> int:
        differs = and_(_same_key(self.differing), _JUDGED, attempts.c.status != self.differing.c.status)
        return self.connection.execute(select(func.count()).where(differs, *signs)).scalar_one()

    def _overwritten_by_part(self) -> int:
        """Where all results are right or wrong, a file that has only some of them may hold the next attempts."""
        if not (overwritten := self._overwritten()):
            return 0
        marks = select(func.count(attempts.c.points.distinct())).where(attempts.c.status == Status.PASSED)
        lacking = select(attempts.c.attempt).where(~exists().where(_same_key(self.incoming))).limit(1)
        return (
            overwritten if self.connection.execute(marks).scalar_one() <= 1 and self.connection.scalar(lacking) else 0
        )


def read_student_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(students.c.student_id)))


def add_students(connection: Connection, listed: set[str], stored: set[str]) -> None:
    """One whom a request added is the student system's from the first import that lists them."""
    load(connection, students, pd.DataFrame({"student_id": sorted(listed - stored)}))
    for student_id in listed.intersection(connection.scalars(select(sent_students.c.student_id))):
        connection.execute(delete(sent_students).where(sent_students.c.student_id == student_id))
        revise(connection)


def _awaiting_grades(since: int) -> Select[int, str]:
    """Terms and courses that have no pass or fail yet, or too many blanks for them all to be drops."""
    judged, blank = func.count().filter(_JUDGED), func.count().filter(_BLANK)
    is_awaiting = (judged == 0) | ((blank > FEW_DROPS) & (blank > DROPPED_SHARE * func.count()))
    offering = attempts.c.term_order, attempts.c.course_id
    return (
        select(*offering).where(attempts.c.term_order >= since).group_by(*offering).having(is_awaiting).correlate(None)
    )


def _same_key(rows: Table) -> ColumnElement[bool]:
    return and_(*(column == rows.c[column.name] for column in attempts.primary_key))


def _has_term_of_major(rows: Table) -> ColumnElement[bool]:
    own = declarations.c
    return exists().where(rows.c.student_id == own.student_id, rows.c.term_order == own.term_order)

"""The rules of an import, held to agree with those of the rows already stored."""

from collections.abc import Callable

from pydantic import ValidationError
from sqlalchemy import Column, Connection, exists, select

from app.db.bulk import has_attempts
from app.db.catalogue import read_rules
from app.db.tables import attempts
from app.importing.options import Options
from app.institution.grading import Grading
from app.institution.rules import Rules
from app.institution.term_text import FILLER
from app.institution.terms import TermRules
from app.institution.text import fold, number, squeeze
from models.data.records import NO_TERM, Scale
from models.errors import CoursecastError


def agreed_rules(connection: Connection, options: Options, snapshot: bool) -> Rules:
    """The stored rules with this import's settings added. Only a snapshot may change what stored rows mean."""
    bound = has_attempts(connection)
    stored = read_rules(connection) if bound else Rules()
    options = options.with_preset(stored.grading)
    codes = {squeeze(code): meaning for code, meaning in (stored.grading.codes | options.grades).items()}
    scale, graded = _scale(options, stored.grading.scale), exists().where(attempts.c.points.is_not(None))
    if scale != stored.grading.scale and not snapshot and connection.scalar(select(graded)):
        raise CoursecastError(
            f"The stored grades are on the scale {stored.grading.scale}, and this import says {scale}. "
            "One database holds one scale. To correct it, import all rows again with --snapshot. "
            "Where the pass mark has changed over the years, add an `outcome` column that says who passed."
        )
    if off := [code for code, meaning in codes.items() if isinstance(meaning, float) and not scale.holds(meaning)]:
        raise CoursecastError(f"The points given for the grade {off[0].upper()!r} are outside the scale {scale}.")
    own_terms = options.terms.model_dump(exclude_unset=True)
    is_numbered = (options.terms.style or stored.terms.style) == "numbered"
    named = options.terms.seasons if is_numbered else _with_bare_names(options.terms.seasons)
    seasons = {"seasons": stored.terms.seasons | named}
    rules = Rules(
        grading=Grading(scale=scale, codes=codes),
        terms=TermRules.model_validate(stored.terms.model_dump() | own_terms | seasons),
        similar_courses=options.similar_courses or stored.similar_courses,
        shared_ids=options.shared_ids or stored.shared_ids,
        coming_term=stored.coming_term,
        registration_term=stored.registration_term,
    )
    if bound and not snapshot and (rules.shared_ids == "separate") != (stored.shared_ids == "separate"):
        raise CoursecastError("--shared-ids would change the stored students' ids. Import all rows with --snapshot.")
    if bound and not snapshot and codes != stored.grading.codes:
        _check_same(connection, attempts.c.grade, stored.grading.meaning, rules.grading.meaning)
    if bound and not snapshot and own_terms:
        _check_same(connection, attempts.c.term, stored.terms.place, rules.terms.place)
    return rules


def check_same_timing(connection: Connection, timed: bool) -> None:
    """Rows with terms would not match the same rows without, and so would be stored twice."""
    own = attempts.c.status != "transfer"
    alike = exists().where(own, attempts.c.term_order != NO_TERM if timed else attempts.c.term_order == NO_TERM)
    if connection.scalar(select(exists().where(own))) and not connection.scalar(select(alike)):
        raise CoursecastError(
            f"This import has {'terms' if timed else 'no terms'}, unlike the stored rows. "
            "Name the term's column with --column term=HEADER, or replace the stored rows with --snapshot."
        )


def _with_bare_names(seasons: dict[str, int]) -> dict[str, int]:
    """Terms are read without words such as Semester, so each season is known by the rest of its name too."""
    bare: dict[str, int] = {}
    for name, month in seasons.items():
        rest = squeeze(FILLER.sub(" ", fold(name)))
        if rest and rest != squeeze(fold(name)) and bare.setdefault(rest, month) != month:
            raise CoursecastError(
                f"Two seasons differ only in a word such as Semester or Trimester, as {name!r} does, and cannot be "
                "told apart. Give them other names in the export, or their starting dates."
            )
    # The names as given come first, since replies use the first name for each month.
    return seasons | {name: month for name, month in bare.items() if name not in seasons}


def _scale(options: Options, stored: Scale) -> Scale:
    changes: dict[str, object] = {} if options.pass_mark is None else {"pass_mark": options.pass_mark}
    if options.scale in ("letter", "letters"):
        stored = stored if stored.letters else Scale()
    elif options.scale is not None:
        ends = [number(end) for end in options.scale.split("..")]
        if len(ends) != 2 or None in ends:
            raise CoursecastError(f"The scale {options.scale!r} is not WORST..BEST, such as 0..100 or 5..1.")
        if options.pass_mark is None and (stored.letters or ends != [stored.worst, stored.best]):
            raise CoursecastError("A numeric scale needs the lowest passing grade too, such as --pass-mark=50.")
        changes |= {"worst": ends[0], "best": ends[1], "letters": False}
    if changes.get("letters", stored.letters):
        # Some schools count A+ above 4.
        changes["best"] = max(
            [stored.best, *(points for points in options.grades.values() if isinstance(points, float))]
        )
    try:
        return Scale.model_validate(stored.model_dump() | changes)
    except ValidationError as error:
        raise CoursecastError(
            f"That scale cannot be used: {error.errors()[0]['msg'].removeprefix('Value error, ')}."
        ) from None


def _check_same(
    connection: Connection, column: Column[str], old: Callable[[str], object], new: Callable[[str], object]
) -> None:
    for value in connection.scalars(select(column).where(column.is_not(None)).distinct()):
        try:
            same = old(value) == new(value)
        except ValueError:
            same = False
        if not same:
            raise CoursecastError(
                f"These settings change the meaning of the stored {column.name} {value!r}. "
                "To change it, import all rows again with --snapshot."
            )

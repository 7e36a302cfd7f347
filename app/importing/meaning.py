"""From fields as typed to attempts as stored."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from app import limits
from app.importing.duplicates import settle_repeats
from app.importing.fields import Fields
from app.importing.gradebook import refuse_ungraded_columns
from app.importing.table import look_up, numbers, recode
from app.importing.terms import term_places
from app.institution.grading import Grading, Meaning
from app.institution.terms import TermRules
from app.institution.text import MISSING, fold, number, squeeze
from models.data.records import NO_TERM, Status
from models.errors import CoursecastError

STATUSES = [*(status.value for status in Status), "skip"]
_CHOICES = 'grade points, or "passed", "failed", "withdrawn", "in_progress", "audit", "transfer" or "skip"'

# On a numeric scale with letter grades, these could be letters of that scale, and not what they usually are.
_LETTERS, _ALSO_LETTERS = {"a", "b", "c", "d", "e"}, {"s", "p", "f"}


def read_attempts(fields: Fields, grading: Grading, terms: TermRules) -> list[str]:
    """Turn `fields.rows` into attempts, in stored order. Returns notes on the rows that were not kept as they came."""
    rows, grades, notes = fields.rows, _grade_meanings(fields, grading), []
    points = numbers(rows.grade, {grade: meaning[0] for grade, (meaning, _) in grades.items()})
    status = look_up(rows.grade, {grade: STATUSES.index(meaning[1]) for grade, (meaning, _) in grades.items()}, np.int8)
    if "outcome" in rows:
        stated = look_up(rows.outcome, _outcome_meanings(fields), np.int8)
        status = np.where(stated < 0, status, stated)
        points = points.where(status <= STATUSES.index("failed"))
    fields.rows = rows = rows.assign(
        term_order=term_places(fields, terms),
        term=recode(rows.term, lambda term: term or None) if "term" in rows else _missing(rows),
        grade=recode(rows.grade, lambda grade: grade or None),
        points=points,
        status=pd.Categorical(STATUSES)[status],
        credits=_credits(fields) if "credits" in rows else _missing(rows),
    )
    if skipped := int((rows.status == "skip").sum()):
        fields.rows = rows = rows[rows.status != "skip"]
        notes.append(f"{skipped:,} rows were skipped, as the settings ask.")
    undated = rows.index[(rows.term_order == NO_TERM) & (rows.status != "transfer")]
    if rows.term_order.any() and len(undated):
        problem = f"the term is empty, as on {len(undated) - 1:,} more rows. Only transfer credit may have no term."
        raise fields.source.error(undated[0], problem)
    if fields.options.gradebook:
        refuse_ungraded_columns(rows, grading.scale, fields.options)
    fields.rows, repeated = settle_repeats(fields.source.name, rows, fields.options.duplicates, grading.scale, terms)
    return notes + repeated


def _missing(rows: pd.DataFrame) -> pd.Categorical[Any]:
    return pd.Categorical([None])[np.zeros(len(rows), np.int8)]


def _credits(fields: Fields) -> pd.Series[Any]:
    def parse(text: str) -> float | None:
        value = number(text)
        if fold(text) not in MISSING and (value is None or not 0 <= value <= limits.MOST_CREDITS):
            raise ValueError("is not a number of credits. To leave the column out, pass --column credits=")
        return value

    return numbers(fields.rows.credits, fields.source.parsed(fields.rows.credits, "value", parse))


def _doubtful_letters(grades: list[str], unknown: Collection[str], grading: Grading) -> list[str]:
    with_points = [code for code, meaning in grading.codes.items() if isinstance(meaning, float)]
    if grading.scale.letters or not _LETTERS & {squeeze(code).rstrip("+-") for code in (*unknown, *with_points)}:
        return []
    return [grade for grade in grades if squeeze(grade) in _ALSO_LETTERS - grading.codes.keys()]


def _grade_meanings(fields: Fields, grading: Grading) -> dict[str, tuple[Meaning, int]]:
    column, meanings, unknown = fields.rows.grade, {}, {}
    for grade, count in column.value_counts().loc[lambda counts: counts > 0].items():
        try:
            meanings[str(grade)] = grading.meaning(str(grade)), count
        except ValueError as error:
            unknown[str(grade)] = str(error)
    numeric = {grade: problem for grade, problem in unknown.items() if number(grade) is not None}
    if numeric:
        advice = "Correct it, or give its meaning under [grades] in the settings"
        if grading.scale.letters:
            advice = "Declare a numeric scale at the first import, such as --scale=0..100 --pass-mark=50"
        fields.source.refuse(column, lambda g: f"the grade {g!r} {numeric[g]}. {advice}" if g in numeric else None)
    if codes := [*unknown, *_doubtful_letters(list(meanings), unknown, grading)]:
        raise _unknown_codes(fields, column, codes, "grades", f"{_CHOICES}. The scale is {grading.scale}")
    scale = grading.scale
    heights = [(scale.height(points), n) for (points, _), n in meanings.values() if points is not None]
    if sum(n for _, n in heights) >= 20 and max(heights)[0] <= 0.2 and len(heights) > 2:
        raise CoursecastError(
            f"Every grade in {fields.source.name} is near the bottom of the scale {scale}. Is it on another?"
        )
    return meanings


def _outcome_meanings(fields: Fields) -> dict[str, int]:
    """An outcome overrules the grade's own status; -1 leaves it to the grade."""
    known = {
        "": "grade",
        "pass": "passed",
        "fail": "failed",
        **{status.replace("_", " "): status for status in STATUSES},
    }
    known |= {fold(outcome): meaning for outcome, meaning in fields.options.outcomes.items()}
    given = fields.rows.outcome.unique().tolist()
    if unknown := [outcome for outcome in given if fold(outcome) not in known]:
        choices = _CHOICES.replace("grade points, or", '"grade" to go by the grade, or')
        raise _unknown_codes(
            fields,
            fields.rows.outcome,
            unknown,
            "outcomes",
            f"{choices}. To leave the column out, pass --column outcome=",
        )
    return {
        outcome: -1 if known[fold(outcome)] == "grade" else STATUSES.index(known[fold(outcome)]) for outcome in given
    }


def _unknown_codes(
    fields: Fields, column: pd.Series[Any], codes: list[str], table: str, choices: str
) -> CoursecastError:
    rows = column[column.isin(codes)]
    counts, first = rows.value_counts(), {code: line for line, code in rows.drop_duplicates().items()}
    lines = [
        f'{json.dumps(code, ensure_ascii=False)} = "?"  # {counts[code]:,} rows, first on line {first[code]}'
        for code in codes[:100]
    ]
    more = [f"# and {len(codes) - 100:,} more; is this the right column?"] if len(codes) > 100 else []
    return CoursecastError(
        f"{fields.source.name} has unknown {table}. Add these lines to a settings file and pass it with --settings. "
        f'Replace each "?" with {choices}.\n\n' + "\n".join([f"[{table}]", *lines, *more])
    )

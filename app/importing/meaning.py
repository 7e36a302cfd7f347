"""From fields as typed to attempts as stored."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from app import limits
from app.importing.duplicates import settle_repeats
from app.importing.fields import Fields
from app.importing.headers import header_key
from app.importing.table import look_up, recode
from app.institution.grading import Grading, Meaning
from app.institution.terms import TermRules
from app.institution.text import MISSING, fold, number
from models.arrays import Array
from models.data.records import NO_TERM, Status
from models.errors import CoursecastError

STATUSES = [*(status.value for status in Status), "skip"]
_CHOICES = 'grade points, or "passed", "failed", "withdrawn", "in_progress", "audit", "transfer" or "skip"'


@dataclass
class Interpreted:
    rows: pd.DataFrame
    # Each grade as typed: its meaning, and its number of rows.
    grades: dict[str, tuple[Meaning, int]]
    notes: list[str] = field(default_factory=list)


def settle_terms(fields: Fields, rules: TermRules) -> TermRules:
    if "term" not in fields.rows:
        return rules
    labels = fields.rows.term.unique().tolist()
    try:
        settled = rules.settle(labels)
    except ValueError as error:
        raise CoursecastError(f"{fields.source.name}: {error}.") from None
    academic = header_key("".join(fields.used.get("year", ""))) in ("academicyear", "acadyear", "schoolyear")
    if academic and settled.style == "seasons" and not settled.year_is and max(labels).split()[0].isdecimal():
        raise CoursecastError(
            f"{fields.source.name}: an academic year written as one number could be the year in which it starts or "
            'ends. Set `year_is` to "start", "end" or "calendar" under [terms] in the settings.'
        )
    return settled


def term_places(fields: Fields, rules: TermRules) -> Array:
    rows = fields.rows
    if "term" not in rows:
        return np.full(len(rows), NO_TERM)
    return look_up(rows.term, fields.source.parsed(rows.term, "term", lambda t: rules.place(t) if t else NO_TERM), int)


def credits_of(fields: Fields) -> Array:
    def parse(text: str) -> float:
        value = number(text)
        if fold(text) not in MISSING and (value is None or not 0 <= value <= limits.MOST_CREDITS):
            raise ValueError("is not a number of credits. To leave the column out, pass --column credits=")
        return np.nan if value is None else value

    rows = fields.rows
    if "credits" not in rows:
        return np.full(len(rows), np.nan)
    return look_up(rows.credits, fields.source.parsed(rows.credits, "value", parse), float)


def read_attempts(fields: Fields, grading: Grading, terms: TermRules) -> Interpreted:
    rows, grades = fields.rows, _grade_meanings(fields, grading)
    points = look_up(rows.grade, {grade: meaning[0] for grade, (meaning, _) in grades.items()}, float)
    status = look_up(rows.grade, {grade: STATUSES.index(meaning[1]) for grade, (meaning, _) in grades.items()}, int)
    if "outcome" in rows:
        stated = look_up(rows.outcome, _outcome_meanings(fields), int)
        status = np.where(stated < 0, status, stated)
        points[status > STATUSES.index("failed")] = np.nan
    rows = rows.assign(
        term_order=term_places(fields, terms),
        term=recode(rows.term, lambda term: term or None) if "term" in rows else None,
        grade=recode(rows.grade, lambda grade: grade or None),
        points=points,
        status=pd.Categorical(STATUSES)[status],
        credits=credits_of(fields),
    )
    found = Interpreted(rows, grades)
    if skipped := int((rows.status == "skip").sum()):
        rows = rows[rows.status != "skip"]
        found.notes.append(f"{skipped:,} rows were skipped, as the settings ask.")
    undated = rows[(rows.term_order == NO_TERM) & (rows.status != "transfer")]
    if rows.term_order.any() and len(undated):
        problem = f"the term is empty, as on {len(undated) - 1:,} more rows. Only transfer credit may have no term."
        raise fields.source.error(undated.index[0], problem)
    found.rows, note = settle_repeats(fields.source.name, rows, fields.options.duplicates)
    found.notes += [note] if note else []
    return found


def _grade_meanings(fields: Fields, grading: Grading) -> dict[str, tuple[Meaning, int]]:
    column, meanings, unknown = fields.rows.grade, {}, {}
    for grade, count in column.value_counts().loc[lambda counts: counts > 0].items():
        try:
            meanings[str(grade)] = grading.meaning(str(grade)), count
        except ValueError as error:
            unknown[str(grade)] = str(error)
    numbers = {grade: problem for grade, problem in unknown.items() if number(grade) is not None}
    if numbers:
        advice = "Correct it, or give its meaning under [grades] in the settings"
        if grading.scale.letters:
            advice = "Declare a numeric scale at the first import, such as --scale=0..100 --pass-mark=50"
        fields.source.refuse(column, lambda g: f"the grade {g!r} {numbers[g]}. {advice}" if g in numbers else None)
    if unknown:
        raise _unknown_codes(fields, column, list(unknown), "grades", f"{_CHOICES}. The scale is {grading.scale}")
    scale = grading.scale
    heights = [((points - scale.worst) / scale.span, n) for (points, _), n in meanings.values() if points is not None]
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
    fields: Fields, column: "pd.Series[Any]", codes: list[str], table: str, choices: str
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

"""A table with a column for each course."""

import re

import numpy as np
import pandas as pd

from app.importing.headers import Columns, header_key
from app.importing.options import Options
from app.importing.table import Source, tidy
from app.institution.text import fold
from models.data.records import Scale
from models.errors import CoursecastError

_PERSONAL = (
    r"(student|first|last|middle|given|family|full|sur|fore|user)?name|e?mail|birth(day|date)?|dateofbirth|dob|ssn|age"
    r"|address|(tele)?phone|sex|gender|race|ethnicity|nationality|citizenship|country|zip|postcode|disability|income"
    r"|pell|veteran|cohort|section|status|c?gpa|credits|absences|attendance|notes?|comments?|student"
    r"|total|average|avg|mean|rank|index|row|unnamed[0-9]*"
)
# Words that are more often about a student than in a course's name. A column with one is asked about.
_DOUBTFUL = (
    r"counsell?ing|visits?|sessions?|appointments?|meetings?|referrals?|warnings?|probation|misconduct|disciplinary"
    r"|scholarship|bursary|aid|fees?|tuition|loan|debt|sat|act|entry|entrance|admission|advis[eo]r|tutor|days|hours"
    r"|absent|late|count|logins?|flag|risk|parents?|religion|marital|medical|accommodations?|year|percentile"
)
# Where more than this share of the headers are codes, one that is a phrase stands out.
CODED_SHARE = 0.6
_CODE = re.compile(r"[0-9]|[A-Z]{2}")
# Numbers that all lie this low on the scale are counts of something, not grades.
LOW_HEIGHT = 0.3


def course_columns(headers: list[str], columns: Columns, options: Options) -> list[int]:
    """Every other column is a course, so those about the person must be known and left unread."""
    others = {*chosen for chosen in columns.values()}
    ignored, confirmed = (set(map(header_key, names)) for names in (options.ignore, options.courses))
    courses, doubtful = [], []
    for column, header in enumerate(headers):
        key, words = header_key(header), re.split(r"[\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))
        personal = re.fullmatch(f"{_PERSONAL}|number|", key) and key not in confirmed
        if not (column in others or key in ignored or personal):
            courses.append(column)
            doubtful += [header] * (key not in confirmed and any(map(_is_doubtful, words)))
    phrases = [headers[c] for c in courses if not _CODE.search(headers[c])]
    if len(courses) - len(phrases) > CODED_SHARE * len(courses):
        doubtful += [header for header in phrases if header_key(header) not in confirmed]
    _refuse_doubtful(doubtful)
    if not courses:
        raise CoursecastError("The gradebook has no column for a course.")
    return courses


def refuse_ungraded_columns(attempts: pd.DataFrame, scale: Scale, options: Options) -> None:
    """A column whose numbers are all near the bottom of the scale, unlike the others, may count something else."""
    heights = ((attempts.points.astype(float) - scale.worst) / scale.span).groupby(attempts.course_id)
    low = (heights.max() <= LOW_HEIGHT) & (heights.count() > 1)
    confirmed = {header_key(options.course_prefix + header) for header in options.courses}
    if not low.all():
        unconfirmed = [key for key in low.index[low] if header_key(key) not in confirmed]
        _refuse_doubtful([key.removeprefix(options.course_prefix) for key in unconfirmed])


def _is_doubtful(word: str) -> bool:
    return bool(re.fullmatch(f"{_PERSONAL}|{_DOUBTFUL}", word))


def _refuse_doubtful(headers: list[str]) -> None:
    if headers:
        raise CoursecastError(
            f"These columns could be courses or facts about the student: {', '.join(map(repr, dict.fromkeys(headers)))}"
            ". In the settings, list each under `ignore = [...]` or `courses = [...]`."
        )


def melt(source: Source, rows: pd.DataFrame, cells: pd.DataFrame, courses: list[int]) -> pd.DataFrame:
    """A row for each filled cell."""
    filled = [np.flatnonzero(cells[column] != "") for column in courses]
    long = rows.iloc[np.concatenate(filled)].copy()
    names = pd.Categorical([tidy(source.headers[column]) for column in courses])
    long["course_id"] = names.repeat([len(own) for own in filled])
    long["grade"] = pd.Categorical(np.concatenate([cells[c].iloc[own] for c, own in zip(courses, filled, strict=True)]))
    if long.empty:
        raise CoursecastError(f"{source.name} has no grades.")
    return long.sort_index(kind="stable")

"""A table with a column for each course."""

import re

import numpy as np
import pandas as pd

from app.importing.headers import Columns, header_key
from app.importing.options import Options
from app.importing.table import Source, tidy
from app.institution.text import fold
from models.errors import CoursecastError

_PERSONAL = (
    r"(student|first|last|middle|given|family|full|sur|fore|user)?name|e?mail|birth(day|date)?|dateofbirth|dob|ssn|age"
    r"|address|(tele)?phone|sex|gender|race|ethnicity|nationality|citizenship|country|zip|postcode|disability|income"
    r"|pell|veteran|cohort|section|status|c?gpa|credits|absences|attendance|notes?|comments?|student"
    r"|total|average|avg|mean|rank|index|row|unnamed[0-9]*"
)


def course_columns(headers: list[str], columns: Columns, options: Options) -> list[int]:
    """Every other column is a course, so those about the person must be known and left unread."""
    others = {column for chosen in columns.values() for column in chosen}
    ignored, confirmed = (set(map(header_key, names)) for names in (options.ignore, options.courses))
    courses, doubtful = [], []
    for column, header in enumerate(headers):
        key, words = header_key(header), re.split(r"[\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))
        personal = re.fullmatch(f"{_PERSONAL}|number|", key) and key not in confirmed
        if not (column in others or key in ignored or personal):
            courses.append(column)
            doubtful += [header] * (key not in confirmed and any(re.fullmatch(_PERSONAL, word) for word in words))
    if doubtful:
        raise CoursecastError(
            f"These columns could be courses or facts about the student: {', '.join(map(repr, doubtful))}. "
            "In the settings, list each under `ignore = [...]` or `courses = [...]`."
        )
    if not courses:
        raise CoursecastError("The gradebook has no column for a course.")
    return courses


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

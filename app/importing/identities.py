"""Whether an id in a file is the student or course that it seems to be."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from app.importing.fields import Fields
from app.importing.table import join, recode
from app.institution.rules import Rules
from models.errors import CoursecastError


def zero_twins(given: Collection[str], stored: Collection[str], prefix: str) -> dict[str, str]:
    """New ids, each with a stored one that the file lacks and that differs from it only in leading zeros."""
    absent = {_unpadded(key, prefix): key for key in set(stored).difference(given)}
    new = sorted(set(given).difference(stored)) if absent else []
    return {key: absent[_unpadded(key, prefix)] for key in new if _unpadded(key, prefix) in absent}


def tell_students_apart(fields: Fields, rules: Rules) -> None:
    """Where each institution numbers its own students, add its name to their ids."""
    rows = fields.rows
    if rules.shared_ids == "separate":
        if "institution" not in rows:
            raise CoursecastError(
                f"Students are stored by institution, and {fields.source.name} names none. "
                "Add a column for it, and name it with --column institution=HEADER."
            )
        rows["student_id"] = join([rows.student_id, recode(rows.institution, lambda name: name and f"({name})")], " ")


def namesakes(student_ids: Collection[str]) -> list[str]:
    """Those that differ from another only in the institution that was added."""
    bare = {key: key.partition(" (")[0] for key in student_ids}
    counts = Counter(bare.values())
    return sorted(key for key in student_ids if counts[bare[key]] > 1)


def refuse_shared_ids(name: str, attempts: pd.DataFrame) -> None:
    """Transfer credit names the institution that it came from, and so shows nothing."""
    own = attempts.loc[(attempts.status != "transfer") & (attempts.institution != ""), ["student_id", "institution"]]
    pairs = own.drop_duplicates()
    shared = pairs[pairs.duplicated("student_id", keep=False)]
    if len(shared):
        first = shared[shared.student_id == shared.student_id.iloc[0]]
        raise CoursecastError(
            f"{name}: {shared.student_id.nunique():,} student ids occur at several institutions, such as "
            f"{first.student_id.iloc[0]!r} at {' and '.join(first.institution)}. Pass --shared-ids separate if each "
            "institution numbers its own students, or --shared-ids same if an id is one person everywhere."
        )


def _unpadded(key: str, prefix: str) -> str:
    own = key.removeprefix(prefix)
    return prefix + own.lstrip("0") if own.isdecimal() else key

"""Degrees awarded, merged into the stored ones."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from app.db import majors
from app.db.students import id_range
from app.db.tables import completions, declarations
from app.importing.majors import major_spellings, stated_histories

_NO_MAJOR = ("",)


@dataclass
class DegreeChanges:
    graduates: int = 0
    # Students whose degrees are new or changed.
    changed: int = 0
    # Degrees stored before the import, and those of them that a snapshot removed.
    stored: int = 0
    removed: int = 0
    # Students with no transcript.
    left_out: int = 0


def merge_completions(connection: Connection, rows: pd.DataFrame, snapshot: bool) -> DegreeChanges:
    """A row corrects the student's degrees of that term. A snapshot also removes those of other terms."""
    spellings = major_spellings([rows], majors.stored_majors(connection, [completions, declarations]))
    stated = stated_histories(rows, spellings)
    stored = majors.read_histories(connection, completions, *id_range(connection))
    changes = DegreeChanges(left_out=len(stated.keys() - stored.keys()))
    changed = {}
    for student_id, before in stored.items():
        given = {term: held or before.get(term, _NO_MAJOR) for term, held in stated.get(student_id, {}).items()}
        after = given if snapshot else before | given
        changes.graduates += bool(given)
        changes.stored += len(before)
        changes.removed += max(len(before) - len(after), 0)
        if after != before:
            changed[student_id] = after
    majors.write_histories(connection, completions, changed)
    changes.changed = len(changed)
    return changes

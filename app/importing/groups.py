"""A file of student groups, read for one report and never stored."""

from pathlib import Path

import numpy as np

from app.importing.headers import map_columns
from app.importing.options import Options
from app.importing.sources import open_file
from models.arrays import Array
from models.errors import CoursecastError


def read_groups(path: Path, student_ids: list[str], limit_mb: int) -> dict[str, Array]:
    """Each column but the id is a grouping: every student's group in it, or "" for none."""
    source = open_file(path, Options(), limit_mb)
    columns = map_columns(source.headers, ["student_id"], {}, None)
    if not columns:
        raise CoursecastError(f"{path.name} needs a column headed student_id, and a column of groups beside it.")
    cells = source.read([column for column, header in enumerate(source.headers) if header.strip()])
    cells = (
        cells.astype(str).map(str.strip).drop_duplicates().set_index(columns["student_id"][0]).drop("", errors="ignore")
    )
    if cells.index.has_duplicates:
        raise CoursecastError(f"{path.name} gives {cells.index[cells.index.duplicated()][0]!r} different groups.")
    if cells.columns.empty or not cells.index.isin(student_ids).any():
        raise CoursecastError(f"{path.name} needs stored students' ids, and a column of groups beside them.")
    own = cells.reindex(student_ids, fill_value="")
    return {header.strip(): np.array(own[c], object) for c, header in enumerate(source.headers) if c in own}

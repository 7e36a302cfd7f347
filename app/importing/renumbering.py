"""Courses that look renumbered: the same title, with one code ending as another starts."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from app.db.bulk import course_spans
from app.importing.headers import header_key
from models.data.records import YEAR, Course
from models.data.vocabulary import current_ids

FEWEST_ROWS = 5
# How long the old code may run on after the new one starts, and how long a course may pause between them.
OVERLAP, PAUSE = YEAR, 2 * YEAR


class Renumbering(NamedTuple):
    course_id: str
    equivalent_to: str
    shared_title: str
    old_code_ended: int
    new_code_began: int


def find_renumberings(connection: Connection, catalogue: Mapping[str, Course]) -> list[Renumbering]:
    current, by_title = current_ids(catalogue), defaultdict(list)
    for course in catalogue.values():
        if course.title and course.course_id not in current:
            by_title[header_key(course.title)].append(course.course_id)
    namesakes = [ids for ids in by_title.values() if len(ids) > 1]
    spans = course_spans(connection, [course_id for ids in namesakes for course_id in ids]) if namesakes else {}
    found = []
    for ids in namesakes:
        runs = sorted((min(spans[key]), max(spans[key]), key) for key in ids if spans.get(key))
        sizeable = [run for run in runs if sum(spans[run[2]].values()) >= FEWEST_ROWS]
        for began, ended, old in sizeable:
            heirs = [run for run in runs if run[0] > began and run[1] > ended and -OVERLAP <= run[0] - ended <= PAUSE]
            # A code that has only just begun has few rows, and counts where no larger one does.
            heirs = [run for run in heirs if run in sizeable] or heirs
            # A title such as "Special Topics" has many heirs, and so shows nothing.
            if len(heirs) == 1 and len(sizeable) <= 4:
                found.append(Renumbering(old, heirs[0][2], catalogue[old].title or "", ended, heirs[0][0]))
    return sorted(found)

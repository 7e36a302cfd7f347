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
# A title with more codes than this is a heading, such as "Special Topics".
MOST_CODES = 4
# How long the old code may run on after the new one starts.
OVERLAP = YEAR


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
    spans = course_spans(connection, [*ids for ids in namesakes]) if namesakes else {}
    found = []
    for ids in namesakes:
        runs = sorted((min(spans[key]), max(spans[key]), key) for key in ids if spans.get(key))
        sizeable = [run for run in runs if sum(spans[run[2]].values()) >= FEWEST_ROWS]
        codes = runs if len(runs) <= MOST_CODES else sizeable
        for began, ended, old in codes if len(codes) <= MOST_CODES else ():
            heirs = [run for run in runs if run[0] > began and run[1] > ended and ended - run[0] <= OVERLAP]
            # A code that has only just begun has few rows, and counts where no larger one does.
            heirs = [run for run in heirs if run in sizeable] or heirs
            if len(heirs) == 1:
                found.append(Renumbering(old, heirs[0][2], catalogue[old].title or "", ended, heirs[0][0]))
    return sorted(found)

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


class _Run(NamedTuple):
    began: int
    ended: int
    course_id: str

    def follows(self, old: _Run) -> bool:
        return self.began > old.began and self.ended > old.ended and old.ended - self.began <= OVERLAP


def find_renumberings(connection: Connection, catalogue: Mapping[str, Course]) -> list[Renumbering]:
    current, by_title = current_ids(catalogue), defaultdict(list)
    for course in catalogue.values():
        if course.title and course.course_id not in current:
            by_title[header_key(course.title)].append(course.course_id)
    namesakes = [ids for ids in by_title.values() if len(ids) > 1]
    spans = course_spans(connection, [*ids for ids in namesakes]) if namesakes else {}
    found = []
    for ids in namesakes:
        runs = sorted(_Run(min(spans[key]), max(spans[key]), key) for key in ids if spans.get(key))
        sizeable = [run for run in runs if sum(spans[run.course_id].values()) >= FEWEST_ROWS]
        codes = runs if len(runs) <= MOST_CODES else sizeable
        for old in codes if len(codes) <= MOST_CODES else ():
            heirs = [run for run in runs if run.follows(old)]
            # A code that has only just begun has few rows, and counts where no larger one does.
            heirs = [run for run in heirs if run in sizeable] or heirs
            # Heirs that ran side by side may be the parts of a course that was split.
            if heirs and all(later.follows(heirs[0]) for later in heirs[1:]):
                title, new = catalogue[old.course_id].title or "", heirs[0]
                found.append(Renumbering(old.course_id, new.course_id, title, old.ended, new.began))
    return sorted(found)

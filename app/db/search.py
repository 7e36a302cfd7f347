"""Finding students by any part of their id, in any case.

No index of either database serves that without an extension, so the ids are searched in memory.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from heapq import merge
from itertools import accumulate, groupby, islice
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, bindparam, select

from app.db.catalogue import read_revision
from app.db.tables import sent_students, students

# No id holds this.
_BETWEEN = "\n"
_SENT_ID = sent_students.c.student_id
# Built once, since building it takes longer than running it.
_SENT = (
    select(_SENT_ID)
    .where(bindparam("after") < _SENT_ID, _SENT_ID.icontains(bindparam("part"), escape="/"))
    .order_by(_SENT_ID)
    .limit(bindparam("limit"))
)


class _StudentIds:
    """All ids at one revision, as one text."""

    def __init__(self, connection: Connection, revision: int) -> None:
        self.revision = revision
        self.ids = connection.scalars(select(students.c.student_id).order_by(students.c.student_id)).all()
        lowered = [student_id.lower() + _BETWEEN for student_id in self.ids]
        self.text = "".join(lowered)
        self.starts = array("q", accumulate(map(len, lowered), initial=0))

    def holding(self, part: str, after: str) -> Iterator[str]:
        place = bisect_right(self.ids, after)
        while _BETWEEN not in part and (found := self.text.find(part.lower(), self.starts[place])) >= 0:
            place = bisect_right(self.starts, found)
            yield self.ids[place - 1]


_kept: WeakKeyDictionary[Engine, _StudentIds] = WeakKeyDictionary()


def search_students(connection: Connection, part: str, after: str, limit: int) -> list[str]:
    """Call this while `reading`. A student whom a request adds does not raise the revision, so those are read anew."""
    revision, kept = read_revision(connection), _kept.get(connection.engine)
    if kept is None or kept.revision != revision:
        kept = _kept[connection.engine] = _StudentIds(connection, revision)
    sent = connection.scalars(_SENT, {"part": re.sub("[%_/]", r"/\g<0>", part), "after": after, "limit": limit})
    in_order = merge(kept.holding(part, after), sent.all())
    return [student_id for student_id, _ in islice(groupby(in_order), limit)]

"""Whether someone is a student now."""

from typing import Literal, NamedTuple

from models.data.records import NO_TERM, Record, Status
from models.data.terms import Present

Kind = Literal["new", "enrolled", "away", "graduated"]


class Standing(NamedTuple):
    kind: Kind
    # The last term before the coming one in which they took a course.
    last_term: int
    # Whether they have registered for the coming term.
    registered: bool

    @property
    def is_current(self) -> bool:
        return self.kind in ("new", "enrolled")


def standing_of(record: Record, present: Present) -> Standing:
    last_term, registered, has_taken = NO_TERM, False, False
    for attempt in reversed(record.attempts):
        if attempt.status == Status.TRANSFER:
            continue
        if attempt.term < present.coming or present.coming == NO_TERM:
            last_term, has_taken = attempt.term, True
            break
        registered = registered or (attempt.term == present.coming and attempt.status != Status.WITHDRAWN)
    if present.running and last_term > present.latest and _has_only_registrations(record, present):
        last_term, has_taken = NO_TERM, False
    is_enrolled = registered or last_term >= present.last_full or present.by_class_level
    studied_until = present.coming if registered else last_term
    if record.completions and (record.completions[-1].term >= studied_until or not is_enrolled):
        return Standing("graduated", last_term, registered)
    if not has_taken:
        return Standing("new", last_term, registered)
    return Standing("enrolled" if is_enrolled else "away", last_term, registered)


def _has_only_registrations(record: Record, present: Present) -> bool:
    """As a newcomer has in spring, for the summer."""
    taken = (own for own in record.attempts if own.status != Status.TRANSFER)
    return all(own.term > present.latest and own.status == Status.IN_PROGRESS for own in taken)

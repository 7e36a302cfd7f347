"""Whom to call first. Reasons are facts from the record, and nobody is given a label."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from models.advice.adviser import Adviser
from models.advice.progress import chance, prospects
from models.advice.standing import Standing
from models.data.calendar import Calendar
from models.data.records import NO_TERM, YEAR, Attempt, Record, Status

Order = Literal["stop_out", "setback"]
MOST_REASONS = 3
# A fall or a gap of less than this share of the scale is ordinary.
NOTABLE_SHARE = 0.12
# Until this share of a class year has registered, its turn may not have come.
REGISTERING_SHARE = 0.1


class Contact(NamedTuple):
    student_id: str
    record: Record
    standing: Standing
    return_probability: float | None
    stop_out_probability: float | None
    setback_probability: float | None
    about_finished: bool
    # Whether their class year has begun to register.
    could_register: bool


def contacts(adviser: Adviser, records: Mapping[str, Record]) -> Iterator[Contact]:
    cases = adviser.read(list(records.values()))
    found = prospects(adviser, cases)
    figures = np.array([found.returning, found.stopping, found.setback]).T.tolist()
    flags = np.array([found.about_finished, found.peers_registered >= REGISTERING_SHARE]).T.tolist()
    for (student_id, record), standing, own, (finished, could_register) in zip(
        records.items(), cases.standings, figures, flags, strict=True
    ):
        returning, stopping, setback = map(chance, own)
        yield Contact(student_id, record, standing, returning, stopping, setback, finished, could_register)


def in_calling_order(found: Iterable[Contact], order: Order) -> list[Contact]:
    def urgency(contact: Contact) -> tuple[float, ...]:
        chances = (-(contact.stop_out_probability or 0), -(contact.setback_probability or 0))
        return (contact.about_finished, *chances) if order == "stop_out" else chances[::-1]

    return sorted(found, key=urgency)


def reasons(adviser: Adviser, contact: Contact, label: Callable[[int], str | None]) -> list[str]:
    """The weightiest first. `label` names a term."""
    present, attempts = adviser.present, contact.record.attempts
    past = _last_sittings(own for own in attempts if own.term < present.coming and own.status != Status.TRANSFER)
    ended = [own for own in past if own.status in (Status.PASSED, Status.FAILED, Status.WITHDRAWN)]
    attempted = [own for own in past if own.status != Status.AUDIT]
    running = [own for own in attempted if own.term == present.latest and present.running]
    terms = sorted({own.term for own in ended if not (running and own.term == present.latest)})
    last, before = ([own for own in attempted if own.term in terms[back:][:1]] for back in (-1, -2))
    is_recent = not terms or present.after(terms[-1]) >= (present.latest if present.running else present.coming)
    then = "last term" if is_recent else f"in {label(terms[-1])}"
    found = ["has about as many credits as students who finished"] * contact.about_finished
    if contact.standing.kind == "away":
        found.append("not enrolled in the latest term")
    elif _is_back_from_a_break(past, adviser.manifest.calendar):
        found.append("is back after a break")
    for status, verb in ((Status.FAILED, "failed"), (Status.WITHDRAWN, "withdrew from")):
        for courses, when in ((running, "this term"), (last, then)):
            if count := sum(own.status == status for own in courses):
                found.append(f"{verb} {count} of {_courses(len(courses))} {when}")
    if contact.could_register and not contact.standing.registered and contact.standing.kind != "graduated":
        found.append("not registered yet")
    setbacks = {own.course_id for own in ended if own.status != Status.PASSED and own.term != present.latest}
    if retaken := sum(own.course_id in setbacks for own in running):
        found.append(f"is retaking {_courses(retaken)}")
    found += _about_grades(adviser, last, before if len(terms) > 1 else [], then)
    latest = running or [own for own in attempted if own.term == contact.standing.last_term]
    # A summer's load is always light.
    in_main_term = bool(latest) and latest[0].term % YEAR in present.main_seasons
    if in_main_term and len(terms) > 1 and 2 * len(latest) <= len(before if latest == last else last):
        found.append(f"took only {_courses(len(latest))} in their latest term")
    if len({own.term for own in past}) == 1 and contact.standing.kind == "enrolled":
        found.append("has been here one term")
    return found[:MOST_REASONS]


def _last_sittings(attempts: Iterable[Attempt]) -> list[Attempt]:
    """A course that was sat twice in a term is one course, and the later result stands."""
    return list({(own.term, own.course_id): own for own in attempts}.values())


def _is_back_from_a_break(past: list[Attempt], calendar: Calendar) -> bool:
    *_, before, latest = NO_TERM, NO_TERM, *sorted({own.term for own in past})
    since, until = calendar.main_terms_before(np.array([before + 1, latest]))
    return before != NO_TERM and bool(since < until)


def _about_grades(adviser: Adviser, last: list[Attempt], before: list[Attempt], then: str) -> list[str]:
    scale, now, earlier = adviser.scale, _average(last), _average(before)
    if now is not None and earlier is not None and scale.height(earlier) - scale.height(now) > NOTABLE_SHARE:
        return [f"average grade went from {earlier:.1f} to {now:.1f} {then}"]
    if now is not None and scale.height(now) < max(scale.height(scale.pass_mark), 0.4) + NOTABLE_SHARE:
        return [f"average grade was {now:.1f} {then}"]
    return []


def _average(attempts: list[Attempt]) -> float | None:
    """None for a term taken pass/fail, in which only the fails have points."""
    points = [own.points for own in attempts if own.points is not None]
    passes = [own.points for own in attempts if own.status == Status.PASSED]
    is_pass_fail = 2 * passes.count(None) > len(passes)
    return sum(points) / len(points) if points and not is_pass_fail else None


def _courses(count: int) -> str:
    return f"{count} course" + "s" * (count != 1)

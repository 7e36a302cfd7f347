"""What a request's terms, grades, courses and majors mean under the institution's rules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from app.api.problems import invalid
from app.api.schemas.bodies import CourseTaken, Outcome
from app.api.snapshot import Snapshot
from app.institution.grading import Grading
from app.institution.rules import Rules
from app.institution.terms import TermRules
from app.institution.text import fold
from models.advice.planning import in_order
from models.data.records import NO_TERM, Attempt, Status
from models.errors import UnsupportedError
from models.tasks.forecaster import TRAIN_AGAIN

MAJORS_NAMED = 20


def place_of(terms: TermRules, label: str | None, *location: str | int) -> int:
    try:
        return terms.place(label) if label else NO_TERM
    except ValueError:
        raise invalid(f"{label!r} is not a term. Terms here are written like {terms.example!r}", *location) from None


def term_ahead(snapshot: Snapshot, label: str, where: str) -> int:
    """The term asked about, or else the coming one."""
    present, terms = snapshot.present, snapshot.rules.terms
    if label and present.coming == NO_TERM:
        raise invalid("the records have no terms", where, "term")
    term = place_of(terms, label, where, "term") or present.coming
    if label and term <= present.latest:
        raise invalid(
            f"{label!r} has begun or is over. The coming term is {terms.label(present.coming)}", where, "term"
        )
    return term


def check_plan(snapshot: Snapshot, changes: Sequence[Attempt]) -> None:
    """Of a what-if's changes, once each has its term."""
    index, present = snapshot.adviser.vocabulary.index, snapshot.present
    if len({(index.get(own.course_id, own.course_id), own.term) for own in changes}) < len(changes):
        raise invalid("a course is listed twice", "body", "courses")
    planned = {own.term for own in changes if own.status == Status.IN_PROGRESS}
    if any(term < present.latest or (term == present.latest and not present.running) for term in planned - {NO_TERM}):
        raise invalid("a course in a term that is over needs a grade", "body", "courses")
    if sum(term > present.latest for term in planned) > 1:
        raise invalid("plan one term at a time; give an earlier term's courses supposed grades", "body", "courses")


def known_major(snapshot: Snapshot, typed: str, where: str) -> str:
    known = snapshot.adviser.vocabulary.input_majors if typed else []
    if not typed or typed in known:
        return typed
    if matches := [major for major in known if fold(major) == fold(typed)]:
        return matches[0]
    named = ", ".join(known[:MAJORS_NAMED]) + (", and others that /v1/model lists" if len(known) > MAJORS_NAMED else "")
    raise invalid(f"the model knows no such major. It knows {named or 'none'}", where, "major")


def supposed_major(snapshot: Snapshot, typed: str, where: str) -> str:
    """For a forecast of courses, which only a model that reads majors can give."""
    major, tasks = known_major(snapshot, typed, where), snapshot.adviser.manifest.tasks
    if major and not any("supposed" in layout.inputs for layout in tasks.values()):
        reason = TRAIN_AGAIN if snapshot.adviser.vocabulary.majors else "Too few students have ended in a major so far."
        raise UnsupportedError(f"Courses cannot be forecast for a given major. {reason}")
    return major


def settled(rules: Rules, courses: Sequence[CourseTaken]) -> Rules:
    """Until there are terms in the records, the first ones sent decide how terms are read."""
    if rules.terms.style:
        return rules
    try:
        return rules.model_copy(update={"terms": rules.terms.settle([course.term or "" for course in courses])})
    except ValueError as error:
        raise invalid(str(error), "body", "courses", "term") from None


def as_rows(courses: Sequence[CourseTaken], rules: Rules) -> list[dict[str, Any]]:
    """Rows as they are stored. Several for one course and term are successive attempts."""
    rows, seen = [], Counter[tuple[str, int]]()
    for index, course in enumerate(courses):
        order = place_of(rules.terms, course.term, "body", "courses", index, "term")
        try:
            points, status = rules.grading.meaning(course.grade or "")
        except ValueError:
            message = f"that is not a grade here. Use {rules.grading.forms}"
            raise invalid(message, "body", "courses", index, "grade") from None
        if course.outcome and course.outcome.grade == course.grade:
            status = course.outcome.status
            points = points if status in (Status.PASSED, Status.FAILED) else None
        if status != "skip":
            seen[course.course_id, order] += 1
            rows.append(
                {"course_id": course.course_id, "term_order": order, "attempt": seen[course.course_id, order]}
                | {"term": course.term or None, "grade": course.grade or None, "credits": course.credits}
                | {"points": points, "status": status.value}
            )
    return rows


def outcome_of(row: Mapping[str, Any], grading: Grading) -> Outcome | None:
    """What a stored row must carry beside its grade, to mean the same when it is sent back."""
    with suppress(ValueError):
        if grading.meaning(row["grade"] or "")[1] != row["status"]:
            return Outcome.model_construct(grade=row["grade"], status=Status(row["status"]))
    return None


def as_attempts(snapshot: Snapshot, courses: Sequence[CourseTaken]) -> list[Attempt]:
    rows, resolve = as_rows(courses, settled(snapshot.rules, courses)), snapshot.spellings.resolve
    return in_order(
        [
            Attempt(resolve(row["course_id"]), row["term_order"], row["points"], row["status"], row["credits"])
            for row in rows
        ]
    )

"""What an answer supposes, in words for the adviser."""

from collections.abc import Sequence
from statistics import median

from models.advice.adviser import Adviser
from models.advice.outreach import Order
from models.advice.progress import is_long_gone
from models.advice.standing import Standing
from models.data.records import NO_TERM, YEAR, Record, Status
from models.data.transcripts import numbered
from models.tasks.landmarks import LONGEST_AWAY
from models.tasks.progress import ProgressTask

# Those who take a course with so many years' credits behind them are no beginners.
MIDWAY_YEARS = 1.5
# But a course that gives this share of its places to first-years is one for any year.
OPEN_TO_ALL_SHARE = 0.3
NO_SUCH_SEASON = "The records have no term of this season, so these chances are for a term of any season."
PATH_NOTE = "This is what recent graduates did, not a degree audit. Check the major's own rules before acting on it."
_NOT_CURRENT = {
    "away": "This student was not enrolled in the latest term. These forecasts suppose that they return.",
    "graduated": "This student has graduated. These forecasts suppose that they enrol again.",
}


def about_answer(adviser: Adviser, tasks: Sequence[str], term: int, major: str = "") -> list[str]:
    manifest, present = adviser.manifest, adviser.present
    tested = [name for name in tasks if not _follows_registrations(adviser, name, term)]
    remarks = list(dict.fromkeys(doubt for name in tested for doubt in adviser.doubts[name]))
    if major:
        remarks.append(f"These forecasts suppose that the student has declared {major}, and goes on in it.")
    if "next_term" in tasks and term != NO_TERM:
        if term % YEAR not in manifest.calendar.seasons:
            remarks.append(NO_SUCH_SEASON)
        if term > present.coming:
            remarks.append("This term is after the coming one. The forecast knows only the courses on the record.")
    return remarks


def _follows_registrations(adviser: Adviser, task: str, term: int) -> bool:
    """Whether registrations change the forecast so much that its test no longer speaks for it."""
    replaces_base = task == "enrolment" and adviser.manifest.tasks[task].served_by == "base"
    return (task == "next_term" or replaces_base) and adviser.registrations_for(term) is not None


def about_new_registrations(record: Record, unknown: Sequence[str], term: int) -> list[str]:
    """`unknown` are the record's courses that the model has not seen, and that no list can hold."""
    if not unknown or term == NO_TERM:
        return []
    courses = [own.course_id for own in record.attempts if (own.term, own.status) == (term, Status.IN_PROGRESS)]
    new = ", ".join(course for course in unknown if course in courses)
    return [f"Also registered for {new}, of which the model knows nothing."] if new else []


def about_new_courses(adviser: Adviser) -> list[str]:
    new = ", ".join(f"{course} ({students})" for course, students in sorted(adviser.new_courses.items()))
    return [f"These courses are new to the model, so only their registrations are known: {new}."] if new else []


def about_outreach(adviser: Adviser, order: Order, major: str) -> list[str]:
    remarks = list(adviser.doubts["progress"])
    if order == "setback" and not adviser.present.running:
        remarks.append("No term is running. After any who still await a grade come those who may not return.")
    if major and not adviser.manifest.data.majors_recorded:
        remarks.append("The model's records have no declared majors, and this list goes by declared ones.")
    return remarks


def about_student(adviser: Adviser, tasks: Sequence[str], record: Record, standing: Standing) -> list[str]:
    remarks = [_NOT_CURRENT[standing.kind]] if standing.kind in _NOT_CURRENT and "progress" not in tasks else []
    if record.attempts and NO_TERM < record.attempts[0].term <= adviser.manifest.truncated_at:
        remarks.append("This record begins where the export does, so earlier courses may be missing from it.")
    elif not {"progress", "path"}.isdisjoint(tasks) and _begins_midway(adviser, record):
        remarks.append(
            "This record begins with courses that others take much later, so earlier credit may be missing from it. "
            "If so, the student is nearer to graduating than this says."
        )
    if "majors" in tasks and (declared := record.declared_majors):
        if "declared" not in adviser.manifest.tasks["majors"].inputs:
            remarks.append(
                "The declared major was not used for the likely majors: the records that the model learned from "
                "do not show what students had declared at the time."
            )
        elif lacking := [major for major in declared if major not in adviser.vocabulary.majors]:
            remarks.append(f"No student has yet ended in {lacking[0]}, so it is not among the likely majors.")
    return remarks


def _begins_midway(adviser: Adviser, record: Record) -> bool:
    """As after a merger, or a transfer whose credit was not exported."""
    task, attempts = adviser.forecaster.get(ProgressTask), record.attempts
    if not task or record.completions or any(own.status == Status.TRANSFER for own in attempts):
        return False
    first = numbered([own.course_id for own in attempts if own.term == attempts[0].term], adviser.vocabulary.index)
    first = first[first >= 0]
    years = task.features.seniority.numpy()[first] / len(adviser.manifest.calendar.main_seasons)
    shares = adviser.forecaster.facts.first_year_share.numpy()[first]
    are_late = len(first) > 1 and median(years.tolist()) >= MIDWAY_YEARS
    return bool(are_late and median(shares.tolist()) < OPEN_TO_ALL_SHARE)


def why_no_progress(
    adviser: Adviser, record: Record, standing: Standing, has_returning: bool, has_graduation: bool
) -> dict[str, str]:
    if standing.kind == "graduated":
        reason = "This student has graduated."
    elif is_long_gone(standing, adviser.present):
        reason = f"This student has been away for over {LONGEST_AWAY // YEAR} years. The model knows no such case."
    elif has_returning and record.completions:
        reason = "This student already has a degree. The model learns only from first degrees."
    elif has_returning and not adviser.manifest.data.graduates:
        reason = (
            "The model knows of no degrees. Load them with `coursecast import --completions FILE`, and train again."
        )
    elif has_returning and standing.kind != "new":
        reason = "Too few degrees are on record, or too few years, or this record has no course that the model knows."
    else:
        reason = "This student has yet to take a course that the model knows."
    lacking = {"return_probability": not has_returning, "graduation": not has_graduation}
    return {name: reason for name, is_lacking in lacking.items() if is_lacking}

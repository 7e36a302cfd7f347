"""Every task's answer at once."""

from dataclasses import dataclass

from models.advice.adviser import Adviser
from models.advice.caseload import Caseload
from models.advice.listing import Listing
from models.advice.outcomes import Outcomes
from models.tasks.grades import GradeTask
from models.tasks.majors import MajorTask
from models.tasks.next_term import NextTermTask
from models.tasks.passing import PassTask
from models.tasks.task import Task

PARTS: dict[str, type[Task]] = {"majors": MajorTask, "courses": NextTermTask, "grades": GradeTask, "ranking": PassTask}


@dataclass
class Outlook:
    """Keyed as PARTS. A part is in one of the two."""

    listings: dict[str, Listing]
    unavailable: dict[str, str]
    # The courses that the grades and the ranking cover.
    likely: Listing | None = None


def outlook(adviser: Adviser, cases: Caseload, limit: int, department: str = "") -> Outlook:
    forecaster = adviser.forecaster
    unavailable = {part: forecaster.why_not(task) for part, task in PARTS.items() if not forecaster.get(task)}
    listings = {}
    if "majors" not in unavailable:
        listings["majors"] = adviser.majors(cases, limit)
    if unavailable.keys() >= {"courses", "grades", "ranking"}:
        return Outlook(listings, unavailable)
    outcomes = Outcomes(adviser, cases, adviser.likely(cases, limit, department))
    if "courses" not in unavailable:
        listings["courses"] = outcomes.listed
    if "grades" not in unavailable:
        listings["grades"] = outcomes.grades()
    if "ranking" not in unavailable:
        listings["ranking"] = outcomes.ranking()
    return Outlook(listings, unavailable, outcomes.listed)

"""Every task's answer at once."""

from dataclasses import dataclass

from models.advice.adviser import Adviser, Caseload
from models.advice.listing import Listing
from models.advice.outcomes import Outcomes
from models.evaluation.backtest import Task

PARTS: dict[str, Task] = {"majors": "majors", "courses": "next_term", "grades": "grades", "ranking": "pass"}


@dataclass
class Outlook:
    """Keyed as PARTS. A part is in one of the two."""

    listings: dict[str, Listing]
    unavailable: dict[str, str]
    # The courses that the grades and the ranking cover.
    likely: Listing | None = None


def outlook(adviser: Adviser, cases: Caseload, limit: int, department: str = "") -> Outlook:
    skipped = adviser.manifest.skipped
    unavailable = {part: skipped[task] for part, task in PARTS.items() if task in skipped}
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

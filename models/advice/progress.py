"""Progress as an adviser reads it: with registrations counted in, and nothing said where nothing is known."""

from dataclasses import dataclass, replace

import numpy as np

from models.advice.adviser import Adviser
from models.advice.caseload import Caseload
from models.advice.standing import Standing
from models.arrays import Array
from models.data.gaps import first_major
from models.data.records import NO_TERM, YEAR
from models.data.terms import Present
from models.data.transcripts import IN_PROGRESS
from models.estimators.features import is_running
from models.tasks.landmarks import LONGEST_AWAY
from models.tasks.progress import ProgressTask


@dataclass
class Prospects:
    """For each student. NaN stands for no answer."""

    returning: Array
    # Neither enrols in the coming term nor finishes.
    stopping: Array
    # Fails or withdraws from a course under way.
    setback: Array
    # Students x years, by the end of each.
    graduated: Array
    left: Array
    # Only where a degree would not be on record: whether they have about as many credits as those who finished.
    about_finished: Array
    # Of those in the same class year who will return, the share who have registered.
    peers_registered: Array


def prospects(adviser: Adviser, cases: Caseload) -> Prospects:
    query, standings = cases.progress_query(), cases.standings
    task, history = adviser.forecaster.need(ProgressTask), query.history
    under_way = history.done | (history.status == IN_PROGRESS)
    credits = history.total(adviser.vocabulary.credits_of(history.course, history.credits) * under_way)
    has_enough = credits >= (adviser.forecaster.facts.finishing_credits.item() or np.inf)
    lacking = adviser.manifest.unrecorded_majors
    unrecorded = np.array([first_major(record.declared_majors) in lacking for record in cases.records])
    degree_is_missing = unrecorded | adviser.degrees_lag
    if degree_is_missing.any() and task.years:
        # While a term runs its degrees are not known either, so the models then allow for one that is due.
        went_well = history.total(history.setback & history.in_last_term) == 0
        is_due = degree_is_missing & has_enough & went_well & (history.last_term >= adviser.present.latest)
        query = replace(query, history=history.without_latest_results(is_due))
    forecast = task(query)
    registered = np.array([standing.registered for standing in standings])
    # Bayes' rule: of those who return, a share has registered by now, and this student has not.
    peers_registered = adviser.registered_shares[task.features.class_year(query.history)]
    still_to_register = forecast.returning * (1 - peers_registered)
    returning = np.where(registered, 1, still_to_register / (still_to_register + 1 - forecast.returning + 1e-9))
    forecast = forecast._replace(returning=returning)
    may_have_unrecorded_degree = unrecorded & ~is_running(history)
    about_finished = has_enough & (may_have_unrecorded_degree | (not task.years))
    stopping = (1 - returning) * (1 - forecast.graduated_if[0, :, :1].sum(1))
    is_graduate = np.array([standing.kind == "graduated" for standing in standings])
    long_gone = np.array([is_long_gone(standing, adviser.present) for standing in standings])
    has_begun = (history.total(history.attended) > 0) & [standing.kind != "new" for standing in standings]
    informed = np.where(has_begun & ~is_graduate & ~long_gone, 1, np.nan)
    # The models learn from first degrees alone, so they say nothing of a second.
    lacks_degree = informed * np.where([bool(record.completions) for record in cases.records], np.nan, 1)
    running = history.total((history.status == IN_PROGRESS) & history.in_last_term) > 0
    running &= history.last_term >= adviser.present.latest
    return Prospects(
        returning=np.where(registered & ~is_graduate, 1, returning * informed),
        stopping=np.where(registered & ~is_graduate, 0, np.where(about_finished, np.nan, stopping * informed)),
        setback=np.where(running, forecast.setback * informed, np.nan),
        graduated=forecast.graduated() * lacks_degree[:, None],
        left=forecast.left() * lacks_degree[:, None],
        about_finished=about_finished & ~is_graduate,
        peers_registered=peers_registered,
    )


def is_long_gone(standing: Standing, present: Present) -> bool:
    """The models learn from no one who has been away so long."""
    return standing.kind == "away" and present.coming - standing.last_term > LONGEST_AWAY


def last_term_within(adviser: Adviser, years: int) -> int:
    """The last main term of so many years from the start of the coming one."""
    present, term = adviser.present, adviser.present.coming
    while term != NO_TERM and present.after(term) < present.coming + years * YEAR:
        term = present.after(term)
    return term


def chance(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)

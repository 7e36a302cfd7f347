"""Why: the past courses whose removal changes a prediction most."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from models.advice.adviser import Adviser
from models.advice.caseload import Caseload
from models.advice.listing import Listing, rounded
from models.advice.outcomes import Outcomes
from models.arrays import Array

REASONS = 3
# Each course tried costs one more prediction, so a long history is explained by its latest courses.
MOST_COURSES = 100
MOST_ROWS = 25_000
# The value of each entry of a listing, for the students of a caseload.
Measure = Callable[[Adviser, Caseload, Listing], Array]


def measure_of(part: str, model: str = "blend") -> Measure:
    measures: dict[str, Measure] = {
        "majors": lambda adviser, cases, at: adviser.major_chances(cases)[at.student, at.index],
        "courses": lambda adviser, cases, at: adviser.course_chances(cases, "next_term")[at.student, at.index],
        "later": lambda adviser, cases, at: adviser.course_chances(cases, "later")[at.student, at.index],
        "grades": lambda adviser, cases, at: adviser.to_points(Outcomes(adviser, cases, at).forecast(model).estimate),
        "ranking": lambda adviser, cases, at: Outcomes(adviser, cases, at).pass_chances(model),
    }
    return measures[part]


def without_each(cases: Caseload) -> tuple[Array, Caseload]:
    """One student's latest courses, and their history once without each of them. Only the models can read it."""
    most = min(MOST_COURSES, max(REASONS, MOST_ROWS // (len(cases.history) + 1)))
    courses = np.array(list(dict.fromkeys(cases.history.course[::-1].tolist()))[:most], np.int64)
    copies = cases.history.take(np.zeros(len(courses), np.int64))
    history = copies.where(copies.course != courses[copies.student])
    declared, supposed = (majors.repeat(len(courses), 0) for majors in (cases.declared, cases.supposed))
    return courses, replace(cases, history=history, declared=declared, supposed=supposed)


def explain(adviser: Adviser, cases: Caseload, listed: Listing, measure: Measure) -> Listing:
    """Adds `because` to one student's listing. An effect is the prediction less what it is without that course."""
    courses, others = without_each(cases)
    because = np.empty(len(listed.index), object)
    because.fill([])
    if len(courses) and len(because):
        repeated = Listing(np.arange(len(courses)).repeat(len(because)), np.tile(listed.index, len(courses)), {})
        without = measure(adviser, others, repeated).reshape(len(courses), -1)
        typed = {adviser.vocabulary.index.get(own.course_id): own.course_id for own in cases.records[0].attempts}
        for entry, effects in enumerate(rounded(measure(adviser, cases, listed) - without, 5).T):
            because[entry] = [
                {
                    "course_id": typed[courses[reason]],
                    "title": adviser.titles[courses[reason]],
                    "effect": effects[reason],
                    "direction": "up" if effects[reason] > 0 else "down",
                }
                for reason in (-np.abs(effects)).argsort(kind="stable")[:REASONS]
                if effects[reason]
            ]
    return listed.with_columns(because=because)

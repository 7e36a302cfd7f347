"""Expected enrolment, from the records of the students who may come."""

from collections.abc import Iterable, Mapping

import numpy as np

from models.advice.adviser import Adviser
from models.advice.listing import Item
from models.advice.progress import prospects
from models.data.records import SMALLEST_GROUP, Record
from models.tasks.enrolment import EnrolmentTask, Flow
from models.tasks.next_term import NextTermTask
from models.tasks.progress import ProgressTask


def expected_enrolment(adviser: Adviser, chunks: Iterable[Mapping[str, Record]], term: int) -> list[tuple[int, Item]]:
    """Each course's index and figures, largest first. `chunks` hold everyone enrolled in the last year."""
    task, courses = adviser.forecaster.need(EnrolmentTask), adviser.forecaster.need(NextTermTask)
    continuing, registered, newcomers_known = np.zeros((3, len(adviser.vocabulary)))
    is_coming, flow = term == adviser.present.coming, None
    # Places in courses that are new to the model are not there for the others.
    usual_places = -float(sum(adviser.new_courses.values()))
    for chunk in chunks:
        cases = adviser.read(list(chunk.values()), term)
        own = cases.query.registered
        registered += np.bincount(own.course, minlength=len(registered))
        if not is_coming:
            continue
        is_new = np.array([standing.kind == "new" for standing in cases.standings])
        if adviser.forecaster.get(ProgressTask):
            returning = np.nan_to_num(prospects(adviser, cases).returning)
        else:
            returning = np.maximum(
                task.returning(None, cases.progress_query(), adviser.present.last_full), own.lengths > 0
            )
        flow = task.flow(courses, cases.query, returning * ~is_new, adviser.registrations_for(term))
        continuing += flow.continuing
        newcomers_known += flow.newcomers_known
        usual_places += flow.usual_places
    counts = registered.astype(int)
    flow = Flow(continuing, flow.offered, newcomers_known, usual_places) if flow else None
    expected, mean, low, high, draws = task(term, counts, flow, adviser.eligibility.superseded)
    is_large = np.maximum(adviser.students, high) >= SMALLEST_GROUP
    may_run = adviser.eligibility.offered(term) & is_large
    may_run[list(adviser.eligibility.superseded)] = False
    shown = may_run | (counts > 0)

    def describe(index: int) -> Item:
        capacity = adviser.eligibility.courses[index].capacity
        running = draws[draws[:, index] > 0, index]
        figures = {"expected": expected, "mean": mean, "low": low, "high": high, "registered": counts}
        return {name: own[index].item() for name, own in figures.items()} | {
            "course_id": adviser.course_ids[index],
            "title": adviser.titles[index],
            "run_probability": round(len(running) / len(draws), 2),
            "expected_if_run": float(max(np.median(running).round(), expected[index])) if len(running) else None,
            "capacity": capacity,
            "overflow_probability": None if capacity is None else round(float((draws[:, index] > capacity).mean()), 2),
        }

    return [(index, describe(index)) for index in (-expected).argsort(kind="stable").tolist() if shown[index]]

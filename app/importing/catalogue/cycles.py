"""Prerequisites that no student could ever meet."""

from collections.abc import Collection, Mapping

from models.data.records import Course, Requirement, Requisite


def find_cycle(catalogue: Mapping[str, Course], among: Collection[str]) -> list[str]:
    """Courses that each need the next, from one of `among` round to a repeat. Empty if all of them can be taken."""
    waiting = {key: course.prerequisites + course.corequisites for key, course in catalogue.items()}
    while together := _next_term(waiting):
        waiting = {key: groups for key, groups in waiting.items() if key not in together}
    path = [key for key in among if key in waiting][:1]
    while path and path[-1] not in path[:-1]:
        unmet = [group for group in waiting[path[-1]] if all(needed.course_id in waiting for needed in group)]
        # Co-requisites wait for each other harmlessly, so follow a strict need first.
        path.append(min(unmet, key=lambda group: group[0].concurrent)[0].course_id)
    return path[path.index(path[-1]) :] if path else []


def _next_term(waiting: Mapping[str, Requirement]) -> set[str]:
    """The most of the `waiting` courses that could be taken together, once all others have been."""
    together = set(waiting)

    def met(needed: Requisite) -> bool:
        return needed.course_id not in waiting or (needed.concurrent and needed.course_id in together)

    while blocked := {key for key in together if not all(any(map(met, group)) for group in waiting[key])}:
        together -= blocked
    return together

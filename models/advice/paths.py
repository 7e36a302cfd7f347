"""A path through a major, under today's catalogue, with a grade range and a pass chance for each course."""

import numpy as np

from models.advice.adviser import Adviser
from models.advice.caseload import Caseload
from models.advice.eligibility import UNDER_WAY
from models.advice.listing import Item, Listing
from models.advice.outcomes import Outcomes
from models.advice.progress import prospects
from models.arrays import Array
from models.data.dataset import FINISHING_SHARE
from models.data.records import SMALLEST_GROUP, YEAR
from models.errors import UnsupportedError
from models.estimators.scheduling import CORE_SHARE, Path, Programme, Rules, Start
from models.tasks.grades import GradeTask
from models.tasks.passing import PassTask
from models.tasks.paths import PathTask
from models.tasks.progress import ProgressTask

# If more than this share of the core has stopped running, the curriculum has changed.
CHANGED_CORE_SHARE = 0.2
# Below this share of the graduates' load, a student is told how long their own pace would take.
PART_TIME_SHARE = 0.65


class CatalogueRules(Rules):
    def __init__(self, adviser: Adviser, cases: Caseload, share: Array, under_other_code: Array) -> None:
        self.eligibility, self.index, self.share = adviser.eligibility, adviser.vocabulary.index, share
        # Groups that the record meets, with its grades, and perhaps with courses that the model does not know.
        self.met = set(cases.states.met[1].tolist())
        self.under_other_code = under_other_code

    def is_open(self, placed: Array, term: int) -> Array:
        return self.eligibility.open_after(self.met, placed | self.under_other_code, term)

    def with_requisites(self, courses: list[int], start: Start) -> list[int]:
        """A group that would stay unmet adds a course: one passed with too low a grade, or else the commonest."""
        retired = self.eligibility.retired
        courses = [course for course in courses if not retired[course]]
        for choices in [*self._groups(course) for course in start.registered]:
            # A registration may have been allowed without its prerequisite, but a low pass is still to be raised.
            courses += [own for own in choices if start.held[own] and own not in (*courses, *start.registered)][:1]
        for course in courses:
            for choices in self._groups(course):
                if choices and {*courses, *start.registered}.isdisjoint(choices):
                    courses.append(max(choices, key=lambda own: (not retired[own], start.held[own], self.share[own])))
        return courses

    def alongside(self, course: int, placed: Array, waiting: list[int]) -> list[int]:
        joint = [choices for choices in self._groups(course, joint=True) if not placed[choices].any()]
        return [own[0] for choices in joint if (own := [choice for choice in choices if choice in waiting])]

    def _groups(self, course: int, joint: bool = False) -> list[list[int]]:
        """The known choices in each of the course's groups that the record leaves unmet."""
        rules = self.eligibility
        numbers = np.flatnonzero((rules.group_owner == course) & (rules.is_joint | (not joint))).tolist()
        groups = [rules.groups[number] for number in numbers if number not in self.met]
        known = [[self.index[own.course_id] for own in group if own.course_id in self.index] for group in groups]
        return [choices for choices in known if not self.under_other_code[choices].any()]


def programmes(adviser: Adviser) -> list[str]:
    """The majors with enough graduates for a path."""
    task = adviser.forecaster.get(PathTask)
    return [major for place, major in enumerate(adviser.vocabulary.input_majors) if task and task.graduates[1 + place]]


def path_through(adviser: Adviser, cases: Caseload, major: str) -> Item:
    """For one student. With no `major`, it goes by all graduates together."""
    task, eligibility = adviser.forecaster.need(PathTask), adviser.eligibility
    if major and major not in programmes(adviser):
        raise UnsupportedError(
            f"Fewer than {SMALLEST_GROUP} students have finished {major}, so it has no path. Ask about another major."
        )
    programme = 1 + adviser.vocabulary.input_major_index[major] if major else 0
    curriculum: Programme = task(programme).renumbered(eligibility.renumberings)
    history = cases.history
    share, start = curriculum.share, task.start(history.where(~history.attended | (history.term < cases.term)))
    # A grade that is over a year late holds no place, and a course's other code does.
    state, under_other_code = cases.states.state[0], np.zeros_like(start.held)
    for index in eligibility.other_codes:
        under_other_code[index] = bool(eligibility.held_as(state, index))
    start.held = (state[eligibility.number_of] >= UNDER_WAY) | under_other_code
    start.held[history.course[history.low_passes(adviser.vocabulary)]] = True
    for old, new in eligibility.renumberings:
        start.owed[new] |= start.owed[old]
    start.credits *= start.held
    start.registered = cases.query.registered.course.tolist()
    path = curriculum.path(start, cases.term, CatalogueRules(adviser, cases, share, under_other_code))
    listed = np.array([course for _, courses, _ in path.terms for course in courses] + path.unplaced, np.int64)
    entries = {index: _entry(adviser, index, share) for index in listed.tolist()}
    for index, entry in entries.items():
        is_again = start.held[index] and not eligibility.repeatable[index]
        entry |= {"retake": bool(start.owed[index] or is_again), "registered": index in start.registered}
    outcomes = Outcomes(adviser, cases, Listing(np.zeros(len(listed), np.int64), listed, {"index": listed}))
    for kind, answer in ((GradeTask, outcomes.grades), (PassTask, outcomes.passes)):
        for found in answer().items(1)[0] if len(listed) and adviser.forecaster.get(kind) else ():
            entries[found.pop("index")] |= found
    return {
        "major": major or None,
        "graduates": int(task.graduates[programme]),
        "unit": adviser.vocabulary.unit,
        "credits_held": round(float(start.credits.sum()), 1),
        "credits_carried": round(path.carried, 1),
        "credits_at_graduation": round(task.total[programme].item(), 1),
        "terms_left": len(path.terms),
        "terms": [
            {"term": term, "courses": [entries[course] for course in courses], "elective_credits": round(free, 1)}
            for term, courses, free in path.terms
        ],
        "unplaced": [entries[course] for course in path.unplaced],
        "remarks": _remarks(adviser, cases, major, curriculum, path),
    }


def _remarks(adviser: Adviser, cases: Caseload, major: str, curriculum: Programme, path: Path) -> list[str]:
    remarks = []
    if not major and len(adviser.major_names) > 1:
        remarks.append("This path follows graduates of all majors together, so it can hold other fields' courses.")
    if major in (declared := cases.records[0].declared_majors) and len(declared) > 1:
        remarks.append(f"This student has more than one major. The path is for {major} alone.")
    if not adviser.manifest.data.graduates:
        remarks.append("No degrees are on record, so students who left with many credits stand in for graduates.")
    is_core = curriculum.share >= CORE_SHARE
    is_core[[old for old, _ in adviser.eligibility.renumberings]] = False
    gone = np.count_nonzero(is_core & ~curriculum.runs[0])
    if gone > CHANGED_CORE_SHARE * is_core.sum():
        remarks.append(
            f"{gone} of the graduates' {is_core.sum()} core courses no longer run, so the path may lack the courses "
            "that replaced them. Load a catalogue with equivalences, and train again."
        )
    if len(path.terms) > 1 and 0 < (load := _own_load(adviser, cases)) < PART_TIME_SHARE * curriculum.load:
        unit = adviser.vocabulary.unit
        remarks.append(
            f"This path supposes {curriculum.load:.0f} {unit} a term. This student has lately taken {load:.0f}, and at "
            f"that pace needs about {len(path.terms) * curriculum.load / load:.0f} terms."
        )
    if len(path.terms) > len(curriculum.calendar.main_seasons):
        why_long = "The path is long because of courses that most graduates took, which may not be required."
        if path.carried >= FINISHING_SHARE * curriculum.total:
            remarks.append(f"This student has about as many credits as graduates. {why_long}")
        elif major in cases.records[0].declared_majors and _graduates_within_a_year(adviser, cases):
            remarks.append(f"Most students with such a record graduated within a year. {why_long}")
    return remarks


def _own_load(adviser: Adviser, cases: Caseload) -> float:
    """The heavier of the student's last two main terms."""
    history, seasons = cases.query.history, adviser.manifest.calendar.main_seasons
    main = history.where(history.takes_seat & np.isin(history.term % YEAR, seasons))
    loads = np.bincount(main.terms_after, adviser.vocabulary.credits_of(main.course, main.credits))
    # A course that the model does not know is missing from these rows.
    return float(loads[:2].max(initial=0)) if len(cases.history) == len(cases.attempts.student) else 0.0


def _graduates_within_a_year(adviser: Adviser, cases: Caseload) -> bool:
    return bool(adviser.forecaster.get(ProgressTask) and prospects(adviser, cases).graduated[0, :1].sum() > 0.5)


def _entry(adviser: Adviser, index: int, share: Array) -> Item:
    return {
        "course_id": adviser.course_ids[index],
        "title": adviser.titles[index],
        "conditions": adviser.conditions[index],
        "credits": round(float(adviser.vocabulary.usual_credits[index]), 1),
        "share": round(float(share[index]), 2) or None,
        "core": bool(share[index] >= CORE_SHARE),
    }

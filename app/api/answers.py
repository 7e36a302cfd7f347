"""Replies to questions about students. Each function answers for several at once, in the order of their records."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from app import limits
from app.api import metrics
from app.api.interpreting import known_major, supposed_major, term_ahead
from app.api.problems import invalid
from app.api.schemas import predictions, queries
from app.api.schemas import progress as progress_schemas
from app.api.snapshot import Snapshot
from models.advice import outlook as outlooks
from models.advice.adviser import without_declared
from models.advice.difficulty import course_choice as choice_of
from models.advice.explanation import explain, measure_of
from models.advice.listing import Item, Listing
from models.advice.outcomes import Outcomes
from models.advice.paths import path_through, programmes
from models.advice.progress import chance, last_term_within, prospects
from models.advice.remarks import (
    NO_SUCH_SEASON,
    PATH_NOTE,
    about_answer,
    about_new_registrations,
    about_student,
    why_no_progress,
)
from models.arrays import Array
from models.data.records import NO_TERM, YEAR, Record
from models.tasks.grades import GradeTask
from models.tasks.majors import MajorTask
from models.tasks.passing import PassTask
from models.tasks.paths import PathTask

# By student id. A transcript that is not stored has the id "".
Records = Mapping[str, Record]
# For each field, every student's value.
Columns = Mapping[str, Sequence[object]]


class Replies:
    """One caseload's listings, in the shape of replies. Only a single student's can be `explained`."""

    def __init__(
        self, snapshot: Snapshot, records: Records, term: int = NO_TERM, major: str = "", explained: bool = False
    ) -> None:
        self.snapshot, self.adviser, self.student_ids = snapshot, snapshot.adviser, list(records)
        self.explained, self.cases = explained, self.adviser.read(list(records.values()), term, major)
        self.term, self.major = snapshot.label(self.cases.term), major

    def entries(self, listed: Listing, part: str, model: str = "blend") -> list[list[Item]]:
        if self.explained:
            if len(listed.index) > limits.EXPLAINED_ENTRIES:
                message = f"at most {limits.EXPLAINED_ENTRIES} entries can be explained at once"
                raise invalid(message, "query", "explain")
            listed = explain(self.adviser, self.cases, listed, measure_of(part, model))
        return listed.items(len(self.student_ids))

    def build[Reply: BaseModel](
        self,
        kind: type[Reply],
        tasks: Sequence[str],
        shared: Item,
        each: Columns,
        named: Sequence[str] = (),
        informative: Array | None = None,
    ) -> list[Reply]:
        """What every prediction says, with the `shared` fields and `each` student's. `informative` marks rows used."""
        adviser, cases, history = self.adviser, self.cases, self.cases.history
        informed = np.bincount(history.student, informative, history.count).tolist()
        unknown, general = adviser.unknown(cases, named), about_answer(adviser, tasks, cases.term, self.major)
        read = len(cases.attempts.student) + history.count * len(named)
        known = len(history) + history.count * sum(course_id in adviser.vocabulary.index for course_id in named)
        metrics.count_courses(read, read - known)
        remarks = [
            about_student(adviser, tasks, record, standing) + about_new_registrations(record, new, cases.term) + general
            for record, standing, new in zip(cases.records, cases.standings, unknown, strict=True)
        ]
        return [
            kind(
                student_id=student_id or None,
                model_version=adviser.manifest.version,
                basis="transcript" if informed[own] else "population",
                unknown_courses=unknown[own],
                remarks=remarks[own],
                **self.snapshot.about(record, standing),
                **shared,
                **{name: values[own] for name, values in each.items()},
            )
            for own, (student_id, record, standing) in enumerate(
                zip(self.student_ids, cases.records, cases.standings, strict=True)
            )
        ]

    def declared_used(self) -> list[bool]:
        task = self.adviser.forecaster.get(MajorTask)
        return list(((self.cases.declared[:, 0] >= 0) & bool(task and "declared" in task.layout.inputs)).tolist())

    def outlooks(self, limit: int, department: str = "") -> list[predictions.Outlook]:
        found = outlooks.outlook(self.adviser, self.cases, limit, department)
        shared = {"term": self.term, "majors_recorded": self.adviser.manifest.data.majors_recorded}
        parts = {part: self.entries(listed, part) for part, listed in found.listings.items()}
        tasks = [outlooks.PARTS[part].name for part in parts]
        each: Columns = {"declared_major_used": self.declared_used(), **parts}
        return self.build(predictions.Outlook, tasks, shared | {"unavailable": found.unavailable}, each)


def majors(snapshot: Snapshot, records: Records, query: queries.MajorsQuery) -> list[predictions.Majors]:
    replies = Replies(snapshot, records, explained=query.explain)
    if not query.use_declared:
        replies.cases = without_declared(replies.cases)
    listed = replies.entries(replies.adviser.majors(replies.cases, query.limit), "majors")
    shared = {"majors_recorded": replies.adviser.manifest.data.majors_recorded}
    each: Columns = {"majors": listed, "declared_major_used": replies.declared_used()}
    return replies.build(predictions.Majors, ["majors"], shared, each)


def courses(snapshot: Snapshot, records: Records, query: queries.CoursesQuery) -> list[predictions.Courses]:
    term, major = term_ahead(snapshot, query.term, "query"), supposed_major(snapshot, query.major, "query")
    replies, named = Replies(snapshot, records, term, major, query.explain), _named(snapshot, query)
    adviser, next_term = replies.adviser, query.horizon == "next_term"
    if named:
        listed = adviser.named_courses(replies.cases, named, query.horizon)
    else:
        listed = adviser.courses(replies.cases, query.horizon, query.limit, query.department)
    unseen = term % YEAR not in adviser.manifest.calendar.seasons
    shared = {"term": replies.term if next_term else None, "note": NO_SUCH_SEASON if unseen else None}
    each: Columns = {"courses": replies.entries(listed, "courses" if next_term else "later")}
    return replies.build(predictions.Courses, [query.horizon], shared, each, named)


def grades(snapshot: Snapshot, records: Records, query: queries.GradesQuery) -> list[predictions.Grades]:
    snapshot.adviser.forecaster.need(GradeTask)
    replies, named, outcomes = _outcomes(snapshot, records, query)
    listed = outcomes.grades(query.model)
    each: Columns = {
        "grades": replies.entries(listed, "grades", query.model),
        "ungraded_courses": _left_out(outcomes, listed),
    }
    return replies.build(predictions.Grades, ["grades"], {}, each, named, np.isfinite(replies.cases.history.grade))


def ranking(snapshot: Snapshot, records: Records, query: queries.RankingQuery) -> list[predictions.Ranking]:
    snapshot.adviser.forecaster.need(PassTask)
    replies, named, outcomes = _outcomes(snapshot, records, query)
    listed = outcomes.ranking(query.model)
    each: Columns = {
        "courses": replies.entries(listed, "ranking", query.model),
        "ungraded_courses": _left_out(outcomes, listed),
    }
    return replies.build(predictions.Ranking, ["pass"], {}, each, named, np.isfinite(replies.cases.history.passed))


def outlook(snapshot: Snapshot, records: Records, query: queries.OutlookQuery) -> list[predictions.Outlook]:
    term, major = term_ahead(snapshot, query.term, "query"), supposed_major(snapshot, query.major, "query")
    return Replies(snapshot, records, term, major, query.explain).outlooks(query.limit, query.department)


def progress(snapshot: Snapshot, records: Records, query: queries.Parameters) -> list[progress_schemas.Progress]:
    replies = Replies(snapshot, records)
    adviser, standings = replies.adviser, replies.cases.standings
    found = prospects(adviser, replies.cases)
    terms = [snapshot.label(last_term_within(adviser, year + 1)) for year in range(found.graduated.shape[1])]

    def by_year(chances: Array) -> list[Item] | None:
        years = [{"years": n + 1, "by_term": terms[n], "probability": chance(own)} for n, own in enumerate(chances)]
        return years if years and np.isfinite(chances).all() else None

    graduation = [by_year(own) for own in found.graduated]
    each: Columns = {
        "registered": [standing.registered for standing in standings],
        "return_probability": list(map(chance, found.returning)),
        "stop_out_probability": list(map(chance, found.stopping)),
        "setback_probability": list(map(chance, found.setback)),
        "about_finished": found.about_finished.tolist(),
        "graduation": graduation,
        "leave_probability": [chance(own[-1]) if terms else None for own in found.left],
        "unavailable": [
            why_no_progress(adviser, record, standing, bool(np.isfinite(returning)), bool(years))
            for record, standing, returning, years in zip(
                records.values(), standings, found.returning, graduation, strict=True
            )
        ],
    }
    return replies.build(progress_schemas.Progress, ["progress"], {"term": replies.term}, each)


def path(snapshot: Snapshot, records: Records, query: queries.PathQuery) -> progress_schemas.Path:
    """For one student."""
    replies = Replies(snapshot, records)
    adviser, cases = replies.adviser, replies.cases
    adviser.forecaster.need(PathTask)
    major = known_major(snapshot, query.major, "query") or next(iter(cases.records[0].declared_majors), "")
    if not major and adviser.forecaster.get(MajorTask):
        likeliest, known = adviser.majors(cases, len(adviser.major_names)).columns["major"], programmes(adviser)
        major = next((own for own in likeliest if own in known), "")
    found = path_through(adviser, cases, major)
    found["terms"] = [own | {"term": snapshot.label(own["term"])} for own in found["terms"]]
    remarks = found.pop("remarks")
    reply = replies.build(progress_schemas.Path, ["path"], found | {"note": PATH_NOTE}, {})[0]
    reply.remarks += remarks
    return reply


def course_choice(snapshot: Snapshot, records: Records) -> predictions.CourseChoice:
    """For one student."""
    replies = Replies(snapshot, records)
    return replies.build(predictions.CourseChoice, ["grades"], choice_of(replies.adviser, replies.cases), {})[0]


def _named(snapshot: Snapshot, query: queries.SomeCourses) -> list[str]:
    return [snapshot.spellings.resolve(course_id) for course_id in query.course_id]


def _outcomes(snapshot: Snapshot, records: Records, query: queries.SomeCourses) -> tuple[Replies, list[str], Outcomes]:
    replies = Replies(snapshot, records, term_ahead(snapshot, query.term, "query"), explained=query.explain)
    adviser, cases, named = replies.adviser, replies.cases, _named(snapshot, query)
    listed = adviser.named(cases, named) if named else adviser.likely(cases, query.limit, query.department)
    return replies, named, Outcomes(adviser, cases, listed)


def _left_out(outcomes: Outcomes, answered: Listing) -> list[list[str]]:
    asked, students = outcomes.listed, outcomes.history.count
    if len(asked.index) == len(answered.index):
        return [[] for _ in range(students)]
    missing = asked.where(~np.isin(asked.index, answered.index)).items(students)
    return [[entry["course_id"] for entry in entries] for entries in missing]

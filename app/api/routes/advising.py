"""A what-if, a transcript that is not stored, and whole caseloads."""

import asyncio
from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from app.api.answers import Replies
from app.api.dependencies import Reading, StudentId
from app.api.interpreting import as_attempts, check_plan, known_major, supposed_major, term_ahead
from app.api.problems import documented
from app.api.schemas import predictions, progress, queries
from app.api.schemas.bodies import BatchBody, TranscriptBody, WhatIfBody
from app.api.service import LONG_SECONDS
from app.db.records import in_chunks, stored_among, students_since
from app.institution.text import fold
from models.advice.listing import Item
from models.advice.outreach import Contact, contacts, in_calling_order, reasons
from models.advice.planning import TermPlan, conflicts, planned_term, suppose, taken_in
from models.advice.remarks import about_outreach
from models.advice.standing import standing_of
from models.data.records import NO_TERM, Record, Status, TermMajor
from models.tasks.progress import ProgressTask

router = APIRouter(prefix="/v1", tags=["advising"], responses=documented(401, 403, 409, 422, 503))
# A batch gives way after so many students, and for long enough that waiting requests can run to their end.
BATCH_STEP = 16
BATCH_PAUSE_SECONDS = 0.001


@router.post("/students/{student_id:path}/what-if", responses=documented(400, 404, 413))
async def try_what_if(service: Reading, student_id: StudentId, body: WhatIfBody) -> predictions.WhatIf:
    """The outlook before and after planned courses or supposed grades, and the term as a whole. Nothing is stored."""
    record, snapshot = await service.record(student_id), service.snapshot
    adviser, present = snapshot.adviser, snapshot.present
    term, major = term_ahead(snapshot, body.term, "body"), supposed_major(snapshot, body.major, "body")
    changed, changes = suppose(adviser, record, as_attempts(snapshot, body.courses), term)
    check_plan(snapshot, changes)
    last, plan = planned_term(adviser, changes), None
    if last is not None:
        courses = taken_in(changed, last) if last else changes
        plan = TermPlan(adviser, changed, courses, last, record).summary() | {"term": snapshot.label(last)}
    following = present.after(last) if last and last > present.latest else term
    before, after = (
        Replies(snapshot, {student_id: record}, term),
        Replies(snapshot, {student_id: changed}, following, major),
    )
    parts: Item = {"before": before.outlooks(body.limit)[0], "after": after.outlooks(body.limit)[0], "plan": plan}
    parts["conflicts"] = [
        own | {"term": snapshot.label(own["term"])} for own in conflicts(adviser, record, changed, last)
    ]
    return before.build(predictions.WhatIf, [], parts, {}, [own.course_id for own in changes])[0]


@router.post("/predictions", responses=documented(400, 413))
async def predict_transcript(
    service: Reading, body: TranscriptBody, query: Annotated[queries.OutlookQuery, Query()]
) -> predictions.Outlook:
    """The outlook for a transcript that is not stored. An empty one gets population figures."""
    snapshot = service.snapshot
    record = Record(as_attempts(snapshot, body.courses), [TermMajor(NO_TERM, major) for major in sorted(body.majors)])
    term = term_ahead(snapshot, query.term, "query")
    finished = [own.term for own in record.attempts if own.status not in (Status.IN_PROGRESS, Status.WITHDRAWN)]
    if not query.term and max(finished, default=NO_TERM) >= term:
        # A transcript that supposes grades for the coming term asks about the one after.
        term = snapshot.present.after(max(finished, default=NO_TERM))
    replies = Replies(snapshot, {"": record}, term, supposed_major(snapshot, query.major, "query"), query.explain)
    return replies.outlooks(query.limit, query.department)[0]


@router.post("/predictions/batch", response_model=predictions.Batch, responses=documented(400, 413))
async def predict_batch(service: Reading, body: BatchBody, request: Request) -> Response:
    """Outlooks for a caseload. An unknown id is listed, and does not fail the rest."""
    request.scope["students"] = student_ids = list(dict.fromkeys(body.student_ids))
    snapshot, unknown, written = service.snapshot, [], []
    version, term = snapshot.adviser.manifest.version, term_ahead(snapshot, body.term, "body")
    for start in range(0, len(student_ids), BATCH_STEP):
        step = student_ids[start : start + BATCH_STEP]
        known = await service.lookup.records(step)
        unknown += [student_id for student_id in step if student_id not in known]
        # Written as they are made, since writing a thousand at once would hold other requests up.
        for outlook in Replies(snapshot, known, term).outlooks(body.limit) if known else ():
            written.append(orjson.Fragment(outlook.model_dump_json()))
        await asyncio.sleep(BATCH_PAUSE_SECONDS)
    reply = {"model_version": version, "unknown_students": unknown, "students": written}
    return Response(orjson.dumps(reply), media_type="application/json")


@router.get("/outreach")
async def get_outreach(
    service: Reading, query: Annotated[queries.OutreachQuery, Query()], request: Request
) -> progress.Outreach:
    """Current students in the order in which to call them, with facts from their records.

    It is worked out when asked, and stores nothing. Use it to offer help, never to label anyone.
    """
    snapshot, asked = service.snapshot, list(dict.fromkeys(query.student_id))
    adviser, present = snapshot.adviser, snapshot.present
    adviser.forecaster.need(ProgressTask)

    excepted = set(map(fold, query.except_major))

    def is_wanted(record: Record) -> bool:
        declared = set(map(fold, record.declared_majors))
        is_excepted = bool(declared) and declared <= excepted
        return not is_excepted and (not query.major or fold(query.major) in declared)

    def order(connection: Connection) -> progress.Outreach:
        student_ids = stored_among(connection, asked) if asked else students_since(connection, present.last_full)
        found, current = list[Contact](), set[str]()
        for chunk in in_chunks(connection, student_ids):
            current |= (here := {key for key, own in chunk.items() if standing_of(own, present).is_current})
            if wanted := {key: own for key, own in chunk.items() if key in here and is_wanted(own)}:
                found += contacts(adviser, wanted)
        if not found:
            # An empty list must not come from a mistyped major.
            known_major(snapshot, query.major, "query")
        students = [
            own._asdict()
            | snapshot.about(own.record, own.standing)
            | {"registered": own.standing.registered, "reasons": reasons(adviser, own, snapshot.label)}
            for own in in_calling_order(found, query.order)[: query.limit]
        ]
        return progress.Outreach(
            model_version=adviser.manifest.version,
            term=snapshot.label(present.coming),
            total=len(found),
            students=[progress.Contact(**own) for own in students],
            unknown_students=sorted(set(asked).difference(student_ids)),
            not_current=sorted(set(student_ids) - current) if asked else [],
            remarks=about_outreach(adviser, query.order, query.major),
        )

    reply = await service.read(order, LONG_SECONDS)
    request.scope["students"] = [own.student_id for own in reply.students]
    return reply

"""Whole outlooks: for a what-if, a new transcript or a caseload."""

import asyncio
from collections.abc import Iterator, Sequence

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api import replies
from app.api.answers import Consultation
from app.api.dependencies import Explain, Limit, Reading, StudentId, Term
from app.api.problems import documented, invalid
from app.api.requests import BatchBody, TranscriptBody, WhatIfBody, as_record, in_order, interpret, settled
from app.api.service import Service
from app.db.students import read_majors
from models.advice.difficulty import course_choice
from models.advice.listing import Item
from models.advice.planning import plan_term, suppose

router = APIRouter(prefix="/v1", tags=["advising"], responses=documented())
# A batch gives way after so many students, and for long enough that waiting requests can run to their end.
BATCH_STEP = 16
BATCH_PAUSE_SECONDS = 0.001


@router.post("/students/{student_id:path}/what-if", response_model=replies.WhatIf)
async def try_what_if(service: Reading, student_id: StudentId, body: WhatIfBody) -> Item:
    """The outlook before and after planned courses or supposed grades. Nothing is stored."""
    record = await service.record(student_id)
    adviser, terms = service.adviser, service.rules.terms
    before = Consultation(adviser, terms, {student_id: record})
    rows = interpret(body.courses, settled(service.rules, body.courses))
    if len({adviser.vocabulary.index.get(row["course_id"], row["course_id"]) for row in rows}) < len(rows):
        raise invalid("a course is listed twice", "body", "courses")
    supposed, planned = suppose(adviser, record, as_record(rows), int(before.cases.terms[0]))
    if len({row[1] for row in planned if row[1] >= before.cases.terms[0]}) > 1:
        raise invalid("plan one term at a time; give an earlier term's courses supposed grades", "body", "courses")
    after = Consultation(adviser, terms, {student_id: in_order(supposed + planned)})
    return before.replies([row["course_id"] for row in rows])[0] | {
        "before": before.outlook(body.limit)[0],
        "after": after.outlook(body.limit)[0],
        "plan": plan_term(adviser, in_order(supposed), planned) if planned else None,
    }


@router.get("/students/{student_id:path}/course-choice", response_model=replies.CourseChoice)
async def get_course_choice(service: Reading, student_id: StudentId) -> Item:
    """A GPA adjusted for difficulty, and predicted grades in the courses taken against the programme's others."""
    record, majors = await service.record(student_id), await run_in_threadpool(_majors, service, student_id)
    asked = Consultation(service.adviser, service.rules.terms, {student_id: record})
    return asked.replies()[0] | course_choice(asked.adviser, asked.cases, majors)


@router.post("/predictions", response_model=replies.Outlook)
async def predict_transcript(
    service: Reading, body: TranscriptBody, limit: Limit = 10, term: Term = "", explain: Explain = False
) -> Item:
    """The outlook for a transcript that is not stored. An empty one gets population figures."""
    record = as_record(interpret(body.courses, settled(service.rules, body.courses)))
    return Consultation(service.adviser, service.rules.terms, {None: record}, term, explain).outlook(limit)[0]


@router.post("/predictions/batch", response_model=replies.Batch)
async def predict_batch(service: Reading, body: BatchBody, request: Request) -> Response:
    """Outlooks for a caseload. An unknown id is listed, and does not fail the rest."""
    request.scope["students"] = student_ids = list(dict.fromkeys(body.student_ids))
    adviser, unknown, written = service.adviser, [], []
    for step in _steps(student_ids):
        known = await service.lookup.records(step)
        unknown += [student_id for student_id in step if student_id not in known]
        if known:
            for found in Consultation(adviser, service.rules.terms, known).outlook(body.limit):
                written.append(orjson.Fragment(replies.Outlook.model_validate(found).model_dump_json()))
        await asyncio.sleep(BATCH_PAUSE_SECONDS)
    reply = {"model_version": adviser.manifest.version, "unknown_students": unknown, "students": written}
    return Response(orjson.dumps(reply), media_type="application/json")


def _steps(student_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (student_ids[start : start + BATCH_STEP] for start in range(0, len(student_ids), BATCH_STEP))


def _majors(service: Service, student_id: str) -> list[str]:
    with service.engine.connect() as connection:
        return read_majors(connection, student_id)

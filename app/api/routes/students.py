"""Stored transcripts. These work before any model exists."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import Connection

from app.api.dependencies import Administering, ChangedStudentId, Reading, StudentId, Writing
from app.api.interpreting import as_rows, outcome_of, settled
from app.api.problems import documented, invalid, no_such_student
from app.api.schemas import queries, records
from app.api.schemas.bodies import TranscriptBody
from app.db import erasure, students
from app.db.catalogue import read_rules, write_rules
from app.db.records import read_recent_records, read_records
from models.advice.standing import standing_of

router = APIRouter(prefix="/v1/students", tags=["students"], responses=documented(401, 403, 422, 503))


@router.get("")
async def list_students(service: Reading, query: Annotated[queries.PageQuery, Query()]) -> records.StudentPage:
    """Students in order of id, a page at a time, each with their standing. `search` looks in ids."""
    snapshot = await service.refresh()

    def page(connection: Connection) -> records.StudentPage:
        found = students.page_of_students(connection, query.search.strip(), query.after, query.limit + 1)
        recent = read_recent_records(connection, found[: query.limit], snapshot.present)
        listed = [
            records.Student(student_id=student_id, **snapshot.about(record, standing_of(record, snapshot.present)))
            for student_id, record in recent.items()
        ]
        return records.StudentPage(students=listed, next=found[query.limit - 1] if len(found) > query.limit else None)

    return await service.read(page)


@router.get("/{student_id:path}/transcript", responses=documented(404))
async def get_transcript(service: Reading, student_id: StudentId) -> records.Transcript:
    """Every attempt, with the grade as typed and what it means."""
    return records.Transcript(**await service.read(lambda connection: _transcript(connection, student_id)))


@router.put("/{student_id:path}/transcript", responses=documented(400, 413))
async def put_transcript(service: Writing, student_id: ChangedStudentId, body: TranscriptBody) -> records.Transcript:
    """Replace a whole transcript, or add a student. Their predictions follow at once, with no retraining."""
    if student_id != student_id.strip():
        raise invalid("an id cannot begin or end with a space", "path", "student_id")

    def replace(connection: Connection) -> dict[str, Any]:
        rules = settled(read_rules(connection), body.courses)
        students.replace_transcript(connection, student_id, as_rows(body.courses, rules))
        write_rules(connection, rules)
        return _transcript(connection, student_id)

    return records.Transcript(**await service.write(replace))


@router.get("/{student_id:path}/export", responses=documented(404))
async def export_student(service: Administering, student_id: StudentId) -> records.StudentExport:
    """All that the database holds on one student. Models hold nothing about any one student."""

    def export(connection: Connection) -> records.StudentExport:
        record, label = read_records(connection, [student_id])[student_id], read_rules(connection).terms.label
        dated = {
            name: [records.DatedMajor(term=label(own.term), major=own.major or None) for own in entries]
            for name, entries in (("declarations", record.declarations), ("completions", record.completions))
        }
        return records.StudentExport(**_transcript(connection, student_id), majors=record.declared_majors, **dated)

    return await service.read(export)


@router.delete("/{student_id:path}", status_code=204, responses=documented(404))
async def erase_student(service: Writing, student_id: ChangedStudentId) -> None:
    """Remove all that is held on a student. Later imports leave them out; only a PUT brings them back."""

    def erase(connection: Connection) -> None:
        _require(connection, student_id)
        erasure.erase(connection, student_id)

    await service.write(erase)
    await service.finish_erasures()


def _require(connection: Connection, student_id: str) -> None:
    if not students.exists(connection, student_id):
        raise no_such_student()


def _transcript(connection: Connection, student_id: str) -> dict[str, Any]:
    _require(connection, student_id)
    rows, grading = students.read_transcript(connection, student_id), read_rules(connection).grading
    return {"student_id": student_id, "courses": [row | {"outcome": outcome_of(row, grading)} for row in rows]}

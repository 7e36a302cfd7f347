"""Stored transcripts. These work before any model exists."""

from typing import Any

from fastapi import APIRouter
from sqlalchemy import Connection

from app.api import resources
from app.api.dependencies import Administering, After, PageSize, Reading, Search, StudentId, Writing
from app.api.problems import documented, invalid, no_such_student
from app.api.requests import TranscriptBody, interpret, settled
from app.db import students
from app.db.catalogue import read_rules, write_rules
from app.db.connection import reading, writing

router = APIRouter(prefix="/v1/students", tags=["students"], responses=documented())
Reply = dict[str, Any]


@router.get("", response_model=resources.StudentPage)
def list_students(service: Reading, search: Search = "", after: After = "", limit: PageSize = 50) -> Reply:
    """Student ids in order, a page at a time."""
    with reading(service.engine) as connection:
        found = students.page_of_students(connection, search.strip(), after, limit + 1)
    page = [{"student_id": student_id} for student_id in found[:limit]]
    return {"students": page, "next": found[limit - 1] if len(found) > limit else None}


@router.get("/{student_id:path}/transcript", response_model=resources.Transcript)
def get_transcript(service: Reading, student_id: StudentId) -> Reply:
    """Every attempt, with the grade as typed and what it means."""
    with reading(service.engine) as connection:
        return _transcript(connection, student_id)


@router.put("/{student_id:path}/transcript", response_model=resources.Transcript)
def put_transcript(service: Writing, student_id: StudentId, body: TranscriptBody) -> Reply:
    """Replace a transcript, or add a student. Predictions follow at once, with no retraining."""
    if student_id != student_id.strip():
        raise invalid("an id cannot begin or end with a space", "path", "student_id")
    with writing(service.engine) as connection:
        rules = settled(read_rules(connection), body.courses)
        students.replace_transcript(connection, student_id, interpret(body.courses, rules))
        write_rules(connection, rules)
        return _transcript(connection, student_id)


@router.get("/{student_id:path}/export", response_model=resources.StudentExport)
def export_student(service: Administering, student_id: StudentId) -> Reply:
    """All that the database holds on one student. Models hold nothing about any one student."""
    with reading(service.engine) as connection:
        return _transcript(connection, student_id) | {"majors": students.read_majors(connection, student_id)}


@router.delete("/{student_id:path}", status_code=204)
def erase_student(service: Writing, student_id: StudentId) -> None:
    """Remove all that is held on a student. Later imports leave them out; only a PUT brings them back."""
    with writing(service.engine) as connection:
        _require(connection, student_id)
        students.erase(connection, student_id)
    students.flush_erased(service.engine)


def _require(connection: Connection, student_id: str) -> None:
    if not students.exists(connection, student_id):
        raise no_such_student()


def _transcript(connection: Connection, student_id: str) -> Reply:
    _require(connection, student_id)
    return {"student_id": student_id, "courses": students.read_transcript(connection, student_id)}

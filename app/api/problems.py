"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.db.lookup import UNAVAILABLE
from models.errors import UnsupportedError

MEDIA_TYPE = "application/problem+json"
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The key is missing, wrong or revoked.",
    403: "The key's scope is too narrow.",
    404: "There is no such student or course.",
    409: "The data cannot support this task; `detail` says why.",
    413: "The body is too large.",
    422: "A field is wrong; `errors` names it.",
    503: "No model has been trained, or the database is not answering.",
}


class FieldError(BaseModel):
    field: str = Field(examples=["courses.0.grade"])
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(description="What is wrong, and what to do about it.")
    errors: list[FieldError] = []


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses or _MEANINGS}


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, errors: list[FieldError] | None = None
) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors or [])
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def invalid(message: str, *location: str | int) -> RequestValidationError:
    return RequestValidationError([{"loc": location, "msg": message}])


def no_such_student() -> HTTPException:
    return HTTPException(404, "There is no such student.")


def unavailable() -> Response:
    return problem(503, "The database is down or busy. Try again shortly.", {"Retry-After": "2"})


def handle_errors(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return problem(error.status_code, error.detail, error.headers)
        if isinstance(error, UnsupportedError):
            return problem(409, str(error))
        if isinstance(error, RequestValidationError):
            # The input itself is never echoed: it may be private, or not even text.
            errors = [FieldError(field=_field(found), message=found["msg"]) for found in error.errors()[:20]]
            if isinstance(error.body, bytes):
                errors = [FieldError(field="body", message="send JSON, with `Content-Type: application/json`")]
            return problem(422, "; ".join(f"{found.field}: {found.message}" for found in errors), errors=errors)
        if isinstance(error, UNAVAILABLE):
            return unavailable()
        return problem(500, "Something went wrong. The service's log has the cause.", {"Cache-Control": "no-store"})

    for kind in (HTTPException, UnsupportedError, RequestValidationError, *UNAVAILABLE, Exception):
        app.add_exception_handler(kind, answer)


def _field(error: Mapping[str, Any]) -> str:
    inner = [] if error.get("type") == "json_invalid" else error["loc"][1:]
    return ".".join(map(str, inner or error["loc"][:1])).encode(errors="replace").decode()[:200]

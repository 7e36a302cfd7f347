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


_DETAILS = {
    400: "There was an error parsing the body",
    401: "This key is wrong or revoked. Make one with `coursecast keys create`.",
    403: "This needs a key with the scope `write`.",
    404: "There is no such student.",
    409: "The records have no terms, so there is no order of courses to learn.",
    413: "The body is over 2 MB.",
    422: "limit: Input should be greater than or equal to 1",
    503: "No model has been trained. Run `coursecast train`.",
}


class FieldError(BaseModel):
    field: str = Field(description="The parameter, or the place in the body, such as `courses.0.grade`.")
    message: str = Field(description="What is wrong with it.")


class Problem(BaseModel):
    type: str = Field("about:blank", description="Always the same: `status` tells problems apart.")
    title: str = Field(description="The name of the status.")
    status: int = Field(description="The reply's HTTP status.")
    detail: str = Field(description="What is wrong, and what to do about it.")
    errors: list[FieldError] = Field([], description="For a 422, each wrong field.")


EXAMPLES = {
    status: Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
    for status, detail in _DETAILS.items()
}
EXAMPLES[422]["errors"] = [{"field": "limit", "message": "Input should be greater than or equal to 1"}]


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Any request can have a body that is too large."""
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in (*statuses, 413)}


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
        if isinstance(error, HTTPException) and (error.headers or {}).get("Allow") == "DELETE":
            # An id may hold slashes, so any mistyped address under a student looks like one to erase.
            return problem(404, "There is no such address. /docs lists what can be asked about a student.")
        if isinstance(error, HTTPException):
            return problem(error.status_code, error.detail, error.headers)
        if isinstance(error, UnsupportedError):
            return problem(409, str(error))
        if isinstance(error, RequestValidationError):
            # The input itself is never echoed: it may be private, or not even text.
            errors = [FieldError(field=_field(found), message=_message(found)) for found in error.errors()[:20]]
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


def _message(error: Mapping[str, Any]) -> str:
    if error.get("type") == "extra_forbidden":
        return "there is no such parameter" if error["loc"][0] == "query" else "there is no such field"
    return str(error["msg"]).removeprefix("Value error, ")

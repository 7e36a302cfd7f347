"""What the OpenAPI document says of every operation alike."""

from http import HTTPStatus
from typing import Any

from app.api.problems import EXAMPLES, MEDIA_TYPE

DESCRIPTION = """\
Forecasts from your institution's own transcripts, for an advising portal.

1. Make a key with `coursecast keys create NAME --scope read`, choose **Authorize**, and paste it.
2. Start with `GET /v1/outreach` for whom to call, or `GET /v1/students/{student_id}/outlook` for one student.

The examples work unchanged against `coursecast demo`. Forecasts are for the **coming term**, which `GET /v1/model`
names. They describe what similar students did: use them to offer help, not to label anyone or to urge a major.
Each reply's `remarks` say what it supposes.

Scopes are `monitor`, `read`, `write` and `admin`; each allows all that those before it do. A key opens every student,
so the portal decides who sees whom. Errors are RFC 9457 problem documents. An unknown query parameter is an error.
"""
_ADVISER = {
    "name": "X-Adviser",
    "in": "header",
    "required": False,
    "description": "On whose behalf the portal asks. It is written to the access log, and grants nothing.",
    "schema": {"type": "string"},
}


def completed(document: dict[str, Any]) -> dict[str, Any]:
    for operations in document["paths"].values():
        for operation in operations.values():
            for requirement in operation.get("security", []):
                operation["description"] += f"\n\nNeeds a key with the scope `{requirement['key'][0]}`."
                operation.setdefault("parameters", []).append(_ADVISER)
            for status, reply in operation["responses"].items():
                if int(status) >= HTTPStatus.BAD_REQUEST:
                    content = next(iter(reply["content"].values()))
                    reply["content"] = {MEDIA_TYPE: content | {"example": EXAMPLES[int(status)]}}
    return document

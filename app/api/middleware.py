"""What happens around every request: the key check, the body limit, private headers, the access line and metrics."""

import os
import time
from datetime import UTC, datetime

import orjson
from fastapi import HTTPException, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.api import metrics
from app.api.problems import problem, unavailable
from app.db.lookup import UNAVAILABLE

PRIVATE = ("/v1", "/metrics")
_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_TOO_LARGE = f"The body is over {limits.BODY_BYTES // 1024 // 1024} MB."


class KeyCheck:
    """The key is checked before routing, so a new route is closed by default and a stranger's body is never read."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, headers, status, received = time.perf_counter(), dict(scope["headers"]), 500, 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        root = scope.get("root_path", "")
        if root and not f"{scope['path']}/".startswith(f"{root}/"):
            # A proxy has taken the root path off, and mounted files are found only with it.
            scope["path"] = root + scope["path"]
        try:
            path = scope["path"].removeprefix(root)
            refusal = await _admit(scope, headers) if path.startswith(PRIVATE) else None
            # The page finds its files relative to the final slash.
            app = self.app if path else RedirectResponse(f"{root}/")
            await (refusal or app)(scope, limited, stamped)
        finally:
            _record(scope, headers, status, time.perf_counter() - started)


async def _admit(scope: Scope, headers: dict[bytes, bytes]) -> Response | None:
    kind, _, key = headers.get(b"authorization", b"").partition(b" ")
    try:
        found = await scope["state"]["service"].key(key.strip()) if kind.lower() == b"bearer" else None
    except UNAVAILABLE:
        return unavailable()
    if not found and kind.lower() == b"bearer":
        detail = "This key is wrong or revoked. Make one with `coursecast keys create`."
        return problem(401, detail, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
    if not found:
        detail = "Send `Authorization: Bearer KEY`, with a key from `coursecast keys create`."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})
    scope["key_name"], scope["key_scope"] = found
    return problem(413, _TOO_LARGE) if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES else None


def _record(scope: Scope, headers: dict[bytes, bytes], status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "path_format", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    metrics.request_seconds(method, route, status).observe(seconds)
    student = scope.get("path_params", {}).get("student_id")
    line = {
        "time": datetime.now(UTC),
        "key": scope.get("key_name"),
        "adviser": headers.get(b"x-adviser", b"")[:200].decode(errors="replace") or None,
        "method": method,
        "route": route,
        "student": student[: limits.STUDENT_ID_LENGTH] if student else scope.get("students"),
        "status": status,
        "ms": round(seconds * 1000, 2),
    }
    os.write(2, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))

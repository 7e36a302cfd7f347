"""The application, put together."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import torch
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from app.api.gate import Gate
from app.api.problems import MEDIA_TYPE, handle_errors
from app.api.routes import advising, courses, operations, predictions, students
from app.api.service import Service
from app.db.lookup import UNAVAILABLE
from app.settings import Settings

DESCRIPTION = """\
Forecasts from your institution's own transcripts. Choose **Authorize** and paste a key from
`coursecast keys create NAME --scope read`. Send `X-Adviser` to record on whose behalf a request is made.
Errors are RFC 9457 problem documents.
"""


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
    settings = Settings()
    torch.set_num_threads(settings.threads)
    # For a few students, setting up one of oneDNN's kernels takes longer than running torch's own.
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    # A request gives up the interpreter at each tensor operation; a reload's thread must hand it back promptly.
    sys.setswitchinterval(0.00001)
    service = Service(settings)
    with suppress(*UNAVAILABLE):
        await service.refresh()
    # Collections would otherwise walk all that the imports made, and stall a request.
    gc.freeze()
    watcher = asyncio.create_task(service.watch())
    with torch.inference_mode():
        yield {"service": service}
    watcher.cancel()
    await service.close()


def create_app() -> FastAPI:
    app = FastAPIOffline(
        title="Coursecast",
        version=version("coursecast"),
        description=DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        # Traces would carry student ids out in URLs.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for module in (predictions, advising, students, courses, operations):
        app.include_router(module.router)
    app.mount("/page", StaticFiles(directory=operations.PAGE))
    app.add_middleware(Gate)
    handle_errors(app)
    generate = app.openapi
    app.openapi = lambda: _with_problem_type(generate())  # type: ignore[method-assign]
    return app


def _with_problem_type(schema: dict[str, Any]) -> dict[str, Any]:
    for operations_ in schema["paths"].values():
        for operation in operations_.values():
            for status, reply in operation["responses"].items():
                if int(status) >= 400:
                    reply["content"] = {MEDIA_TYPE: next(iter(reply["content"].values()))}
    return schema

"""The application, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib.metadata import version

import torch
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from app import tuning
from app.api.middleware import KeyCheck
from app.api.openapi import DESCRIPTION, completed
from app.api.problems import handle_errors
from app.api.routes import advising, courses, operations, predictions, students
from app.api.service import Service
from app.db.lookup import UNAVAILABLE
from app.settings import Settings
from models.training.processes import end_with_parent


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
    settings = Settings()
    tuning.for_serving(settings.threads)
    end_with_parent()
    service = Service(settings)
    with suppress(*UNAVAILABLE):
        await service.refresh()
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
        root_path=Settings().root_path,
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
    app.add_middleware(KeyCheck)
    handle_errors(app)
    generate = app.openapi
    app.openapi = cache(lambda: completed(generate()))  # type: ignore[method-assign]
    return app

"""The model in service, health checks, metrics and the page."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api import metrics
from app.api.dependencies import Monitoring
from app.api.problems import documented
from app.api.schemas import records
from app.api.service import Service
from models.advice.paths import programmes
from models.tasks.findings import model_warnings

router = APIRouter(tags=["operations"])
PAGE = Path(__file__).parent.parent / "page"
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"


@router.get("/v1/model", responses=documented(401, 403, 422, 503))
async def get_model(service: Monitoring) -> records.ModelSummary:
    """The version being served, the coming term, and each forecast's measured quality beside its base."""
    snapshot = await service.refresh()
    adviser, present = snapshot.adviser, snapshot.present
    return records.ModelSummary(
        **dict(adviser.manifest),
        coming_term=snapshot.label(present.coming),
        running_term=snapshot.label(present.latest) if present.running else None,
        letters=snapshot.letters,
        majors=adviser.vocabulary.input_majors,
        path_majors=programmes(adviser),
        warnings=model_warnings(adviser.manifest),
    )


@router.get("/healthz")
async def check_health() -> records.Health:
    """The process answers. No key is needed."""
    return records.Health(status="ok")


@router.get("/readyz", responses=documented(503))
async def check_ready(request: Request) -> records.Health:
    """The database answers and a model is loaded. No key is needed."""
    service: Service = request.state.service
    await service.lookup.revision()
    _ = service.snapshot.adviser
    return records.Health(status="ready")


@router.get("/metrics", include_in_schema=False)
def get_metrics(service: Monitoring) -> Response:
    snapshot = service.snapshot
    manifest = snapshot.loaded.manifest if snapshot.loaded else None
    return Response(metrics.exposition(manifest, snapshot.refusal is not None), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def get_page() -> Response:
    return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

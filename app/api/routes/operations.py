"""The model in service, health checks, metrics and the page."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api import metrics, resources
from app.api.dependencies import Monitoring
from app.api.problems import documented
from app.api.service import Service
from models.advice.listing import Item

router = APIRouter(tags=["operations"])
PAGE = Path(__file__).parent.parent / "page"
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"


@router.get("/v1/model", response_model=resources.ModelSummary, responses=documented(401, 403, 413, 503))
async def get_model(service: Monitoring) -> Item:
    """The version being served, what it learned from, and its measured quality beside the base."""
    manifest = service.adviser.manifest
    return dict(manifest) | {"coming_term": service.rules.terms.label(manifest.calendar.after(manifest.calendar.last))}


@router.get("/healthz")
async def check_health() -> resources.Health:
    """The process answers. No key is needed."""
    return resources.Health(status="ok")


@router.get("/readyz", responses=documented(503))
async def check_ready(request: Request) -> resources.Health:
    """The database answers and a model is loaded. No key is needed."""
    service: Service = request.state.service
    await service.lookup.revision()
    _ = service.adviser
    return resources.Health(status="ready")


@router.get("/metrics", include_in_schema=False)
def get_metrics(service: Monitoring) -> Response:
    manifest = service.loaded.manifest if service.loaded else None
    return Response(metrics.exposition(manifest, service.refusal is not None), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def get_page() -> Response:
    return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

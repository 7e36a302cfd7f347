"""Prometheus metrics. Labels hold route templates, never ids."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from models.artifacts.manifest import Manifest

_REGISTRY = CollectorRegistry()
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_SECONDS = Histogram(
    "coursecast_request_seconds", "Time to answer.", ["method", "route", "status"], registry=_REGISTRY, buckets=_BUCKETS
)
_READ = Counter("coursecast_courses_read", "Transcript rows and named courses in requests.", registry=_REGISTRY)
_UNKNOWN = Counter("coursecast_courses_unknown", "Those that the model has not seen.", registry=_REGISTRY)


@cache
def request_seconds(method: str, route: str, status: int) -> Histogram:
    return _SECONDS.labels(method, route, status)


def count_courses(read: int, unknown: int) -> None:
    _READ.inc(read)
    if unknown:
        _UNKNOWN.inc(unknown)


def exposition(manifest: Manifest | None, refused: bool) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Snapshot(manifest, refused))
    return generate_latest(registry)


class _Snapshot(Collector):
    def __init__(self, manifest: Manifest | None, refused: bool) -> None:
        self.manifest, self.refused = manifest, refused

    def collect(self) -> Iterator[Metric]:
        counted = MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else _REGISTRY
        yield from (families := list(counted.collect()))
        totals = {sample.name: sample.value for family in families for sample in family.samples}
        share = totals.get("coursecast_courses_unknown_total", 0) / max(
            totals.get("coursecast_courses_read_total", 0), 1
        )
        yield GaugeMetricFamily("coursecast_unknown_course_share", "Unknown courses over all read since start.", share)
        yield GaugeMetricFamily("coursecast_model_refused", "1 if the current version failed to load.", self.refused)
        if self.manifest:
            age = GaugeMetricFamily("coursecast_model_age_seconds", "Time since training.", labels=["version"])
            age.add_metric([self.manifest.version], (datetime.now(UTC) - self.manifest.trained_at).total_seconds())
            yield age

"""Metrics and the access log. Neither holds anything that a caller wrote."""

import logging
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import Scope

log = logging.getLogger("traitfuse.service.access")

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Monitor:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        self.paths: frozenset[str] = frozenset()
        """The routes. Any other path is the caller's text."""
        ProcessCollector(registry=own)
        self.requests = Counter(
            "traitfuse_requests", "Answered requests.", ["method", "route", "status"], registry=own
        )
        self.seconds = Histogram(
            "traitfuse_request_seconds", "Time to answer.", ["route"], registry=own, buckets=BUCKETS
        )
        self.decisions = Counter(
            "traitfuse_decisions", "Decisions given.", ["route", "outcome"], registry=own
        )
        self.running = Gauge(
            "traitfuse_requests_held", "Requests that are running or waiting.", registry=own
        )

    def record(self, scope: Scope, status: int, seconds: float) -> None:
        route = scope["path"] if scope["path"] in self.paths else "other"
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self.requests.labels(method, route, status).inc()
        self.seconds.labels(route).observe(seconds)
        if "matched" in scope:
            self.decisions.labels(route, "match" if scope["matched"] else "no_match").inc()
        log.info("%s %s %d %.0f ms", method, route, status, 1000 * seconds)

"""Prometheus metrics. They are the whole server's, and name no vault, key or user."""

from fastapi import Response
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from aforesaid.server.catalogue import DEFAULT_VAULT
from aforesaid.server.frame import Server
from aforesaid.server.journal import Served
from aforesaid.server.routing import Caller, keyed_router, needs
from aforesaid.values.errors import AccessDeniedError

_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
"""From a look-up to a model's long reply."""


class _Exposition(Response):
    media_type = "text/plain"


def install(server: Server) -> None:
    """Count every request, and add `/metrics`."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    labels = ["method", "route"]
    requests = Counter(
        "aforesaid_requests", "Requests that ended.", [*labels, "status"], registry=registry
    )
    seconds = Histogram(
        "aforesaid_request_seconds",
        "Time to the last byte.",
        labels,
        buckets=_BUCKETS_S,
        registry=registry,
    )
    open_vaults = Gauge("aforesaid_open_vaults", "Vaults held open.", registry=registry)
    open_vaults.set_function(lambda: len(server.gate.vaults))

    def observe(served: Served) -> None:
        requests.labels(served.method, served.route, served.status).inc()
        seconds.labels(served.method, served.route).observe(served.seconds)

    router = keyed_router(server, "api", "Operation")

    @router.get("/metrics", response_class=_Exposition, openapi_extra=needs("read", "all users"))
    def metrics(caller: Caller) -> Response:
        """Prometheus metrics, for an admin key or one that reads the default vault."""
        if caller.key.vault != DEFAULT_VAULT and "admin" not in caller.rights:
            raise AccessDeniedError("Metrics need an admin key, or one for the default vault.")
        return _Exposition(generate_latest(registry))

    server.observers.append(observe)
    server.app.include_router(router)

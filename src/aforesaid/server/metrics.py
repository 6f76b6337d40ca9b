"""Prometheus metrics. They are the whole server's, and name no vault, key or user."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

from fastapi import Response
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from aforesaid.server.catalogue import DEFAULT_VAULT
from aforesaid.server.frame import Server
from aforesaid.server.journal import Served
from aforesaid.server.routing import Caller, keyed_router, needs
from aforesaid.store import vectors
from aforesaid.values.errors import AccessDeniedError, AforesaidError

_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
"""From a look-up to a model's long reply."""
_BUCKETS_TOKENS = (50, 100, 200, 400, 800, 1600, 3200)


class _Exposition(Response):
    media_type = "text/plain"


def install(server: Server) -> None:
    """Count every request and recall, and add `/metrics`."""
    registry, state = CollectorRegistry(), _State(server)
    registry.register(state)
    if folder := server.config.shared_folder:  # Each worker counts in files of its own there.
        MultiProcessCollector(registry, str(folder))  # type: ignore[no-untyped-call]
    _count(server, None if folder else registry)
    server.observers.append(lambda _: state.publish())
    state.publish()
    router = keyed_router(server, "api", "Operation")

    @router.get("/metrics", response_class=_Exposition, openapi_extra=needs("read", "all users"))
    def metrics(caller: Caller) -> Response:
        """Prometheus metrics, for an admin key or one that reads the default vault."""
        if caller.key.vault != DEFAULT_VAULT and "admin" not in caller.rights:
            raise AccessDeniedError("Metrics need an admin key, or one for the default vault.")
        return _Exposition(generate_latest(registry))

    server.app.include_router(router)


def _count(server: Server, registry: CollectorRegistry | None) -> None:
    def histogram(name: str, help: str, *labels: str) -> Histogram:
        buckets = _BUCKETS_TOKENS if name.endswith("tokens") else _BUCKETS_S
        return Histogram(name, help, labels, "aforesaid", buckets=buckets, registry=registry)

    def counter(name: str, help: str, *labels: str) -> Counter:
        return Counter(name, help, labels, "aforesaid", registry=registry)

    requests = counter("requests", "Requests that ended.", "method", "route", "status")
    request_seconds = histogram("request_seconds", "Time to the last byte.", "method", "route")
    recalls = counter("recalls", "Prompts, by what recall did.", "outcome")
    recall_seconds = histogram("recall_seconds", "Time to recall, with the wait for a turn.")
    recall_tokens = histogram("recall_tokens", "The size of the blocks that were given.")
    for outcome in ("injected", "none", "shed", "failed"):
        recalls.labels(outcome)

    def served(one: Served) -> None:
        requests.labels(one.method, one.route, one.status).inc()
        request_seconds.labels(one.method, one.route).observe(one.seconds)

    def recalled(outcome: str, tokens: int, seconds: float) -> None:
        recalls.labels(outcome).inc()
        if outcome != "shed":
            recall_seconds.observe(seconds)
        if outcome == "injected":
            recall_tokens.observe(tokens)

    server.observers.append(served)
    server.gate.vaults.load.observers.append(recalled)


class _State:
    """What is measured when it is asked for, over all workers."""

    def __init__(self, server: Server) -> None:
        self._gate, self._folder = server.gate, server.config.shared_folder
        self._published: list[str] | None = None

    def publish(self) -> None:
        """Tell the other workers which vaults this one holds open."""
        if self._folder and (names := self._gate.vaults.names()) != self._published:
            with suppress(OSError):
                (draft := self._folder / f"{os.getpid()}.part").write_text(json.dumps(names))
                draft.replace(draft.with_suffix(".vaults"))
                self._published = names

    def collect(self) -> Iterator[Metric]:
        held = {}
        for file in self._folder.glob("*.vaults") if self._folder else ():
            with suppress(FileNotFoundError):
                held[file.stem] = json.loads(file.read_text())
        held[str(os.getpid())] = self._gate.vaults.names()
        names = set().union(*held.values())
        yield GaugeMetricFamily("aforesaid_open_vaults", "Vaults held open.", len(names))
        backlog = sum(map(self._backlog, names))
        yield GaugeMetricFamily("aforesaid_embedding_backlog", "Passages waiting in them.", backlog)
        families = defaultdict(list)
        for pid in held:
            for family in ProcessCollector(pid=pid.__str__, registry=None).collect():
                families[family.name].append(family)
        for name, (first, *others) in families.items():
            values = [family.samples[0].value for family in (first, *others)]
            total = min(values) if "start_time" in name else sum(values)
            first.samples = [first.samples[0]._replace(value=total)]
            yield first

    def _backlog(self, name: str) -> int:
        with (
            suppress(AforesaidError),  # A vault's fault shows in its own requests.
            closing(self._gate.catalogue.open_database(name)) as database,
            database.read() as tx,
        ):
            return vectors.count_waiting(tx)
        return 0

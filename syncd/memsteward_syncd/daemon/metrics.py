"""Prometheus metrics. Their labels are names and choices, never a text or a subject."""

import ipaddress
import threading
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, exposition
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from memsteward_syncd.daemon.watch import Watch
from memsteward_syncd.gateway import GatewayServer
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import MetricsSettings
from memsteward_syncd.host import Host
from memsteward_syncd.operations import health
from memsteward_syncd.operations.jobs import JOBS
from memsteward_syncd.store import agents, audit, chores, counts, memories, outbox, work
from memsteward_syncd.sync.health import last_sync

_SEARCHES = ("memory_search", "memory_context")


class Metrics:
    def __init__(self, host: Host, watch: Watch) -> None:
        self._host, self._watch = host, watch
        self._lock = threading.Lock()
        self._registry = registry = CollectorRegistry()
        registry.register(_State(host, watch))
        self._requests = Counter(
            "memsteward_requests", "RPCs that the gateway answered.", ["status"], registry=registry
        )
        self._search_seconds = Histogram(
            "memsteward_search_seconds",
            "The gateway's time for a search, queueing and embedding included.",
            ["rpc"],
            registry=registry,
        )
        self._job_runs = Counter(
            "memsteward_job_runs", "Runs of each job.", ["job_name", "result"], registry=registry
        )
        for rpc in _SEARCHES:
            self._search_seconds.labels(rpc)

    def count_request(self, rpc: str, status: int, seconds: float) -> None:
        self._requests.labels(status).inc()
        if status == 200 and rpc in _SEARCHES:
            self._search_seconds.labels(rpc).observe(seconds)

    def count_job(self, name: str, *, failed: bool) -> None:
        self._job_runs.labels(name, "failed" if failed else "ok").inc()

    @contextmanager
    def served(self) -> Iterator[str]:
        """Yields the URL to scrape."""
        settings = MetricsSettings.load(self._host.home)
        # A web page could otherwise reach a loopback port through a name of its own.
        names = ["localhost", "127.0.0.1"] if settings.host in ("localhost", "127.0.0.1") else ["*"]
        app = Starlette(
            routes=[Route("/metrics", self._scrape), Route("/pulse", self._pulse)],
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=names)],
        )
        server = GatewayServer(app, settings.host, settings.port)
        server.bind(f"Change [metrics] in {self._host.home.config}.")
        with server:
            yield f"{server.url}/metrics"

    def _scrape(self, _: Request) -> Response:
        with self._lock:
            text = exposition.generate_latest(self._registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    async def _pulse(self, request: Request) -> Response:
        """For `status`, on this machine: a cause may name a file or a server."""
        client = request.client.host if request.client else "0.0.0.0"
        if client != request.scope["server"][0] and not ipaddress.ip_address(client).is_loopback:
            return Response(status_code=404)
        return JSONResponse(self._watch.pulse())


class _State(Collector):
    """Read from the store at each scrape, so that what commands and reviewers do counts too."""

    def __init__(self, host: Host, watch: Watch) -> None:
        self._host, self._store, self._watch = host, host.store, watch
        self._counted_to = 0
        self._decisions: Tally[tuple[str, ...]] = Tally()
        self._findings: Tally[tuple[str, ...]] = Tally()

    def collect(self) -> Iterator[Metric]:
        problems, failing = self._watch.problems(), chores.failures(self._store)
        yield _gauge("healthy", "1 while no check fails.", not problems)
        checks = {name: name in problems for name in health.CHECKS}
        yield _gauge("check_failing", "1 while that check fails.", checks, "check")
        jobs = {job.name: job.name in failing for job in JOBS}
        yield _gauge("job_failing", "1 if the job's last run failed.", jobs, "job_name")
        yield from self._review()
        yield from self._sync(hub_answers="hub" not in problems)
        yield from self._decided()

    def _review(self) -> Iterator[Metric]:
        store = self._store
        names = [it.name for it in agents.namespaces(store)]
        waiting, ages = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
        for name, total, oldest in counts.backlog(store):
            waiting[name], ages[name] = total, _age(oldest)
        yield _gauge("review_backlog", "Candidates that wait for review.", waiting, "namespace")
        yield _gauge("review_backlog_age_seconds", "The oldest one's wait.", ages, "namespace")
        yield _gauge("held_work", "Handoffs and task texts held.", work.count_held(store))
        totals = memories.totals(store)
        current = dict.fromkeys(names, 0) | {name: it["current"] for name, it in totals.items()}
        yield _gauge("memories", "Current memories.", current, "namespace")

    def _sync(self, *, hub_answers: bool) -> Iterator[Metric]:
        store = self._store
        lags = {"push": _age(outbox.oldest(store, outbox.CHANGES))}
        backlog = {"push": outbox.size(store)}
        with suppress(HostError):
            if hub_answers:
                backlog["pull"] = self._host.hub.call("hello", {})["inbox"]
                lags["pull"] = health.inbox_age(self._host).total_seconds()
        yield _gauge("sync_backlog", "Rows that wait for a sync.", backlog, "direction")
        yield _gauge("sync_lag_seconds", "The oldest one's wait.", lags, "direction")
        if last := last_sync(store):
            yield _gauge("last_sync_timestamp_seconds", "Noted every 30 s.", last.timestamp())

    def _decided(self) -> Iterator[Metric]:
        store, after, last = self._store, self._counted_to, audit.head(self._store).seq
        decided, found = counts.decisions(store, after, last), counts.rules(store, after, last)
        self._decisions.update({row[:3]: row[3] for row in decided})
        self._findings.update({tuple(rule.split("/", 1)): total for rule, total in found.items()})
        self._counted_to = last
        for name, about, labels, tally in (
            ("decisions", "Outcomes of candidates.", "namespace outcome by", self._decisions),
            ("findings", "Candidates that each rule found.", "gate rule", self._findings),
        ):
            family = CounterMetricFamily(f"memsteward_{name}", about, labels=labels.split())
            for values, total in tally.items():
                family.add_metric([value or "" for value in values], total)
            yield family


def _gauge(name: str, about: str, value: float | Mapping[str, float], label: str = "") -> Metric:
    if not isinstance(value, Mapping):
        return GaugeMetricFamily(f"memsteward_{name}", about, float(value))
    family = GaugeMetricFamily(f"memsteward_{name}", about, labels=[label])
    for key, number in value.items():
        family.add_metric([key], float(number))
    return family


def _age(since: str | None) -> float:
    return max(0, (clock.now() - datetime.fromisoformat(since)).total_seconds()) if since else 0

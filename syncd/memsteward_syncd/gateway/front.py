"""Runs a gateway in front of a Supabase project until it is told to stop."""

import signal
import sys
import threading
from collections.abc import Callable

from memsteward_syncd.domain.limits import ReadLimits
from memsteward_syncd.gateway.app import create_app
from memsteward_syncd.gateway.project import ProjectBackend
from memsteward_syncd.gateway.server import GatewayServer, listen
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import EmbeddingError, HostError
from memsteward_syncd.models.embedding import Embedder, for_queries, load_embedder


def serve_project(
    project_url: str,
    anon_key: str,
    host: str,
    port: int,
    *,
    embed: bool,
    progress: Callable[[str], None],
    ready: Callable[[str, str | None], None],
) -> None:
    listen(host, port).close()
    backend = ProjectBackend(project_url, anon_key)
    hub_model = backend.embedding_model()
    embedder = _embedder_for(hub_model, progress) if embed else None
    limits = ReadLimits.load(Home.locate())
    stop = threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stop.set())
    app = create_app(
        backend,
        anon_key=backend.key,
        embedder=embedder,
        issuers=lambda: [f"{backend.url}/auth/v1"],
        limits=lambda: limits,
    )
    with GatewayServer(app, host, port) as server:
        ready(server.url, embedder.model if embedder else None)
        sys.stdout.flush()
        while not stop.wait(1):
            if not server.is_running():
                raise HostError("The gateway stopped; the log above has the cause.")


def _embedder_for(hub_model: str | None, progress: Callable[[str], None]) -> Embedder:
    home = Home.locate()
    embedder = for_queries(load_embedder(home))
    if hub_model not in (None, embedder.model):
        raise HostError(
            f"The project's vectors come from {hub_model}, but this machine would use "
            f"{embedder.model}. Copy the host's [embedding] settings into {home.config}, "
            "or pass --no-embed."
        )
    progress(f"Loading {embedder.model} ...")
    try:
        embedder.embed_query("ready")
    except EmbeddingError as error:
        progress(f"Searches go by keyword until the model loads: {error}")
    return embedder

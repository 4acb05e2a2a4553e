"""Assembles the gateway's routes."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from memsteward.hosting import McpEndpoint
from memsteward_syncd.domain.limits import ReadLimits
from memsteward_syncd.gateway.admission import Admission
from memsteward_syncd.gateway.backend import Backend
from memsteward_syncd.gateway.body import MAX_REQUEST_BYTES
from memsteward_syncd.gateway.errors import ApiError
from memsteward_syncd.gateway.query_embedding import QueryEmbedder
from memsteward_syncd.gateway.rpc import Answered, RpcEndpoint, to_response
from memsteward_syncd.home.errors import UsageError

if TYPE_CHECKING:
    from memsteward_syncd.models.embedding import Embedder

Lifespan = Callable[[], AbstractAsyncContextManager[object]]

_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
# Any page may call the RPCs, as on Supabase: they take no cookie, only headers it must know.
_CORS = Middleware(
    CORSMiddleware,
    allow_origins=["*"],
    allow_methods=["POST"],
    allow_headers=["*"],
    expose_headers=["retry-after", "x-memsteward-search"],
    max_age=86_400,
)


def create_app(
    backend: Backend,
    *,
    anon_key: str,
    embedder: "Embedder | None" = None,
    healthy: Callable[[], bool] | None = None,
    routes: Sequence[BaseRoute] = (),
    lifespans: Sequence[Lifespan] = (),
    mcp: bool = True,
    max_request_bytes: int = MAX_REQUEST_BYTES,
    limits: Callable[[], ReadLimits] = ReadLimits,
    answered: Answered | None = None,
    issuers: Callable[[], Sequence[str]] = tuple,
) -> Starlette:
    """`routes` are served after the gateway's own, and get neither its CORS nor its key check.

    `lifespans` are entered on the server's event loop. `healthy` may block.
    """
    query_embedder = QueryEmbedder(embedder) if embedder else None
    admission = Admission(backend, limits)
    endpoint = RpcEndpoint(
        backend, anon_key, query_embedder, max_request_bytes, admission, answered, issuers
    )

    async def health(_: Request) -> Response:
        hub = await backend.is_reachable()
        well = hub and (healthy is None or await run_in_threadpool(healthy))
        return JSONResponse({"healthy": well, "hub": hub}, 200 if well else 503)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(backend.close)
            if query_embedder:
                stack.callback(query_embedder.close)
            for extra in lifespans:
                await stack.enter_async_context(extra())
            yield

    own = [
        Route("/rest/v1/rpc/{name}", endpoint.respond, methods=_METHODS, middleware=[_CORS]),
        Route("/rest/v1/{path:path}", _no_tables, methods=_METHODS, middleware=[_CORS]),
        Route("/healthz", health),
        Route("/openapi.json", _openapi, methods=["GET", "OPTIONS"], middleware=[_CORS]),
    ]
    if mcp:
        tools = McpEndpoint(anon_key, issuers)
        own.append(Route("/mcp", tools))
        own += [
            Route(path, tools.describe, methods=["GET", "OPTIONS"], middleware=[_CORS])
            for path in tools.METADATA_PATHS
        ]
    return Starlette(routes=[*own, *routes], lifespan=lifespan)


async def _no_tables(_: Request) -> Response:
    hint = "Agents call POST /rest/v1/rpc/memory_*."
    return to_response(ApiError(404, "PGRST205", "No table is exposed", hint=hint).reply())


def _openapi(request: Request) -> Response:
    from memsteward_syncd.gateway.openapi import document

    try:
        return JSONResponse(document(str(request.base_url)))
    except UsageError:
        return to_response(ApiError(400, "PT400", "The Host header is not valid").reply())

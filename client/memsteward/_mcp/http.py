"""Serves MCP over Streamable HTTP, as a route of the gateway."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from urllib.parse import quote, urlsplit

import anyio
import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from memsteward import errors
from memsteward._client import AsyncClient
from memsteward._endpoint import is_jwt
from memsteward._mcp.profiles import DEFAULT_PROFILE, PERSONAL_PROFILE, PROFILES

_INVALID_REQUEST = -32600
_METADATA = "/.well-known/oauth-protected-resource"


class McpEndpoint:
    """An ASGI app for `Route("/mcp", ...)`; `?profile=` chooses the tools.

    It keeps no sessions. Its tools call the RPC routes of the application that it is part of,
    with the bearer as the agent's token or the user's JWT, so it has no rights of its own.
    """

    # RFC 9728 puts a resource's path after the well-known one. Some clients ask without it.
    METADATA_PATHS = (f"{_METADATA}/mcp", _METADATA)

    def __init__(self, anon_key: str, issuers: Callable[[], Sequence[str]] = tuple) -> None:
        self._anon_key = anon_key
        self._issuers = issuers
        self._loaded = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        usual = PERSONAL_PROFILE if is_jwt(token) else DEFAULT_PROFILE
        profile = request.query_params.get("profile", usual)
        if refusal := _check(request, scheme, profile):
            await self._challenged(refusal, request)(scope, receive, send)
            return
        async with httpx.AsyncClient(transport=httpx.ASGITransport(request.app)) as inside:
            try:
                client = await self._sign_in(token, inside)
            except (errors.AuthenticationError, errors.ConfigurationError) as error:
                await self._challenged(_refuse(401, str(error)), request)(scope, receive, send)
            else:
                await self._serve(client, profile, scope, receive, send)

    def describe(self, request: Request) -> Response:
        """The protected-resource metadata, which tells a client where its user signs in."""
        if not (issuers := self._issuers()):
            return JSONResponse({"message": "No namespace lets signed-in users in."}, 404)
        return JSONResponse(
            {
                "resource": f"{request.base_url}mcp",
                "authorization_servers": list(issuers),
                "bearer_methods_supported": ["header"],
                "resource_name": "Memsteward",
            }
        )

    def _challenged(self, refusal: Response, request: Request) -> Response:
        if refusal.status_code == 401:
            where = quote(f"{request.base_url}{self.METADATA_PATHS[0][1:]}", safe=":/[]")
            pointer = f' resource_metadata="{where}"' if self._issuers() else ""
            refusal.headers["www-authenticate"] = f"Bearer{pointer}"
        return refusal

    async def _sign_in(self, token: str, inside: httpx.AsyncClient) -> AsyncClient:
        client = AsyncClient(
            "http://localhost", self._anon_key, token, retries=0, http_client=inside
        )
        # The list of tools is no secret, and a call will tell the model that the hub is down.
        with suppress(errors.UnavailableError):
            identity = await client.whoami()
            if identity.agent is None and identity.subject is None:
                raise errors.AuthenticationError("No namespace is open to the JWT's issuer.")
        return client

    async def _serve(
        self, client: AsyncClient, profile: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if not self._loaded:
            # The MCP library takes a second to load: too long for start-up or the event loop.
            await anyio.to_thread.run_sync(import_module, "memsteward._mcp.agent")
            self._loaded = True
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from memsteward._mcp.agent import agent_server

        server = agent_server(profile, client._call)
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)


def _check(request: Request, scheme: str, profile: str) -> Response | None:
    origin = request.headers.get("origin")
    if origin and not _is_local(origin):
        return _refuse(403, "Web pages on other hosts may not call this MCP server.")
    if scheme.lower() != "bearer":
        return _refuse(
            401, "Send the agent's token or the user's JWT as `Authorization: Bearer TOKEN`."
        )
    if profile not in PROFILES:
        return _refuse(400, f"profile must be one of {', '.join(PROFILES)}.")
    return None


def _is_local(origin: str) -> bool:
    try:
        return urlsplit(origin).hostname in ("localhost", "127.0.0.1", "::1")
    except ValueError:
        return False


def _refuse(status: int, message: str) -> Response:
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": {"code": _INVALID_REQUEST, "message": message}},
        status,
    )

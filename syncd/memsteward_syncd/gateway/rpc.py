"""`POST /rest/v1/rpc/NAME`."""

import asyncio
import hmac
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from memsteward.hosting import TOKEN_HEADER
from memsteward_syncd.gateway.admission import Admission
from memsteward_syncd.gateway.backend import SIGN_IN_HEADER, Backend, Reply
from memsteward_syncd.gateway.body import check_length, parse_arguments, read_body
from memsteward_syncd.gateway.errors import ApiError
from memsteward_syncd.gateway.query_embedding import QueryEmbedder

# Only these reach the hub, and a user's sign-in.
_OWN_HEADERS = "x-memsteward-"
_KEYWORD_ONLY = ("x-memsteward-search", "keyword-only")
_LINGER_SECONDS = 5
_SLOWED = (401, 429)

# Told each call's function, status and seconds.
Answered = Callable[[str, int, float], None]


class RpcEndpoint:
    def __init__(
        self,
        backend: Backend,
        key: str,
        embedder: QueryEmbedder | None,
        max_request_bytes: int,
        admission: Admission,
        answered: Answered | None,
        issuers: Callable[[], Sequence[str]],
    ) -> None:
        self._backend = backend
        self._key = key.encode()
        self._embedder = embedder
        self._max_request_bytes = max_request_bytes
        self._admission = admission
        self._answered = answered
        self._issuers = issuers

    async def respond(self, request: Request) -> ASGIApp:
        chunks, began = request.stream(), time.perf_counter()
        try:
            reply = await self._reply(request, chunks)
        except ApiError as error:
            reply = error.reply()
        except ClientDisconnect:
            return Response(status_code=400)
        if self._answered:
            self._answered(request.path_params["name"], reply.status, time.perf_counter() - began)
        if reply.status < 400:
            return to_response(reply)
        if reply.status in _SLOWED:
            await self._admission.pause()
        return _before_the_end(to_response(reply), chunks)

    async def _reply(self, request: Request, chunks: AsyncIterator[bytes]) -> Reply:
        self._admit(request)
        admission, headers = self._admission, _own_headers(request)
        if TOKEN_HEADER not in headers:
            headers |= self._sign_in(request)
        caller = await admission.identify(headers)
        async with AsyncExitStack() as held:
            body = await read_body(
                chunks,
                self._max_request_bytes,
                lambda: held.enter_async_context(admission.upload(caller)),
            )
            arguments = parse_arguments(body)
            await held.enter_async_context(admission.call(caller, arguments.get("subject")))
            # Its token may have been refused while it waited.
            await admission.identify(headers)
            try:
                reply = await self._call(request.path_params["name"], arguments, headers)
            except ApiError as error:
                reply = error.reply()
            if reply.status == 401:
                admission.forget(caller)
            return reply

    async def _call(self, name: str, arguments: dict[str, Any], headers: dict[str, str]) -> Reply:
        embedded = True
        if (
            self._embedder
            and self._embedder.is_wanted(arguments)
            and await self._backend.takes_embedding(name)
        ):
            embedded = await self._embedder.add_to(arguments)
        reply = await self._backend.call(name, arguments, headers)
        return reply if embedded else replace(reply, headers=[*reply.headers, _KEYWORD_ONLY])

    def _sign_in(self, request: Request) -> dict[str, str]:
        scheme, _, bearer = request.headers.get(SIGN_IN_HEADER, "").partition(" ")
        bearer = bearer.strip()
        # Supabase's clients send the anon key there while nobody is signed in.
        if scheme.lower() != "bearer" or bearer == _api_key(request):
            return {}
        # Where nobody signs in, a bearer that is no JWT is some proxy's business.
        return {SIGN_IN_HEADER: f"Bearer {bearer}"} if "." in bearer or self._issuers() else {}

    def _admit(self, request: Request) -> None:
        key = _api_key(request)
        if not key:
            hint = "Send the anon key in the apikey header; `memsteward status` shows it."
            raise ApiError(401, "PT401", "No API key found in request", hint=hint)
        if not hmac.compare_digest(key.encode(errors="replace"), self._key):
            hint = "apikey takes the anon key. The agent's token goes in x-memsteward-token."
            raise ApiError(401, "PT401", "Invalid API key", hint=hint)
        if request.method != "POST":
            message = f"Cannot use the {request.method} method on an RPC. Use POST."
            raise ApiError(405, "PGRST101", message, headers=[("allow", "POST")])
        if request.headers.get("content-profile", "public") != "public":
            raise ApiError(406, "PGRST106", "The schema must be one of the following: public")
        if (declared := request.headers.get("content-length", "")).isdecimal():
            check_length(int(declared), self._max_request_bytes)


def to_response(reply: Reply) -> Response:
    headers = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    if reply.status == 401:
        headers["www-authenticate"] = "Bearer"
    headers.update((name.lower(), value) for name, value in reply.headers)
    media_type = "application/json; charset=utf-8" if reply.body else None
    return Response(reply.body, reply.status, headers, media_type)


def _before_the_end(response: Response, unread: AsyncIterator[bytes]) -> ASGIApp:
    """Answer at once, then discard the rest of the request for a while.

    Closing a socket that is still being written to resets it, and the client never sees why.
    """

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        head = {"status": response.status_code, "headers": response.raw_headers}
        await send({"type": "http.response.start", **head})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_LINGER_SECONDS):
                async for _ in unread:
                    pass
        await send({"type": "http.response.body"})

    return answer


def _api_key(request: Request) -> str | None:
    return request.headers.get("apikey") or request.query_params.get("apikey")


def _own_headers(request: Request) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in request.headers.items():
        if name.startswith(_OWN_HEADERS):
            # Two tokens make one that is invalid, rather than letting either win.
            headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers

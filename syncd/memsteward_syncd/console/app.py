"""Signing in, and the one door through which every page is reached."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from memsteward_syncd.console import rendering
from memsteward_syncd.console.guard import Guard
from memsteward_syncd.console.pages import REVIEWERS_ROUTES, ROUTES, Handler
from memsteward_syncd.console.sessions import Notice, Session, Sessions, matches
from memsteward_syncd.console.settings import ConsoleSettings
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.home.errors import HostError, NotFoundError, UsageError
from memsteward_syncd.host import Host

# The longest memory, at 12 bytes for each percent-encoded character, fits.
_MOST_FORM_BYTES = 3 * 2**20

BorrowHost = Callable[[], AbstractContextManager[Host]]


def create_app(settings: ConsoleSettings, sessions: Sessions, borrow_host: BorrowHost) -> ASGIApp:
    door = _Door(settings, sessions, borrow_host)
    routes = [
        Route("/sign-in", door.sign_in),
        Route("/static/{name}", _static),
        Route(f"{sessions.base}/sign-out", door.sign_out, methods=["POST"]),
        *(
            Route(
                sessions.base + path,
                door.to(handler, for_reviewers=(method, path, handler) in REVIEWERS_ROUTES),
                methods=[method],
            )
            for method, path, handler in ROUTES
        ),
    ]
    app = Starlette(
        routes=routes, exception_handlers={HTTPException: door.refused, HostError: _broken}
    )
    app.router.redirect_slashes = False
    return Guard(app, settings)


class _Door:
    def __init__(self, settings: ConsoleSettings, sessions: Sessions, borrow: BorrowHost) -> None:
        self._secure = (settings.url or "").startswith("https:")
        self._sessions = sessions
        self._borrow_host = borrow

    async def sign_in(self, request: Request) -> Response:
        """Trade the key for a cookie. The redirect keeps the key out of the address bar."""
        sessions = self._sessions
        if (session := sessions.sign_in(request.query_params.get("key", ""))) is None:
            raise HTTPException(401)
        response = RedirectResponse(f"{sessions.base}/", 303, {"referrer-policy": "no-referrer"})
        # Lax, since Strict would hold the cookie back when the link is followed from a web page.
        response.set_cookie(
            sessions.cookie, session.id, path=sessions.base, httponly=True, secure=self._secure
        )
        return response

    async def sign_out(self, request: Request) -> Response:
        session, _ = await self._admit(request)
        self._sessions.sign_out(session)
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._sessions.cookie, path=self._sessions.base)
        return response

    def to(
        self, handler: Handler, *, for_reviewers: bool
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            session, form = await self._admit(request)
            if session.reviewer and not for_reviewers:
                raise HTTPException(403, "Only the operator can do this.")
            return await run_in_threadpool(self._serve, handler, request, session, form)

        return endpoint

    async def refused(self, request: Request, error: Exception) -> Response:
        """Whoever is not signed in gets one answer, whether or not the page exists."""
        if self._session(request) is None:
            return rendering.render("signed_out.html", 401, acted=request.method == "POST")
        assert isinstance(error, HTTPException)
        home = f"{self._sessions.base}/"
        return rendering.render("refused.html", error.status_code, reason=error.detail, home=home)

    def _session(self, request: Request) -> Session | None:
        return self._sessions.find(request.cookies.get(self._sessions.cookie))

    async def _admit(self, request: Request) -> tuple[Session, QueryParams]:
        if (session := self._session(request)) is None:
            raise HTTPException(401)
        if request.method != "POST":
            return session, QueryParams()
        form = await _read_form(request)
        if not matches(form.get("csrf", ""), session.csrf):
            raise HTTPException(403, "Nothing was changed: this form is from another sign-in.")
        return session, form

    def _serve(
        self, handler: Handler, request: Request, session: Session, form: QueryParams
    ) -> Response:
        base = self._sessions.base
        path = request.scope["path"].removeprefix(base)
        try:
            with self._borrow_host() as host:
                visit = Visit(
                    host, session, base, path, request.path_params, request.query_params, form
                )
                return _answer(handler, visit, acts=request.method == "POST")
        except HostError as error:
            return rendering.render("refused.html", 503, reason=str(error), home=f"{base}/")


def _answer(handler: Handler, visit: Visit, *, acts: bool) -> Response:
    try:
        # An action sees the whole store, and looks up through `visit` what it was asked to act on.
        with nullcontext() if acts else visit.viewing():
            return handler(visit)
    except HostError as error:
        if acts:
            visit.tell(Notice(str(error), "bad"))
            return visit.go(visit.form.get("back", "/"))
        statuses: dict[type, int] = {NotFoundError: 404, UsageError: 400}
        status = statuses.get(type(error), 503)
        return visit.show("problem.html", status, reason=str(error))


async def _broken(_: Request, error: Exception) -> Response:
    """The list of reviewers cannot be read. Whoever asks may be a stranger."""
    logging.getLogger(__name__).error("%s", error)
    return rendering.render("refused.html", 503, reason="The host's log has the cause.", home="/")


async def _read_form(request: Request) -> QueryParams:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_FORM_BYTES:
            raise HTTPException(413, "Nothing was changed: the form is larger than 3 MB.")
    return QueryParams(bytes(body))


async def _static(request: Request) -> Response:
    if (asset := rendering.assets().get(request.path_params["name"])) is None:
        raise HTTPException(404)
    forever = {"cache-control": "max-age=31536000, immutable"}
    return Response(asset.content, headers=forever, media_type=asset.media_type)

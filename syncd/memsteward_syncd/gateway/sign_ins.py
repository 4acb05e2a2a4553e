"""A backend that serves signed-in users too, as PostgREST does: it verifies the JWT, and calls as
`authenticated` with its claims."""

from collections.abc import Mapping
from typing import Any

from memsteward_syncd.gateway.backend import SIGN_IN_HEADER, Reply
from memsteward_syncd.gateway.database import DatabaseBackend
from memsteward_syncd.gateway.jwts import Verifier
from memsteward_syncd.home.issuers import IssuerKey


class SignInBackend(DatabaseBackend):
    """`users_url` is a login that can become `authenticated`."""

    def __init__(self, database_url: str, users_url: str, issuers: Mapping[str, IssuerKey]) -> None:
        super().__init__(database_url)
        self._users = DatabaseBackend(users_url, role="authenticated")
        self._verifier = Verifier(issuers)

    @property
    def login_refused(self) -> bool:
        return super().login_refused or self._users.login_refused

    async def call(self, name: str, arguments: dict[str, Any], headers: Mapping[str, str]) -> Reply:
        if SIGN_IN_HEADER not in headers:
            return await super().call(name, arguments, headers)
        claims = await self._verifier.claims(headers[SIGN_IN_HEADER].removeprefix("Bearer "))
        # The hub reads no other, and the rest may hold what a user typed.
        passed = {"iss": claims["iss"], "sub": claims["sub"]}
        return await self._users.call_as(passed, name, arguments, headers)

    async def close(self) -> None:
        await super().close()
        await self._users.close()

"""Verifies a user's JWT. The key decides the algorithm, never the token."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import Any

import httpx
import jwt

from memsteward_syncd.gateway.errors import ApiError
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.http import http_client
from memsteward_syncd.home.issuers import IssuerKey

log = logging.getLogger(__name__)

_SECRET_ALGORITHMS = ["HS256", "HS384", "HS512"]
_PUBLIC_ALGORITHMS = {"RS256", "RS384", "RS512", "ES256", "ES384", "ES512", "EdDSA"}
# How far the issuer's clock may be ahead, as with PostgREST.
_SKEW_SECONDS = 30
_KEYS_LAST_SECONDS = 600
# An unknown key id may be a rotation, or anybody's invention.
_ASK_AGAIN_SECONDS = 5
_FETCH_SECONDS = 5
_CLAIM_FAULTS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "The JWT has expired.",
    jwt.ImmatureSignatureError: "The JWT is not valid yet.",
    jwt.InvalidAudienceError: "The JWT is for another audience.",
}


class Verifier:
    def __init__(self, issuers: Mapping[str, IssuerKey]) -> None:
        self._issuers = issuers
        self._key_sets = {
            issuer: _KeySet(url) for issuer, key in issuers.items() if (url := key.keys_url(issuer))
        }

    async def claims(self, token: str) -> dict[str, Any]:
        """Or raises ApiError, with the cause."""
        try:
            unchecked = jwt.decode_complete(token, options={"verify_signature": False})
            issuer = unchecked["payload"].get("iss")
            if not isinstance(issuer, str) or issuer not in self._issuers:
                hint = "An operator lets an issuer's users in with `memsteward namespace users`."
                raise _refusal("PGRST303", "The JWT's issuer is not known here.", hint)
            key, algorithms = await self._key(issuer, unchecked["header"].get("kid"))
            claims: dict[str, Any] = jwt.decode(
                token,
                key,
                algorithms,
                audience=self._issuers[issuer].audience,
                leeway=_SKEW_SECONDS,
                options={"require": ["exp", "sub", "aud"]},
            )
            if float(claims["exp"]) <= time.time():
                raise jwt.ExpiredSignatureError
        except jwt.InvalidSignatureError:
            raise _refusal("PGRST301", "The JWT's signature is not its issuer's.") from None
        except jwt.InvalidAlgorithmError:
            raise _refusal("PGRST301", "The JWT's algorithm is not that of its key.") from None
        except jwt.DecodeError:
            raise _refusal("PGRST301", "The bearer token is not a well-formed JWT.") from None
        except jwt.PyJWTError as error:
            fault = _CLAIM_FAULTS.get(type(error), f"The JWT is not valid: {error}.")
            raise _refusal("PGRST303", fault) from None
        if claims.get("role", "authenticated") != "authenticated":
            raise _refusal("PGRST303", "The JWT's role must be authenticated.")
        return claims

    async def _key(self, issuer: str, key_id: str | None) -> tuple[Any, list[str]]:
        if secret := self._issuers[issuer].secret:
            return secret, _SECRET_ALGORITHMS
        if issuer not in self._key_sets:
            hint = "The operator gives it with `memsteward namespace users`."
            raise _refusal("PGRST301", "This gateway has no key for the JWT's issuer.", hint)
        key = await self._key_sets[issuer].find(key_id)
        return key.key, [key.algorithm_name]


class _KeySet:
    """While the issuer cannot be reached, the keys that it last gave stay in use."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._asked_at = float("-inf")
        self._asking = asyncio.Lock()

    async def find(self, key_id: str | None) -> jwt.PyJWK:
        if not self._fitting(key_id) or self._age() > _KEYS_LAST_SECONDS:
            async with self._asking:
                if self._age() > _ASK_AGAIN_SECONDS:
                    await self._fetch()
                    self._asked_at = time.monotonic()
        if not self._keys:
            message = "The issuer's public keys could not be fetched. Try again shortly."
            raise ApiError(503, "PGRST000", message, headers=[("retry-after", "5")])
        if len(fitting := self._fitting(key_id)) != 1:
            raise _refusal("PGRST301", "The JWT's signature is by no key of its issuer.")
        return fitting[0]

    def _age(self) -> float:
        return time.monotonic() - self._asked_at

    def _fitting(self, key_id: str | None) -> list[jwt.PyJWK]:
        return [key for key in self._keys if key_id is None or key.key_id in (key_id, None)]

    async def _fetch(self) -> None:
        try:
            async with (
                asyncio.timeout(_FETCH_SECONDS),
                http_client(httpx.AsyncClient, self._url, seconds=_FETCH_SECONDS) as http,
            ):
                published = (await http.get(self._url)).raise_for_status().json()["keys"]
            keys = jwt.PyJWKSet(published).keys if published else []
        except (
            httpx.HTTPError,
            TimeoutError,
            HostError,
            jwt.PyJWTError,
            ValueError,
            LookupError,
            TypeError,
        ) as error:
            log.warning("No keys from %s: %s", self._url, str(error) or type(error).__name__)
            return
        self._keys = [
            key
            for key in keys
            if key.algorithm_name in _PUBLIC_ALGORITHMS and key.public_key_use in ("sig", None)
        ]
        if not self._keys:
            log.warning("%s lists no public key. For a shared secret use --secret-from.", self._url)


def _refusal(code: str, message: str, hint: str | None = None) -> ApiError:
    challenge = ("www-authenticate", 'Bearer error="invalid_token"')
    return ApiError(401, code, message, hint=hint, headers=[challenge])

"""The hub's address and the agent's credentials, and the requests made from them."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

import httpx

from memsteward.errors import ConfigurationError, InvalidRequestError

TOKEN_HEADER = "x-memsteward-token"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Endpoint:
    def __init__(self, url: str, key: str, token: str | None) -> None:
        self.url = _base_url(url)
        self._headers = {
            "content-type": "application/json",
            "user-agent": "memsteward",
            "apikey": _credential("key", key),
        }
        # Supabase verifies `Authorization` as a JWT, so an agent's token has its own header.
        if token is not None:
            token = _credential("token", token)
            signed_in = {"authorization": f"Bearer {token}"}
            self._headers |= signed_in if is_jwt(token) else {TOKEN_HEADER: token}

    @property
    def is_loopback(self) -> bool:
        return httpx.URL(self.url).host in ("localhost", "127.0.0.1", "::1")

    def request(self, rpc: str, arguments: Mapping[str, Any], timeout: float) -> httpx.Request:
        return httpx.Request(
            "POST",
            f"{self.url}/rest/v1/rpc/{rpc}",
            headers=self._headers,
            content=_encode(arguments),
            extensions={"timeout": httpx.Timeout(timeout, connect=min(timeout, 5)).as_dict()},
        )


def is_jwt(token: str) -> bool:
    """An agent's token has no dot."""
    return token.count(".") == 2


def _base_url(url: str) -> str:
    try:
        parsed = httpx.URL(url.strip())
    except (httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL()
    # The message leaves the URL out: a database URL, pasted here by mistake, holds a password.
    if (
        parsed.scheme not in ("http", "https")
        or not parsed.host
        or (parsed.port or 0) > 65535
        or parsed.userinfo
        or parsed.query
        or parsed.fragment
    ):
        raise ConfigurationError(
            "The URL must be a gateway's or a Supabase project's, such as http://127.0.0.1:8000 "
            "or https://PROJECT.supabase.co, with no password or query."
        )
    return str(parsed).rstrip("/").removesuffix("/rest/v1")


def _credential(name: str, value: str) -> str:
    value = value.strip()
    if not re.fullmatch("[!-~]+", value):
        raise ConfigurationError(f"The {name} must be printable ASCII without spaces, not empty.")
    if value.startswith("sb_secret_") or _jwt_role(value) in ("service_role", "supabase_admin"):
        raise ConfigurationError(
            f"The {name} is a service-role (secret) key, which bypasses every access rule and "
            "belongs on the host alone. Agents use the anon (publishable) key and an agent token."
        )
    return value


def _jwt_role(value: str) -> object:
    try:
        _, claims, _ = value.split(".")
        decoded = json.loads(base64.urlsafe_b64decode(claims + "=="))
    except ValueError:
        return None
    return decoded.get("role") if isinstance(decoded, dict) else None


def _encode(arguments: Mapping[str, Any]) -> bytes:
    members = []
    for name, value in arguments.items():
        for text in _texts(value):
            if found := _UNSTORABLE.search(text):
                what = "a NUL character" if found[0] == "\x00" else "half a surrogate pair"
                raise InvalidRequestError(
                    f"{name} contains {what} at character {found.start() + 1}, "
                    "which Postgres cannot store"
                )
        try:
            encoded = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
            members.append(f'"{name}":{encoded}'.encode())
        except (TypeError, ValueError) as error:
            raise InvalidRequestError(f"{name} cannot be sent: {error}") from None
    return b"{" + b",".join(members) + b"}"


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise ValueError("a datetime needs a time zone")
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not a JSON value")

"""A backend that passes agent RPCs on to a Supabase project, holding only its anon key."""

import json
import logging
import re
from collections.abc import Mapping
from typing import Any

import httpx
from pydantic_core import to_json

from memsteward_syncd.gateway.backend import AGENT_RPC_PREFIX, SIGN_IN_HEADER, Reply
from memsteward_syncd.gateway.errors import ApiError, hub_unavailable, unknown_function
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.http import http_client
from memsteward_syncd.hub.transports.project import key_role, parse_key, parse_project_url

log = logging.getLogger(__name__)

# The anon key cannot read the catalog, so these are known by name.
_EMBEDDED_RPCS = ("memory_search", "memory_context")
_AGENT_RPC = re.compile(rf"{AGENT_RPC_PREFIX}[a-z0-9_]+")


class ProjectBackend:
    def __init__(self, project_url: str, anon_key: str) -> None:
        self.url = parse_project_url(project_url)
        self.key = parse_key(anon_key)
        if key_role(self.key) not in ("anon", None):
            raise HostError(
                "That key is not the project's anon (publishable) key. "
                "A gateway's callers all hold its key, so it must never be the secret one."
            )
        self._options: dict[str, Any] = {
            "base_url": f"{self.url}/rest/v1/rpc/",
            "headers": {"apikey": self.key, "content-type": "application/json"},
            "seconds": 65,
        }
        self._http = http_client(httpx.AsyncClient, self.url, **self._options)
        self._down = False
        self._calls = 0
        self._closed = False

    def embedding_model(self) -> str | None:
        """The model of the project's vectors. Raises if the project cannot serve agents."""
        try:
            with http_client(httpx.Client, self.url, **self._options) as http:
                response = http.post("memory_whoami", content="{}")
            answer = response.json()
        except httpx.HTTPError as error:
            raise HostError(f"{self.url} is unreachable: {_cause(error)}") from None
        except ValueError:
            answer = None
        if response.is_success and isinstance(answer, dict):
            return answer.get("embedding_model")
        if response.status_code in (401, 403):
            raise HostError(f"{self.url} refused the anon key.")
        if isinstance(answer, dict) and answer.get("code") == "PGRST202":
            raise HostError(f"{self.url} lacks Memsteward's schema. Run `memsteward connect`.")
        raise HostError(f"{self.url} answered HTTP {response.status_code}, not as a hub does.")

    async def call(self, name: str, arguments: dict[str, Any], headers: Mapping[str, str]) -> Reply:
        if not _AGENT_RPC.fullmatch(name):
            raise unknown_function(name)
        # The project verifies a user's JWT. No other role's is passed on.
        if key_role(headers.get(SIGN_IN_HEADER, "").removeprefix("Bearer ")) != "authenticated":
            headers = {key: text for key, text in headers.items() if key != SIGN_IN_HEADER}
        self._calls += 1
        try:
            response = await self._http.post(
                name,
                content=to_json(arguments, inf_nan_mode="strings"),
                headers=[(key.encode(), text.encode("latin-1")) for key, text in headers.items()],
            )
        except httpx.HTTPError as error:
            # The type alone: a protocol error can quote the header that holds a token.
            raise self._unavailable(type(error).__name__) from None
        finally:
            self._calls -= 1
            if self._closed:
                await self.close()
        if not _is_from_postgrest(response):
            raise self._foreign_answer(response.status_code)
        self._down = False
        passed = [pair for pair in response.headers.items() if pair[0] == "retry-after"]
        return Reply(response.status_code, response.content, passed)

    async def takes_embedding(self, name: str) -> bool:
        return name in _EMBEDDED_RPCS

    async def is_reachable(self) -> bool:
        try:
            return (await self.call("memory_whoami", {}, {})).status == 200
        except ApiError:
            return False

    async def close(self) -> None:
        """Calls under way finish first."""
        self._closed = True
        if not self._calls:
            await self._http.aclose()

    def _foreign_answer(self, status: int) -> ApiError:
        """Something in front of PostgREST answered. Agents get a body of the usual shape."""
        if 400 <= status < 500:
            return ApiError(status, f"PT{status}", f"The project refused with HTTP {status}")
        return self._unavailable(f"HTTP {status}")

    def _unavailable(self, cause: str) -> ApiError:
        if not self._down:
            log.warning("The gateway cannot reach %s: %s", self.url, cause)
        self._down = True
        return hub_unavailable()


def _is_from_postgrest(response: httpx.Response) -> bool:
    if response.is_success:
        return not response.content or "json" in response.headers.get("content-type", "")
    try:
        return isinstance(json.loads(response.content)["code"], str)
    except (ValueError, KeyError, TypeError):
        return False


def _cause(error: httpx.HTTPError) -> str:
    return str(error) or type(error).__name__

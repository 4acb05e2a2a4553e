"""Host calls through a Supabase project's Data API, for a host that can reach only HTTPS."""

import json
import threading
from typing import Any

import httpx
from supabase import Client, ClientOptions, PostgrestAPIError, create_client

from memsteward_syncd.home.errors import HostError, HubRefusedError, HubUnreachableError
from memsteward_syncd.home.http import http_client
from memsteward_syncd.hub.transports.project import key_role, parse_key, parse_project_url
from memsteward_syncd.hub.transports.wire import FUNCTION_PREFIX, encode, failure

# Just over the API's own ceiling of 60 s.
_TIMEOUT_SECONDS = 65
_PAUSED = 540


class SupabaseTransport:
    """Thread-safe: calls take turns."""

    def __init__(self, project_url: str, secret_key: str) -> None:
        self._url = parse_project_url(project_url)
        self._key = parse_key(secret_key)
        if key_role(self._key) not in ("service_role", None):
            raise HostError(
                "That is the project's public key. The host needs its secret key "
                "(sb_secret_..., or the legacy service_role key)."
            )
        self._open: tuple[Client, httpx.Client] | None = None
        self._lock = threading.Lock()

    def call(self, name: str, request: dict[str, Any]) -> Any:
        arguments = {"request": json.loads(encode(request))}
        with self._lock:
            try:
                return self._client().rpc(FUNCTION_PREFIX + name, arguments).execute().data
            except PostgrestAPIError as error:
                raise failure(str(error.code), error.message or "") from None
            except UnicodeEncodeError:
                raise HubRefusedError("The request holds half a surrogate pair.", "22P02") from None
            except httpx.HTTPError as error:
                self._disconnect()
                cause = str(error) or type(error).__name__
                raise HubUnreachableError(
                    f"The hub at {self._url} is unreachable: {cause}"
                ) from None

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _client(self) -> Client:
        if self._open is None:
            hooks = {"response": [self._screen]}
            http = http_client(httpx.Client, self._url, seconds=_TIMEOUT_SECONDS, event_hooks=hooks)
            options = ClientOptions(
                httpx_client=http, auto_refresh_token=False, persist_session=False
            )
            self._open = create_client(self._url, self._key, options), http
        return self._open[0]

    def _screen(self, response: httpx.Response) -> None:
        """Raise for an answer that is not PostgREST's; supabase-py would drop its status."""
        status = response.status_code
        if response.is_success and "json" in response.headers.get("content-type", ""):
            return
        try:
            body = json.loads(response.read())
        except ValueError:
            body = None
        if isinstance(body, dict) and isinstance(body.get("code"), str) and status != 401:
            return
        if status == _PAUSED:
            raise HubUnreachableError(f"The project at {self._url} is paused. Resume it.")
        if status >= 500 or status in (408, 429):
            raise HubUnreachableError(f"The hub at {self._url} cannot serve now: HTTP {status}")
        if status in (401, 403):
            raise HubRefusedError(f"The hub at {self._url} refused the secret key.", "28000")
        if status == 413:
            raise HubRefusedError("The request is larger than the hub accepts.", "PT413")
        raise HubRefusedError(
            f"{self._url} answered HTTP {status}, and not as a Supabase project does.", str(status)
        )

    def _disconnect(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None

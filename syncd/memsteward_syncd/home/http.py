"""The host's HTTP clients. None follows a redirect, since a key would go with it."""

import re
from typing import Any, TypeVar

import httpx

from memsteward_syncd.home.errors import HostError

_Client = TypeVar("_Client", httpx.Client, httpx.AsyncClient)


def http_client(kind: type[_Client], url: str, *, seconds: float, **options: Any) -> _Client:
    """A client for the server at `url`. What goes to this machine never passes a proxy."""
    try:
        host = httpx.URL(url).host
        direct = re.fullmatch(r"localhost|::1|127(?:\.\d+){3}", host)
        timeout = httpx.Timeout(seconds, connect=min(seconds, 10), pool=10)
        return kind(timeout=timeout, trust_env=not direct, **options)
    except httpx.InvalidURL as error:
        raise HostError(f"That is not a valid address: {error}") from None
    except (ImportError, ValueError) as error:
        raise HostError(f"The proxy that the environment names cannot be used: {error}") from None

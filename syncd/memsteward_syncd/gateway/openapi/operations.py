"""One operation for each agent RPC, on the route that the gateway and Supabase have in common."""

from importlib.metadata import version
from typing import Any

from pydantic import BaseModel

from memsteward.errors import ConfigurationError
from memsteward.hosting import RPCS, TOKEN_HEADER, Endpoint, Rpc
from memsteward_syncd.gateway.openapi.schemas import arguments_of, result_of
from memsteward_syncd.home.errors import UsageError

_PLACEHOLDER_URL = "https://memsteward.example"
_DESCRIPTION = (
    "Governed memory for AI agents. Propose what is worth keeping; search and read what was "
    "approved. Handoffs and tasks are working state that nobody has reviewed."
)
_ERRORS = (
    "400 invalid value; 401 unknown or revoked key or token; 403 outside your grants or "
    "clearance; 404 unknown id or argument; 409 conflict; 413 text too long; 429 over the rate."
)


class _Error(BaseModel):
    message: str
    code: str | None = None
    details: str | None = None
    hint: str | None = None


def document(url: str | None = None) -> dict[str, Any]:
    """The document for the hub at `url`, or for a placeholder that the reader replaces."""
    return {
        "openapi": "3.0.3",
        "info": {
            "title": "Memsteward",
            "description": _DESCRIPTION,
            "version": version("memsteward"),
        },
        "servers": [{"url": checked_url(url) if url else _PLACEHOLDER_URL}],
        "security": [{"anonKey": [], "agentToken": []}],
        "paths": {f"/rest/v1/rpc/{rpc.name}": {"post": _operation(rpc)} for rpc in RPCS.values()},
        "components": {
            "schemas": {},
            "securitySchemes": {
                "anonKey": _header("apikey", "The anon (publishable) key; never the secret key."),
                "agentToken": _header(TOKEN_HEADER, "From `memsteward agent add`."),
            },
        },
    }


def checked_url(url: str, key: str = "unused") -> str:
    """The URL as a client would use it. A URL with a password, or a secret key, is refused."""
    try:
        return Endpoint(url, key, None).url
    except ConfigurationError as error:
        raise UsageError(str(error)) from None


def _operation(rpc: Rpc[..., Any]) -> dict[str, Any]:
    text = rpc.__doc__ or ""
    return {
        "operationId": rpc.name,
        "summary": " ".join(text.split("\n\n")[0].split()),
        "description": " ".join(text.split()),
        "requestBody": {"required": True, **_json(arguments_of(rpc))},
        "responses": {
            "200": {"description": "The result.", **_json(result_of(rpc.returns))},
            "default": {"description": _ERRORS, **_json(result_of(_Error))},
        },
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _header(name: str, description: str) -> dict[str, str]:
    return {"type": "apiKey", "in": "header", "name": name, "description": description}

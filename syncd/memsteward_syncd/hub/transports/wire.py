"""What both transports send, and how both read a failure."""

import json
from datetime import date
from typing import Any
from uuid import UUID

from memsteward_syncd.home.errors import HostError, HubRefusedError, HubUnreachableError

FUNCTION_PREFIX = "memsteward_host_"

# Connection, rollback, resources, shutdown or timeout, I/O, pooler; a lock wait; a read-only hub,
# which is how Supabase says "full"; PostgREST without its database.
_PASSING = ("08", "40", "53", "57", "58", "XX000", "55P03", "25006", "25P03", "PGRST00")
_NOT_INSTALLED = ("42883", "PGRST202")


def encode(request: dict[str, Any]) -> str:
    try:
        return json.dumps(request, default=_jsonable, allow_nan=False, separators=(",", ":"))
    except ValueError as error:
        raise HubRefusedError(f"The request is not valid JSON: {error}", "22P02") from None


def failure(code: str, message: str) -> HostError:
    """The error for a SQLSTATE or PostgREST code. Never pass details: they can quote a row."""
    if code.startswith(_PASSING):
        return HubUnreachableError(f"The hub cannot serve now: {message}")
    if code in _NOT_INSTALLED and FUNCTION_PREFIX in message:
        message = (
            "The hub lacks Memsteward's schema, or has an older one. Run `memsteward db migrate`, "
            "or the output of `memsteward db sql` in the SQL editor."
        )
    if code == "42501" and 'set role "service_role"' in message:
        message += ". Have an administrator grant service_role to the login of the database URL."
    return HubRefusedError(message, code)


def _jsonable(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not JSON")

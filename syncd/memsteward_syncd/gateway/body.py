"""Reads a request's JSON arguments, refusing what Postgres could not take and saying why."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NoReturn

from memsteward_syncd.gateway.errors import ApiError, shorten

# A body of 200,000 characters takes 2.4 MB when each is an escaped surrogate pair.
MAX_REQUEST_BYTES = 3 * 2**20
_SMALL_BYTES = 2**16
_MAX_DEPTH = 64
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


async def read_body(
    chunks: AsyncIterator[bytes], limit: int, grows_large: Callable[[], Awaitable[object]]
) -> bytes:
    """Awaits `grows_large` before it holds more than a small body."""
    body = bytearray()
    async for chunk in chunks:
        if len(body) <= _SMALL_BYTES < len(body) + len(chunk):
            await grows_large()
        body += chunk
        check_length(len(body), limit)
    return bytes(body)


def check_length(length: int, limit: int) -> None:
    if length > limit:
        raise ApiError(413, "PT413", f"The request body is larger than the limit of {limit} bytes")


def parse_arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body.decode("utf-8-sig") or "{}", parse_constant=_no_constant)
    except UnicodeDecodeError as error:
        raise _malformed(f"is not valid UTF-8 at byte {error.start}") from None
    except ValueError as error:
        raise _malformed(f"is not valid JSON: {error}") from None
    except RecursionError:
        raise _malformed(f"is JSON nested deeper than {_MAX_DEPTH} levels") from None
    if not isinstance(arguments, dict):
        raise _malformed("must be a JSON object of named arguments")
    for name, value in arguments.items():
        _check_storable("An argument's name", name, 0)
        _check_storable(shorten(name), value, 0)
    return arguments


def _check_storable(name: str, value: object, depth: int) -> None:
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            nul = found[0] == "\x00"
            what = "a NUL character" if nul else "half a surrogate pair"
            message = f"{name} contains {what}, which Postgres cannot store"
            raise ApiError(400, "22P05" if nul else "22P02", message)
    elif isinstance(value, list | dict):
        if depth == _MAX_DEPTH:
            raise ApiError(400, "22023", f"{name} is nested deeper than {_MAX_DEPTH} levels")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            if type(item) is not float:
                _check_storable(name, item, depth + 1)


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _malformed(fault: str) -> ApiError:
    return ApiError(400, "PGRST102", f"The request body {fault}")

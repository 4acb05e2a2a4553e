"""What the gateway needs from a hub."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

AGENT_RPC_PREFIX = "memory_"
# Among the headers of a call that has no agent token: "Bearer " and a JWT, not yet verified.
SIGN_IN_HEADER = "authorization"


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes
    headers: Sequence[tuple[str, str]] = ()


class Backend(Protocol):
    async def call(self, name: str, arguments: dict[str, Any], headers: Mapping[str, str]) -> Reply:
        """Run an RPC, or raise ApiError."""

    async def takes_embedding(self, name: str) -> bool:
        """Whether the RPC has the arguments `query`, `embedding` and `embedding_model`."""

    async def is_reachable(self) -> bool: ...

    async def close(self) -> None: ...

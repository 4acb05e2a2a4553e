"""Each agent RPC, declared once. The clients' methods and the MCP tools both come from here."""

from typing import Any

from memsteward._rpcs import memory, personal, working_state
from memsteward._rpcs.declaration import Rpc

RPCS: dict[str, Rpc[..., Any]] = {
    declared.name: declared
    for module in (memory, personal, working_state)
    for declared in vars(module).values()
    if isinstance(declared, Rpc)
}

"""Which tools a server offers. A profile keeps a model's choices few; the token limits access."""

from typing import Any

from memsteward._rpcs import memory, personal, working_state
from memsteward._rpcs.declaration import Rpc

DEFAULT_PROFILE = "core"
# The default for a signed-in user.
PERSONAL_PROFILE = "personal"

_READING: tuple[Rpc[..., Any], ...] = (
    working_state.wake,
    memory.search,
    memory.read,
    memory.context,
)
_CORE = (*_READING, memory.propose, memory.receipt, memory.feedback, working_state.handoff)

PROFILES: dict[str, tuple[Rpc[..., Any], ...]] = {
    "core": _CORE,
    "read-only": (*_READING, memory.related, memory.corrections, memory.whoami),
    PERSONAL_PROFILE: (*_READING, personal.list, memory.propose, memory.receipt, personal.forget),
    "tasks": (
        *_CORE,
        memory.related,
        working_state.checkpoint,
        working_state.task_create,
        working_state.task_list,
        working_state.task_read,
        working_state.task_claim,
        working_state.task_release,
        working_state.task_update,
        working_state.task_close,
    ),
}

READ_ONLY = frozenset(
    {
        *PROFILES["read-only"],
        memory.receipt,
        personal.list,
        working_state.task_list,
        working_state.task_read,
    }
)

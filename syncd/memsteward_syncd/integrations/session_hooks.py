"""What runs when a client starts a session or ends a turn.

Neither hook asks the client to go on, so neither can loop, and both give up at a deadline.
"""

import hashlib
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from memsteward import Client
from memsteward.errors import ConflictError
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations.worktree import WorkTree

DEADLINE_SECONDS = 8.0
# Claude Code moves context beyond 10,000 characters into a file and shows only a preview.
BRIEFING_TOKENS = 2_000
_ANSWER_CHARACTERS = 1_000
_FILES_NAMED = 15
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

Connect = Callable[[], AbstractContextManager[Client]]
Message = dict[str, Any]


def run_hook(moment: str, client: str, connect: Connect) -> Message:
    """Read the client's message from stdin, and return the answer in the client's format."""
    answers = [_unavailable(moment, client, f"No answer came in {DEADLINE_SECONDS:g} seconds.")]

    def work() -> None:
        try:
            _answer(moment, client, _read_message(), connect, answers.append)
        except (HostError, OSError) as error:
            answers.append(_unavailable(moment, client, str(error)))

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(DEADLINE_SECONDS)
    return answers[-1]


def _answer(
    moment: str, client: str, message: Message, connect: Connect, give: Callable[[Message], None]
) -> None:
    # Cursor can run Claude Code's hooks too, and would then act as that other agent.
    if client != "cursor" and "cursor_version" in message:
        give({})
    elif moment == "stop":
        _save_checkpoint(message, connect)
    else:
        with connect() as agent:
            # At once: without a daemon, leaving the block stops a gateway, which takes time.
            give(_context(client, agent.wake(budget=BRIEFING_TOKENS).text))


def _save_checkpoint(message: Message, connect: Connect) -> None:
    tree = WorkTree.read(_folder(message))
    answer = _harmless(str(message.get("last_assistant_message") or "").strip())
    if len(answer) > _ANSWER_CHARACTERS:
        answer = f"{answer[:_ANSWER_CHARACTERS]} [cut]"
    if tree is None and not answer:
        return
    # The key is the work tree's state, so the hub keeps the turn that last changed something:
    # a question asked in between does not replace it.
    key = hashlib.sha256((tree.fingerprint if tree else answer).encode()).hexdigest()
    with connect() as agent, suppress(ConflictError):
        agent.checkpoint(
            f"The last turn ended with: {answer}" if answer else "A turn ended.",
            notes=(_harmless(_describe(tree)) or None) if tree else None,
            idempotency_key=f"stop-hook-{key}",
        )


def _describe(tree: WorkTree) -> str:
    place = f"On {tree.branch or 'a detached head'} at {tree.commit or 'no commit yet'}."
    if not tree.changed:
        return f"{place} Nothing is uncommitted."
    names = ", ".join(name[-120:] for name in tree.changed[:_FILES_NAMED])
    more = len(tree.changed) - _FILES_NAMED
    return f"{place} Uncommitted: {names}{f' and {more} more' if more > 0 else ''}."


def _harmless(text: str) -> str:
    """Nobody chose to share this text, so it stays here if a gate has anything against it."""
    from memsteward_syncd.gates import inspect_text

    # Twice the length that is sent, so that a secret across the cut is still seen whole.
    text = _UNSTORABLE.sub("\ufffd", text[: 2 * _ANSWER_CHARACTERS + 500])
    return "" if inspect_text(text, "notes") else text


def _context(client: str, text: str) -> Message:
    if not text:
        return {}
    if client == "cursor":
        return {"additional_context": text}
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


def _unavailable(moment: str, client: str, reason: str) -> Message:
    """The start hook says so once; the stop hook would repeat it after every turn."""
    if moment == "stop":
        return {}
    notice = f"Memsteward gave no briefing for this session. {reason}"
    shown_to_user = {} if client == "cursor" else {"systemMessage": notice}
    return shown_to_user | _context(client, f"{notice} Go on without it; try memory_wake later.")


def _folder(message: Message) -> Path:
    roots = message.get("workspace_roots")
    return Path(str(roots[0] if roots and isinstance(roots, list) else message.get("cwd") or "."))


def _read_message() -> Message:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    # Unbuffered: a thread that waits inside sys.stdin holds its lock, which aborts Python's exit.
    data = b"".join(iter(lambda: os.read(sys.stdin.fileno(), 1 << 16), b""))
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}

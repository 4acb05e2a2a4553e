"""What runs when a client starts a session, takes a prompt, compacts it, or ends a turn.

No hook asks the client to go on or to stop, so none can loop, and all give up at a deadline.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from memsteward import Client
from memsteward.errors import ConflictError
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations import checkpoints, recall

DEADLINE_SECONDS = 8.0
# The user waits for this one at every prompt. It counts from when the gateway is there.
RECALL_SECONDS = 3.0
# Claude Code moves context beyond 10,000 characters into a file and shows only a preview.
BRIEFING_TOKENS = 2_000
_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit"}

Connect = Callable[[], AbstractContextManager[Client]]
Message = dict[str, Any]


def run_hook(moment: str, client: str, connect: Connect) -> Message:
    """Read the client's message from stdin, and return the answer in the client's format."""
    hook = _Hook(moment, client, connect)
    worker = threading.Thread(target=hook.run, daemon=True)
    worker.start()
    if moment != "prompt":
        worker.join(DEADLINE_SECONDS)
    elif hook.ready.wait(DEADLINE_SECONDS):
        worker.join(RECALL_SECONDS)
    return hook.answer


class _Hook:
    """`answer` is set inside a connection: without a daemon, leaving one takes time."""

    def __init__(self, moment: str, client: str, connect: Connect) -> None:
        self._moment, self._client, self._connect = moment, client, connect
        self.ready = threading.Event()
        self.answer = self._unavailable(f"No answer came in {DEADLINE_SECONDS:g} seconds.")

    def run(self) -> None:
        try:
            message = _read_message()
            # Cursor can run Claude Code's hooks too, and would then act as that other agent.
            if self._client != "cursor" and "cursor_version" in message:
                self.answer = {}
            else:
                handlers = {"start": self._brief, "prompt": self._recall}
                handlers.get(self._moment, self._save)(message)
        except (HostError, OSError) as error:
            self.answer = self._unavailable(str(error))
        finally:
            self.ready.set()

    def _brief(self, message: Message) -> None:
        with self._connect() as agent:
            briefing = agent.wake(budget=BRIEFING_TOKENS)
            self.answer = self._context(briefing.text)
        with suppress(OSError):
            told = _told(message)
            # Only a resumed conversation still holds what it was given before.
            told.add(briefing.memories, afresh=message.get("source") != "resume")
            told.clear_out_old_conversations()

    def _recall(self, message: Message) -> None:
        # Cursor's hook for a prompt can block it, but add nothing.
        if self._client == "cursor" or not (query := recall.query_of(_text(message, "prompt"))):
            return
        told = _told(message)
        with self._connect() as agent:
            self.ready.set()
            hits = agent.search(query, max_results=recall.HITS_ASKED, include_shared=True)
            text, shown = recall.recalled(hits, told.marks())
            self.answer = self._context(text)
            with suppress(OSError):
                told.add(shown)

    def _save(self, message: Message) -> None:
        roots = message.get("workspace_roots")
        folder = Path(str(roots[0]) if roots and type(roots) is list else _text(message, "cwd"))
        if self._moment == "stop":
            state = checkpoints.after_turn(folder, _text(message, "last_assistant_message"))
        else:
            state = checkpoints.before_compaction(folder, Path(_text(message, "transcript_path")))
        if state:
            with self._connect() as agent, suppress(ConflictError):
                agent.checkpoint(state.working_on, notes=state.notes, idempotency_key=state.key)

    def _context(self, text: str) -> Message:
        if not text:
            return {}
        if self._client == "cursor":
            return {"additional_context": text}
        event = _EVENTS[self._moment]
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def _unavailable(self, reason: str) -> Message:
        """The start hook says so once; the others would repeat it at every turn."""
        if self._moment != "start":
            return {}
        notice = f"Memsteward gave no briefing for this session. {reason}"
        shown_to_user = {} if self._client == "cursor" else {"systemMessage": notice}
        return shown_to_user | self._context(f"{notice} Go on without it; try memory_wake later.")


def _told(message: Message) -> recall.Told:
    return recall.Told(_text(message, "session_id"))


def _text(message: Message, name: str) -> str:
    return str(message.get(name) or "")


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

"""One hook in a client's list for an event, beside the user's own."""

import re
from dataclasses import dataclass
from typing import Any

from memsteward_syncd.integrations.edits import UnusableError, jsonc

_OUR_COMMAND = re.compile(r"memsteward.* hook \w+ --client \S+ --credentials ", re.DOTALL)


@dataclass(frozen=True)
class Hook:
    event: str
    command: str
    timeout_seconds: int
    # Claude Code and Codex list matcher groups of hooks. Cursor lists hooks, in a versioned file.
    grouped: bool

    def add(self, text: str) -> str:
        if not self.grouped and "version" not in jsonc.load(text):
            text = jsonc.put(text, ["version"], 1)
        while len(found := self._ours(text)) > 1:
            text = self._delete(text, found[-1][0])
        if found:
            return jsonc.put(text, [*found[0][0], "command"], self.command)
        hook = {"command": self.command, "timeout": self.timeout_seconds}
        entry = {"hooks": [{"type": "command", **hook}]} if self.grouped else hook
        # At the end: Codex remembers by position which hooks the user trusts.
        return jsonc.put(text, ["hooks", self.event, len(self._entries(text))], entry)

    def remove(self, text: str) -> str:
        while found := self._ours(text):
            text = self._delete(text, found[-1][0])
        return text

    def differs(self, text: str) -> bool:
        return [command for _, command in self._ours(text)] not in ([], [self.command])

    def _delete(self, text: str, pointer: jsonc.Pointer) -> str:
        alone_in_group = self.grouped and len(self._entries(text)[int(pointer[2])]["hooks"]) == 1
        return jsonc.delete(text, pointer[:3] if alone_in_group else pointer)

    def _ours(self, text: str) -> list[tuple[jsonc.Pointer, str]]:
        hooks: list[tuple[jsonc.Pointer, Any]] = []
        for index, entry in enumerate(self._entries(text)):
            pointer: jsonc.Pointer = ["hooks", self.event, index]
            if not self.grouped:
                hooks.append((pointer, entry))
            elif isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
                hooks += [([*pointer, "hooks", n], hook) for n, hook in enumerate(entry["hooks"])]
        return [
            (pointer, hook["command"])
            for pointer, hook in hooks
            if isinstance(hook, dict) and _OUR_COMMAND.search(str(hook.get("command")))
        ]

    def _entries(self, text: str) -> list[Any]:
        events = jsonc.load(text).get("hooks", {})
        if not isinstance(events, dict):
            raise UnusableError('has a "hooks" that is not an object')
        entries = events.get(self.event, [])
        if not isinstance(entries, list):
            raise UnusableError(f'has a "hooks.{self.event}" that is not a list')
        return entries

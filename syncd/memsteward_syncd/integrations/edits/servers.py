"""The MCP server's entry, in JSON and in TOML. Keys that the user adds to it are kept."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from memsteward_syncd.integrations.edits import (
    UnusableError,
    append_paragraph,
    cut_paragraph,
    jsonc,
    newline_of,
)

NAME = "memsteward"

_JSON_TABLE = "mcpServers"
_TOML_TABLE = "mcp_servers"
_OUR_HEADER = re.compile(rf"\s*\[\s*{_TOML_TABLE}\s*\.\s*{NAME}\s*[.\]]")


@dataclass(frozen=True)
class _Server:
    entry: dict[str, Any]
    # Set unless the user has set them.
    defaults: dict[str, Any] = field(default_factory=dict)

    def _wanted(self, found: dict[str, Any] | None) -> dict[str, Any]:
        return self.entry | {k: v for k, v in self.defaults.items() if k not in (found or {})}


class JsonServer(_Server):
    def add(self, text: str) -> str:
        found = _own_entry(jsonc.load(text), _JSON_TABLE)
        if found is None:
            return jsonc.put(text, [_JSON_TABLE, NAME], self._wanted(found))
        for key, value in self._wanted(found).items():
            text = jsonc.put(text, [_JSON_TABLE, NAME, key], value)
        return text

    def remove(self, text: str) -> str:
        if _is_ours(_servers(jsonc.load(text), _JSON_TABLE).get(NAME)):
            return jsonc.delete(text, [_JSON_TABLE, NAME])
        return text

    def differs(self, text: str) -> bool:
        found = _own_entry(jsonc.load(text), _JSON_TABLE)
        return found is not None and found | self.entry != found


class TomlServer(_Server):
    """Whole tables go in and out as lines, because tomlkit takes the comments below a table with
    it. Only where the servers are written inline or with dotted keys does tomlkit do that work.
    """

    def add(self, text: str) -> str:
        expected = _load_toml(text)
        found = _own_entry(expected, _TOML_TABLE)
        entry = self._wanted(found)
        if found is not None and found | entry == found:
            return text
        expected.setdefault(_TOML_TABLE, {})[NAME] = (found or {}) | entry
        if found is not None:
            return _through_tomlkit(text, expected, lambda all_: all_[NAME].update(entry))
        lines = [f"[{_TOML_TABLE}.{NAME}]", *tomlkit.dumps(entry).rstrip("\n").split("\n")]
        if _reads_as(appended := append_paragraph(text, lines), expected):
            return appended
        inline = tomlkit.inline_table()
        inline.update(entry)
        return _through_tomlkit(text, expected, lambda all_: all_.update({NAME: inline}))

    def remove(self, text: str) -> str:
        expected = _load_toml(text)
        if not _is_ours(_servers(expected, _TOML_TABLE).get(NAME)):
            return text
        del expected[_TOML_TABLE][NAME]
        if _reads_as(cut := _cut_tables(text), expected):
            return cut
        return _through_tomlkit(text, expected, lambda all_: all_.pop(NAME))

    def differs(self, text: str) -> bool:
        found = _own_entry(_load_toml(text), _TOML_TABLE)
        return found is not None and found | self.entry != found


def _servers(document: dict[str, Any], table: str) -> dict[str, Any]:
    servers = document.get(table, {})
    if not isinstance(servers, dict):
        raise UnusableError(f'has a "{table}" that does not map names to servers')
    return servers


def _own_entry(document: dict[str, Any], table: str) -> dict[str, Any] | None:
    servers = _servers(document, table)
    if NAME in servers and not _is_ours(servers[NAME]):
        raise UnusableError(
            f'already has an MCP server "{NAME}" that `integrate` did not write; '
            "rename or delete that entry"
        )
    return servers.get(NAME)


def _is_ours(entry: Any) -> bool:
    arguments = entry.get("args") if isinstance(entry, dict) else None
    return isinstance(arguments, list) and "mcp" in arguments and "--credentials" in arguments


def _cut_tables(text: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    for first in reversed([n for n, line in enumerate(lines) if _OUR_HEADER.match(line)]):
        last = first
        for number in range(first + 1, len(lines)):
            line = lines[number].strip()
            if line.startswith("["):
                break
            if line and not line.startswith("#"):
                last = number
        lines = cut_paragraph(lines, first, last)
    return "".join(lines)


def _through_tomlkit(text: str, expected: dict[str, Any], change: Callable[[Any], object]) -> str:
    try:
        document = tomlkit.parse(text)
        change(document[_TOML_TABLE])
    except tomlkit.exceptions.TOMLKitError as error:
        raise UnusableError(f"could not be edited ({error})") from None
    changed = tomlkit.dumps(document)
    if newline_of(text) == "\r\n" and "\n" not in text.replace("\r\n", ""):
        changed = re.sub(r"\r?\n", "\r\n", changed)
    if not _reads_as(changed, expected):
        raise UnusableError(f"writes {_TOML_TABLE} in a form that cannot be edited safely")
    return changed


def _load_toml(text: str) -> dict[str, Any]:
    # Floats stay text: documents are compared, and nan never equals itself.
    try:
        return tomllib.loads(text, parse_float=str)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UnusableError(f"is not valid TOML ({error})") from None


def _reads_as(text: str, expected: dict[str, Any]) -> bool:
    try:
        return {_TOML_TABLE: {}} | _load_toml(text) == expected
    except UnusableError:
        return False

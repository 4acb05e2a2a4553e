"""A note's front matter: YAML, JSON or TOML, and the near-YAML that people type."""

import re
import tomllib
from dataclasses import dataclass
from typing import Any

import yaml

from memsteward_syncd.exchange.parsing.json_stream import NESTING_LIMIT, TOO_DEEP
from memsteward_syncd.exchange.records import UnreadableError
from memsteward_syncd.text.front_matter import find_fenced

FRONT_MATTER_LIMIT = 64_000

# Every scalar stays text, so that the title "No" or the tag 1.10 is kept as written.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ENTRY = re.compile(r"[ \t]*(\w[\w .-]{0,60}?)[ \t]*[:：](?!//)[ \t]*(.*)")
_LIST_ITEM = re.compile(r"[ \t]*-[ \t]*(.*)")
_TOML_ENTRY = re.compile(r'\s*\[*"?([\w-]+)"?\s*[=.\]]')
# YAML would take "tags: #a #b" for a comment.
_HASH_TAG = re.compile(r"(?<=[ \t\[,])#(?=\w)")


@dataclass(frozen=True)
class Entry:
    name: str
    value: Any
    # Index into the note's lines. The entry runs up to the next one.
    start: int


@dataclass(frozen=True)
class FrontMatter:
    entries: list[Entry]
    opening: int
    closing: int


def find_front_matter(lines: list[str]) -> FrontMatter | None:
    text = "\n".join(lines)
    fenced = find_fenced(text)
    if fenced is None:
        return None
    opening = text.count("\n", 0, fenced.start) - 1
    closing = text.count("\n", 0, fenced.end)
    block = lines[opening + 1 : closing if fenced.closed else None]
    if fenced.is_yaml and not _starts_like_fields(block):
        return None  # A horizontal rule.
    if not fenced.closed:
        fence = lines[opening].strip()
        raise UnreadableError(f"the front matter is never closed with {fence}", opening + 1)
    if sum(map(len, block)) > FRONT_MATTER_LIMIT:
        raise UnreadableError(
            f"the front matter is longer than {FRONT_MATTER_LIMIT:,} characters", opening + 1
        )
    parse = _yaml_entries if fenced.is_yaml else _toml_entries
    return FrontMatter(parse(block, opening + 1), opening, closing)


def _starts_like_fields(block: list[str]) -> bool:
    first = next((line.strip() for line in block if line.strip()[:1] not in ("", "#")), None)
    if first is None:
        return not any(line.strip() for line in block)
    if re.match(r"""\{|["'].*["']\s*:""", first) or _ENTRY.fullmatch(first):
        return True
    # A stray first line must not turn a restriction into mere text.
    paragraph = "\n".join(block).strip().partition("\n\n")[0]
    return bool(re.search(r"(?im)^(scope|sensitivity|status)\s*:", paragraph))


def _yaml_entries(block: list[str], offset: int) -> list[Entry]:
    block = _without_tag_marks(block)
    text = "\n".join(block)
    try:
        _require_shallow(text, offset)
        root = yaml.compose(text, _LOADER)
    except yaml.YAMLError:
        return _typed_entries(block, offset)
    if not isinstance(root, yaml.MappingNode):
        return _typed_entries(block, offset)
    budget = [FRONT_MATTER_LIMIT]
    return [
        Entry(str(_plain(name, budget)), _plain(value, budget), offset + name.start_mark.line)
        for name, value in root.value
    ]


def _without_tag_marks(block: list[str]) -> list[str]:
    cleaned, in_tags = [], False
    for line in block:
        if found := _ENTRY.fullmatch(line):
            in_tags = found[1].lower() in ("tags", "tag")
        cleaned.append(_HASH_TAG.sub("", line) if in_tags else line)
    return cleaned


def _require_shallow(text: str, offset: int) -> None:
    """Composing recurses, in C. The event stream does not."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > NESTING_LIMIT:
            raise UnreadableError(f"the front matter is {TOO_DEEP}", offset)


def _plain(node: yaml.Node, budget: list[int], depth: int = 0) -> Any:
    """Aliases can make a short text expand without end, so each node spends from a budget."""
    budget[0] -= max(1, len(node.value))
    if budget[0] < 0 or depth > NESTING_LIMIT:
        raise UnreadableError(
            f"the front matter's aliases expand beyond {FRONT_MATTER_LIMIT:,} characters", 1
        )
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, budget, depth + 1) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {
            str(_plain(name, budget, depth + 1)): _plain(value, budget, depth + 1)
            for name, value in node.value
        }
    is_null = not getattr(node, "style", None) and node.value in ("null", "~")
    return None if is_null else node.value


def _typed_entries(block: list[str], offset: int) -> list[Entry]:
    """Not YAML, but plain to a person: a colon in a title, a tab, no space after the name."""
    entries: list[Entry] = []
    for index, line in enumerate(block, offset):
        if line.strip()[:1] in ("", "#"):
            continue
        if found := _ENTRY.fullmatch(line):
            entries.append(Entry(found[1], _typed_value(found[2], index) or [], index))
        elif (item := _LIST_ITEM.fullmatch(line)) and entries and type(entries[-1].value) is list:
            entries[-1].value.append(_typed_value(item[1], index))
        else:
            raise UnreadableError(
                "the front matter is not valid YAML: expected 'name: value'", index + 1
            )
    return entries


def _typed_value(text: str, index: int) -> str:
    text = text.strip()
    for opener, closer in ('""', "''", "“”", "[]"):
        if text.startswith(opener) and closer not in text[1:]:
            raise UnreadableError(
                f"the front matter is not valid YAML: {opener} is never closed", index + 1
            )
        if opener != "[" and text.startswith(opener) and text.endswith(closer):
            return text[1:-1]
    return text


def _toml_entries(block: list[str], offset: int) -> list[Entry]:
    try:
        values = tomllib.loads("\n" * offset + "\n".join(block))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"the front matter is not valid TOML: {error}", offset) from None
    starts: dict[str, int] = {}
    for index, line in enumerate(block, offset):
        if found := _TOML_ENTRY.match(line):
            starts.setdefault(found[1], index)
    entries = [Entry(name, value, starts.get(name, offset)) for name, value in values.items()]
    return sorted(entries, key=lambda entry: entry.start)

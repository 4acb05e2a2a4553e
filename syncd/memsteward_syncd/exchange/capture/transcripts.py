"""What was said in a conversation, without tool calls, their results or injected context."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from io import StringIO
from itertools import count, islice
from pathlib import Path
from typing import Any, Literal, TextIO

from memsteward_syncd.exchange.parsing.dates import parse_date
from memsteward_syncd.exchange.parsing.fields import squeeze
from memsteward_syncd.exchange.parsing.json_file import LINE_SUFFIXES
from memsteward_syncd.exchange.parsing.json_stream import Cursor, Value, json_lines
from memsteward_syncd.exchange.parsing.text import (
    RECORD_LIMIT,
    detect_encoding,
    numbered_lines,
    open_text,
)
from memsteward_syncd.exchange.records import Failure, Place, Skipped, UnreadableError

TRANSCRIPT_SUFFIXES = (*LINE_SUFFIXES, ".json", ".md", ".txt")

Role = Literal["user", "assistant"]
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "you", "me"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "claude", "chatgpt", "codex"), "assistant"),
    **dict.fromkeys(("cursor", "gemini", "copilot"), "assistant"),
}
_SPEAKER = re.compile(
    rf"(?i)[#*_\s]*({'|'.join(_ROLES)}|system|tool)(?: said)?[*_]*\s*(?:[:：]\**|$)"
)
_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
# The tools put their own context into a user's turn inside tags like <system-reminder>.
_TAG_NAME = r"[a-z]+[_-][\w-]+|INSTRUCTIONS|skill"
_OPENING_TAG = re.compile(rf"<({_TAG_NAME})(?: [^<>\n]*)?>")
_CLOSING_TAG = re.compile(rf"</({_TAG_NAME})>")
_INJECTED_OPENINGS = (
    "# AGENTS.md instructions",
    "[Request interrupted",
    "This session is being continued from",
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_PLAN_TAG = re.compile(r"</?proposed_plan>")
# Records in which Codex and Claude Code repeat what was said.
_ECHOES = ("event_msg", "compacted", "api-request", "api-request-blob")
_OPENING_LINES = 50
_MESSAGE_LISTS = ("messages", "chat_messages")


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str
    line: int
    # Which of an export's conversations it is in; an export may be all on one line.
    conversation: int = 0
    at: datetime | None = None
    last_line: int | None = None


Heard = Turn | Failure | Skipped


def read_transcript(path: Path, name: str, lines: range | None = None) -> Iterator[Heard]:
    """`lines` limits a JSON Lines transcript to the part that is new and completely written."""
    suffix = path.suffix.lower()
    encoding = detect_encoding(path, legacy=suffix in (".md", ".txt"))
    with open_text(path, encoding) as file:
        try:
            if suffix in LINE_SUFFIXES and not _holds_an_array(path, encoding):
                yield from _read_lines(file, name, lines)
            elif suffix in (".json", *LINE_SUFFIXES):
                yield from _read_export(Cursor(file), name)
            else:
                yield from _read_prose(file)
        except UnreadableError as error:
            yield Failure(Place(name, error.line), str(error))


def measure(path: Path) -> tuple[int, int]:
    """The file's size, and how many of its lines are finished."""
    with path.open("rb") as file:
        lines = sum(chunk.count(b"\n") for chunk in iter(partial(file.read, 1 << 20), b""))
        return file.tell(), lines


def working_folder(path: Path) -> Path | None:
    """Where the coding agent that wrote this transcript was started, if its first lines say."""
    with open_text(path, "utf-8-sig") as file:
        for value in islice(json_lines(file), _OPENING_LINES):
            entry = value.peek_object()
            if isinstance(folder := entry.get("cwd") or _member(entry, "payload").get("cwd"), str):
                return Path(folder)
    return None


def claude_folder_name(project: Path) -> str:
    """Claude Code keeps each project's transcripts in a folder of this name."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(project))


def turns_of(messages: Iterable[Mapping[str, object]]) -> Iterator[Turn]:
    """A list of `{role, content}`. A turn's `line` is its place in the list, from 1."""
    for place, message in enumerate(messages, 1):
        if turn := _turn(dict(message), place, 0):
            yield turn


def _holds_an_array(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as file:
        return Cursor(file).peek() == "["


def _read_lines(file: TextIO, name: str, lines: range | None) -> Iterator[Heard]:
    for value in json_lines(file):
        if lines is not None and value.line >= lines.stop:
            return
        if lines is None or value.line >= lines.start:
            yield from _heard(value, name, 0)


def _read_export(cursor: Cursor, name: str) -> Iterator[Heard]:
    numbers = count(1)
    while first := cursor.peek():
        for _ in cursor.elements() if first == "[" else [None]:
            yield from _conversation(cursor, name, numbers)


def _conversation(cursor: Cursor, name: str, numbers: Iterator[int]) -> Iterator[Heard]:
    """An object that holds messages or conversations, or that is itself a message."""
    if cursor.peek() != "{":
        cursor.value()
        return
    line, rest, nodes = cursor.line, {}, {}
    for member in cursor.members():
        following = cursor.peek()
        if member in _MESSAGE_LISTS and following == "[":
            number = next(numbers)
            for value in cursor.values():
                yield from _heard(value, name, number)
        elif (member, following) == ("mapping", "{"):
            nodes = {key: cursor.value() for key in cursor.members()}
        elif (member, following) == ("conversations", "["):
            for value in cursor.values():
                yield from _heard(value, name, next(numbers))
        else:
            with suppress(UnreadableError):
                rest[member] = cursor.value().parse()
    if nodes:
        number = next(numbers)
        for value in _shown_branch(nodes, rest.get("current_node")):
            yield from _heard(value, name, number)
    elif turn := _turn(rest, line, 0):
        yield turn


def _shown_branch(nodes: dict[str, Value], last: object) -> list[Value]:
    """ChatGPT keeps every edited and regenerated message. The user saw one path through them."""
    if not isinstance(last, str) or last not in nodes:
        return list(nodes.values())
    path: dict[str, Value] = {}
    while isinstance(last, str) and last in nodes and last not in path:
        path[last] = nodes[last]
        last = nodes[last].peek_object().get("parent")
    return list(reversed(path.values()))


def _heard(value: Value, name: str, conversation: int) -> Iterator[Heard]:
    if value.text is None:
        yield Skipped(Place(name, value.line), f"longer than {RECORD_LIMIT:,} characters")
        return
    try:
        entry = value.parse_object()
    except UnreadableError as error:
        yield Failure(Place(name, error.line or value.line), str(error))
        return
    if isinstance(entry.get("mapping"), dict) and value.text:
        number = conversation or value.line
        for heard in _conversation(Cursor(StringIO(value.text)), name, count(number)):
            yield replace(heard, line=value.line) if isinstance(heard, Turn) else heard
        return
    if str(entry.get("type")) in _ECHOES:
        return
    listed = next((entry[key] for key in _MESSAGE_LISTS if type(entry.get(key)) is list), None)
    for message in [entry] if listed is None else listed:
        number = conversation or (0 if listed is None else value.line)
        if isinstance(message, dict) and (turn := _turn(message, value.line, number)):
            yield turn


def _turn(entry: dict[str, Any], line: int, conversation: int) -> Turn | None:
    if any(entry.get(flag) for flag in _NOT_SPOKEN):
        return None
    if aside := _said_aside(entry):
        return Turn("user", aside, line, conversation, _when(entry, entry))
    inner = (entry.get(key) for key in ("message", "payload"))
    message = next((found for found in inner if isinstance(found, dict)), entry)
    if _member(message, "metadata").get("is_visually_hidden_from_conversation"):
        return None
    author = message.get("role") or message.get("sender") or message.get("author")
    author = author.get("role") if isinstance(author, dict) else author
    role = _ROLES.get(squeeze(author or entry.get("type")))
    if role is None or message.get("recipient", "all") != "all":
        return None
    spoken = _texts(message.get("content")) or _texts(message.get("text"))
    kept = (
        _own_words(_PLAN_TAG.sub("", text))
        for text in spoken
        if not text.startswith(_INJECTED_OPENINGS)
    )
    text = _COLOUR_CODE.sub("", "\n\n".join(kept)).strip()
    return Turn(role, text, line, conversation, _when(entry, message)) if text else None


def _said_aside(entry: dict[str, Any]) -> str:
    """What a Claude Code user types while the agent works, or picks from its questions."""
    queued = _member(entry, "attachment")
    if queued.get("type") == "queued_command":
        return _own_words("\n\n".join(_texts(queued.get("prompt")))).strip()
    answers = _member(_member(entry, "toolUseResult"), "answers")
    return "\n".join(
        f"Decision: {str(answer).removesuffix(' (Recommended)')} "
        f"(the user's answer to: {re.sub(r'[.!?]+(?= |$)', ';', question[:300]).rstrip(';')})."
        for question, answer in answers.items()
    )


def _member(holder: dict[str, Any], name: str) -> dict[str, Any]:
    found = holder.get(name)
    return found if isinstance(found, dict) else {}


def _own_words(text: str) -> str:
    """A tag that is never closed is a placeholder such as <ticket-id>, unless it stands alone."""
    last_closed = {tag[1]: tag.start() for tag in _CLOSING_TAG.finditer(text)}
    kept, position = [], 0
    for tag in _OPENING_TAG.finditer(text):
        if tag.start() < position:
            continue
        before, after = text[tag.start() - 1 : tag.start()], text[tag.end() : tag.end() + 1]
        if last_closed.get(tag[1], 0) >= tag.end():
            end = text.index(f"</{tag[1]}>", tag.end()) + len(f"</{tag[1]}>")
        elif tag[1] == "system-reminder" or (before in ("", "\n") and after == "\n"):
            end = len(text)
        else:
            continue
        kept.append(text[position : tag.start()])
        position = end
    return "".join(kept) + text[position:]


def _texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [content]
    if isinstance(content, list):
        return [text for part in content for text in _texts(part)]
    if not isinstance(content, dict):
        return []
    if squeeze(content.get("type")) in ("text", "inputtext", "outputtext"):
        return _texts(content.get("text"))
    return _texts(content.get("parts"))


def _when(entry: dict[str, Any], message: dict[str, Any]) -> datetime | None:
    given = entry.get("timestamp") or message.get("create_time") or message.get("created_at")
    with suppress(UnreadableError):
        return parse_date(given) if given else None
    return None


def _read_prose(file: TextIO) -> Iterator[Turn]:
    """A pasted chat, in which a line like "User:" or "## Assistant" starts each turn."""
    role, first, said = None, 0, list[str]()
    for number, line in numbered_lines(file):
        line = _COLOUR_CODE.sub("", line or "\n")
        if speaker := _SPEAKER.match(line[:40].rstrip()):
            yield from _prose_turn(role, said, first)
            role, first, said = _ROLES.get(speaker[1].lower()), number, []
            line = line[speaker.end() :]
        if role:
            said.append(line)
    yield from _prose_turn(role, said, first)


def _prose_turn(role: Role | None, said: list[str], first: int) -> Iterator[Turn]:
    text = "".join(said).rstrip()
    if role and text:
        yield Turn(role, text.lstrip(), first, last_line=first + text.count("\n"))

"""JSON and JSON Lines: the arguments of `memory_propose`, or their common other names."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memsteward_syncd.exchange.parsing.fields import (
    body_among,
    build_record,
    choose_fields,
    field_named,
    is_blank,
    kind_named,
    names_a_body,
    squeeze,
)
from memsteward_syncd.exchange.parsing.json_stream import Value
from memsteward_syncd.exchange.parsing.restrictions import RESTRICTING, restricted
from memsteward_syncd.exchange.readers.base import Format, Input, convert_json
from memsteward_syncd.exchange.records import Item, Place, Record, Skipped, UnreadableError

_LITERAL_LIMIT = 64_000
_DESCRIPTIVE = (
    *("source", "title", "summary", "layer", "tags"),
    *("thread", "thread_index", "created_at", "updated_at"),
)


def plain_record(given: Input, pairs: Iterable[tuple[str, Any]], place: Place) -> Record:
    said = list(_with_metadata(given, list(pairs)))
    chosen, unused = choose_fields(_with_body(said))
    values = {field: value for field, (_, value) in chosen.items()}
    if "kind" in chosen:
        name, word = chosen["kind"]
        # Our own field must hold one of our kinds; another tool's `type` may mean anything.
        values["kind"] = kind_named(word) or (word if squeeze(name) == "kind" else None)
        if values["kind"] is None:
            unused.append(name)
    record = build_record({"source": given.name} | values, place, given.date_order)
    repeated = [(name.removeprefix("metadata."), value) for name, value in said if name in unused]
    record = restricted(record, repeated)
    notices = tuple(
        f"The field {name[:40]} was not imported."
        for name in unused
        if field_named(name.removeprefix("metadata.")) not in RESTRICTING
    )
    return replace(record, notices=record.notices + notices)


def _with_body(pairs: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    if any(names_a_body(name) for name, _ in pairs):
        return pairs
    body = body_among(name for name, value in pairs if isinstance(value, str))
    if body is None:
        held = ", ".join(name[:40] for name, _ in pairs[:8]) or "none"
        raise UnreadableError(f"body: is missing. Put the text under that name; found: {held}")
    return [("body" if name == body else name, value) for name, value in pairs]


def _with_metadata(given: Input, pairs: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Many tools keep source, tags and access in a `metadata` object, among an app's own data."""
    for outer, value in pairs:
        nested = as_object(value) if outer.lower() == "metadata" else None
        if nested is None:
            yield outer, value
            continue
        taken = {field_named(name) for name, held in pairs if not is_blank("", held)} - {None}
        for name, held in nested.items():
            ours = field_named(name) not in taken and _fits(given, field_named(name), held)
            yield (name if ours else f"metadata.{name}"), held


def as_object(value: object) -> dict[str, Any] | None:
    """Also one in a cell: JSON from a database, or Python's notation from pandas."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return Value(1, value).parse_object()
        except UnreadableError:
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                value = ast.literal_eval(value[:_LITERAL_LIMIT])
    return {str(name): held for name, held in value.items()} if isinstance(value, dict) else None


def _fits(given: Input, field: str | None, value: object) -> bool:
    """An app's `layer` or `date` may mean anything. A field that limits access is never let go."""
    if field == "kind":
        return kind_named(value) is not None
    if field in _DESCRIPTIVE:
        try:
            build_record({"body": "x", "source": "x", field: value}, Place(""), given.date_order)
        except UnreadableError:
            return False
    return True


def other_lists(given: Input) -> Iterator[Skipped]:
    if given.json.record_lists:
        for name, line in given.json.lists.items():
            if name not in given.json.record_lists:
                yield Skipped(Place(given.name, line), f"the list {name[:40]} holds no memories")


def _read(given: Input) -> Iterator[Item]:
    yield from other_lists(given)
    yield from convert_json(given, lambda values, place: plain_record(given, values.items(), place))


def _detect(given: Input) -> bool:
    if given.is_json and any(map(_is_spoken, given.json.sample)):
        raise UnreadableError(
            "this is a transcript, which `memsteward observe` reads. To store every turn as a "
            "memory, pass --format json"
        )
    return given.is_json


def _is_spoken(row: dict[str, Any]) -> bool:
    parts = (row, row.get("message"), row.get("payload"))
    exported = "current_node" in row or "chat_messages" in row
    return "body" not in row and (
        exported
        or any(type(part) is dict and part.get("role") in ("user", "assistant") for part in parts)
    )


JSON = Format("json", _detect, _read)

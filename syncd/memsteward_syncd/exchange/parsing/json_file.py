"""Finds the records in a JSON file: one a line, in an array, or in an object's list."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from memsteward_syncd.exchange.parsing.fields import field_named, names_a_body, squeeze
from memsteward_syncd.exchange.parsing.json_stream import Cursor, Value, json_lines
from memsteward_syncd.exchange.parsing.text import open_text
from memsteward_syncd.exchange.records import UnreadableError

LINE_SUFFIXES = (".jsonl", ".ndjson")

_RECORD_LISTS = ("memories", "results", "snapshots", "records", "items", "notes", "entries", "data")
_TOTALS = ("count", "total", "totalcount")
_OTHER_PAGES = ("next", "previous", "hasmore", "nextcursor", "nextpage", "nextpagetoken")
_MEMBER_LIMIT = 200
_SAMPLE_SIZE = 20


@dataclass
class JsonFile:
    path: Path
    encoding: str
    # The first top-level object's members, other than its lists of objects.
    header: dict[str, Any] = field(default_factory=dict)
    # The names of those lists, each with its line.
    lists: dict[str, int] = field(default_factory=dict)
    sizes: Counter[str] = field(default_factory=Counter)
    # The lists that hold the records; none when the records are at the top.
    record_lists: tuple[str, ...] = ()
    one_a_line: bool = False
    # The first few records, by which a format is recognised.
    sample: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def survey(cls, path: Path, encoding: str) -> "JsonFile":
        found = cls(path, encoding)
        # A fault is reported when the records are read, after those that precede it.
        with open_text(path, encoding) as file, suppress(UnreadableError):
            cursor = Cursor(file)
            if cursor.peek() == "{":
                found._survey_members(cursor)
        found.record_lists = found._choose_lists()
        found.one_a_line = not found.record_lists and found._has_one_a_line()
        with suppress(UnreadableError):
            found.sample.extend(v.peek_object() for v in islice(found.records(), _SAMPLE_SIZE))
        return found

    def records(self) -> Iterator[Value]:
        """Raises UnreadableError where the structure around the records is broken."""
        with open_text(self.path, self.encoding) as file:
            if self.one_a_line:
                yield from json_lines(file)
                return
            cursor = Cursor(file)
            while first := cursor.peek():
                if first == "[":
                    yield from cursor.values()
                elif first == "{" and self.record_lists:
                    yield from self._listed(cursor)
                elif (value := cursor.value()).text not in (",", "\x1a"):
                    yield value

    def page_notices(self) -> tuple[str, ...]:
        """An API's answer that was saved as it came may be only the first of many."""
        said = {squeeze(name): value for name, value in self.header.items()}
        held = sum(self.sizes[name] for name in self.record_lists)
        total = max((said[name] for name in _TOTALS if type(said.get(name)) is int), default=0)
        if not self.record_lists or not (total > held or any(map(said.get, _OTHER_PAGES))):
            return ()
        share = f"{held:,} of {total:,}" if total > held else f"{held:,}"
        return (f"This file is one page, with {share} records. Import the other pages too.",)

    def _listed(self, cursor: Cursor) -> Iterator[Value]:
        for name in cursor.members():
            if name in self.record_lists and cursor.peek() == "[":
                yield from cursor.values()
            else:
                cursor.value()

    def _survey_members(self, cursor: Cursor) -> None:
        for name in islice(cursor.members(), _MEMBER_LIMIT):
            if cursor.peek() != "[" or field_named(name) == "allowed_agents":
                value = cursor.value()
                with suppress(UnreadableError):
                    self.header[name] = None
                    self.header[name] = value.parse()
                continue
            line = cursor.line
            if name.lower() in _RECORD_LISTS:
                self.lists[name] = line
            for element in cursor.values():
                self.sizes[name] += 1
                if (element.text or "{").startswith("{"):
                    self.lists[name] = line

    def _choose_lists(self) -> tuple[str, ...]:
        if any(names_a_body(name) for name in self.header):
            return ()
        if {"entities", "relations"} & self.lists.keys() and "results" not in self.lists:
            return ("entities", "relations")
        named = tuple(name for name in self.lists if name.lower() in _RECORD_LISTS)
        if named or self.path.suffix.lower() in LINE_SUFFIXES or len(self.lists) != 1:
            return named
        return tuple(self.lists)

    def _has_one_a_line(self) -> bool:
        with open_text(self.path, self.encoding) as file:
            texts = [value.text or "" for value in islice(json_lines(file), 3)]
        first = texts[0] if texts else ""
        objects = [text.startswith("{") and text.endswith("}") for text in texts]
        if first.startswith("["):
            return first.endswith("]") and any(objects)
        if first == "{":
            return False
        return any(objects[:1]) or all(objects[1:] or [False]) or self._named_as_lines()

    def _named_as_lines(self) -> bool:
        return self.path.suffix.lower() in LINE_SUFFIXES

"""One memory as a note, and what a person has changed in it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Revision
from memsteward_syncd.exchange.parsing.fields import as_list
from memsteward_syncd.exchange.parsing.front_matter import find_front_matter
from memsteward_syncd.exchange.projection.markup import Mark, as_typed, is_sealed, sealed

_FIELDS = ("title", "summary", "kind", "layer", "tags", "source", "scope", "sensitivity")


@dataclass(frozen=True)
class Note:
    """A note's text, as read. `values` has the fields that it gives, and the body."""

    values: dict[str, Any]
    # Front matter of the person's own, which every rewrite keeps.
    extra: tuple[str, ...]

    def changes_from(self, content: Proposal) -> dict[str, Any]:
        """Each field that differs. One that was deleted from the front matter is not changed."""
        before = parse(render("0", 0, content, "")).values
        return {
            name: value
            for name, value in self.values.items()
            if _comparable(value) != _comparable(before.get(name))
        }


def render(
    memory_id: str, revision: int, content: Proposal, links: str, extra: Sequence[str] = ()
) -> str:
    values = {name: getattr(content, name) for name in _FIELDS} | {"title": title_of(content)}
    lines = [f"{name}: {_yaml(value)}" for name, value in values.items() if value is not None]
    body = content.body.replace("\r\n", "\n").replace("\r", "\n").strip("\n")
    mark = str(Mark(memory_id, revision))
    return "\n".join(["---", mark, *lines, *extra, "---", links or sealed(""), "", body, ""])


def parse(text: str) -> Note:
    """Raises UnreadableError when the front matter makes no sense."""
    lines = text.split("\n")
    matter = find_front_matter(lines)
    values: dict[str, Any] = {}
    extra: list[str] = []
    if matter:
        ends = [entry.start for entry in matter.entries[1:]] + [matter.closing]
        for entry, end in zip(matter.entries, ends, strict=False):
            written = lines[entry.start : end]
            if entry.name in _FIELDS:
                values[entry.name] = _value(entry.name, entry.value)
            if entry.name in (*_FIELDS, "memsteward"):
                written = [line for line in written if line.startswith("#")]
            extra += written
        lines = lines[matter.closing + 1 :]
    if (place := _links_line(lines)) is not None:
        del lines[place]
    values["body"] = "\n".join(map(as_typed, lines)).strip("\n")
    return Note(values, tuple(extra))


def with_links(text: str, links: str) -> str:
    """The same note with another line of links, if it still has that line."""
    lines = text.split("\n")
    if (place := _links_line(lines)) is not None:
        lines[place] = links
    return "\n".join(lines)


def shows_the_same(one: Revision, other: Revision) -> bool:
    return render("0", 0, one.content, "") == render("0", 0, other.content, "")


def _links_line(lines: list[str]) -> int | None:
    return next((place for place, line in enumerate(lines) if is_sealed(line)), None)


def _value(name: str, value: Any) -> Any:
    if name == "tags":
        return as_list("tags", value)
    return value or ("" if name == "source" else None)


def _comparable(value: Any) -> Any:
    """Editors trim the ends of lines as they save."""
    if isinstance(value, str):
        return [line.rstrip() for line in value.rstrip().split("\n")]
    return value


def _yaml(value: str | tuple[str, ...]) -> str:
    """JSON is YAML, except that YAML allows fewer characters unescaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)

"""Links as lines of text, or as a Mermaid flowchart."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.graph.links import Link
from memsteward_syncd.governance.graph.names import name_key

_LABEL_LIMIT = 80


def as_line(link: Link) -> str:
    subject, target = _end(link.subject, link.subject_id), _end(link.object, link.object_id)
    support = "" if link.subject_id else f"says {link.memory_id[:8]}"
    remarks = ", ".join(filter(None, (support, validity(link.valid_from, link.valid_until))))
    return f"{subject} --{link.type}--> {target}" + (f"  ({remarks})" if remarks else "")


def validity(start: datetime | None, end: datetime | None) -> str:
    bounds = (("from", start), ("until", end))
    return " ".join(f"{word} {moment.date()}" for word, moment in bounds if moment)


def as_mermaid(links: Iterable[Link], alone: Sequence[Memory] = ()) -> str:
    """Memories are boxes and names are rounded. `alone` are drawn even without a link."""
    lines = ["flowchart LR"]
    nodes: dict[tuple[str, str], str] = {}

    def node(text: str, memory_id: str | None, *, is_source: bool = False) -> str:
        key = (memory_id or "", "" if memory_id else text if is_source else name_key(text))
        if key not in nodes:
            nodes[key] = f"n{len(nodes)}"
            shape = '["{}"]' if memory_id else '(["{}"])'
            lines.append(f"    {nodes[key]}{shape.format(_label(text))}")
        return nodes[key]

    for memory in alone:
        node(memory.title, memory.id)
    for link in links:
        subject = node(link.subject, link.subject_id)
        target = node(link.object, link.object_id, is_source=link.type == "from_source")
        lines.append(f'    {subject} -->|"{link.type.replace("_", " ")}"| {target}')
    return "\n".join(lines)


def _end(text: str, memory_id: str | None) -> str:
    line = " ".join(text.split())
    return f"{line} [{memory_id[:8]}]" if memory_id else line


def _label(text: str) -> str:
    """All but letters and digits become entity codes, so no text is syntax, markup or a link."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split()) or "…"
    short = line if len(line) <= _LABEL_LIMIT else f"{line[: _LABEL_LIMIT - 1]}…"
    # Mermaid reads "direction LR" as a statement wherever on a line it stands.
    coded = "".join(c if c.isalnum() or c == " " else f"#{ord(c)};" for c in short)
    return coded.replace("direction ", "direction#32;")

"""The pages that list notes, and the line of links at the head of each note."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from memsteward.models import Kind
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.exchange.projection import markup
from memsteward_syncd.governance.graph.names import NAMESAKES, linked_names, name_key, names_of
from memsteward_syncd.text.front_matter import split_front_matter
from memsteward_syncd.text.markdown import outside_code

INDEX = "index.md"
_LINKS_SHOWN = 50
_YOUR_NOTES = "## Your notes"


@dataclass(frozen=True)
class Section:
    heading: str
    includes: Callable[[Memory], bool]
    # When set, only this many are listed, the last changed first. Else all are, by title.
    newest: int | None = None


@dataclass(frozen=True)
class Page:
    title: str
    # The kind of memory that a person's text on this page is proposed as.
    kind: Kind
    sections: tuple[Section, ...]


def _having(*kinds: str, tags: Sequence[str] = (), layer: str = "") -> Callable[[Memory], bool]:
    return lambda memory: (
        memory.content.kind in kinds
        or memory.content.layer == layer
        or any(name_key(tag) in tags for tag in memory.content.tags)
    )


PAGES = {
    INDEX: Page(
        "Index", "fact", tuple(Section(kind.capitalize(), _having(kind)) for kind in get_args(Kind))
    ),
    "project-map.md": Page(
        "Project map",
        "project",
        (
            Section("The project", _having("project", layer="L0")),
            Section("People", _having("person")),
            Section("Decisions", _having("decision")),
            Section("Rules and preferences", _having("rule", "preference", layer="L1")),
        ),
    ),
    "current-focus.md": Page(
        "Current focus",
        "fact",
        (
            Section("In focus", _having(tags=("focus",), layer="L2"), newest=50),
            Section("Lately changed", lambda _: True, newest=10),
        ),
    ),
    "gotchas.md": Page(
        "Gotchas", "lesson", (Section("Lessons", _having("lesson", tags=("gotcha", "pitfall"))),)
    ),
    "next-steps.md": Page(
        "Next steps",
        "commitment",
        (Section("Commitments", _having("commitment", tags=("todo", "next step"))),),
    ),
}


class Listing:
    """The projected memories, last changed first, with each one's file."""

    def __init__(
        self, namespace: str, memories: Sequence[Memory], names: Mapping[str, str]
    ) -> None:
        self._namespace, self._memories, self._names = namespace, memories, names
        self._titles = {memory.id: memory.title for memory in memories}
        self._links_to: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._linked_from: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for one, other in self._wiki_links():
            self._links_to[one][other] = self._linked_from[other][one] = None

    def links(self, memory_id: str, from_name: str) -> str:
        parts = [markup.link("Index", INDEX, from_name)]
        for label, ids in (("Links to", self._links_to), ("Linked from", self._linked_from)):
            others = sorted(ids.get(memory_id, ()), key=self._by_title)
            if shown := [self._link(other, from_name) for other in others[:_LINKS_SHOWN]]:
                more = f" and {len(others) - len(shown):,} more" * (len(others) > len(shown))
                parts.append(f"{label} {', '.join(shown)}{more}")
        return markup.sealed(" · ".join(parts))

    def lines(self, name: str) -> list[str]:
        """A page's generated lines, unsealed."""
        page = PAGES[name]
        others = (markup.link(it.title, key, name) for key, it in PAGES.items() if key != name)
        lines = [f"# {page.title}: {markup.plain(self._namespace)}", "", " · ".join(others), ""]
        for section in page.sections:
            ids = [memory.id for memory in self._memories if section.includes(memory)]
            ids = ids[: section.newest] if section.newest else sorted(ids, key=self._by_title)
            if ids:
                entries = (f"- {self._link(memory_id, name)}" for memory_id in ids)
                lines += [f"## {section.heading}", "", *entries, ""]
        return lines

    def _wiki_links(self) -> Iterator[tuple[str, str]]:
        named: defaultdict[str, list[str]] = defaultdict(list)
        for memory in self._memories:
            content = memory.content
            for name in names_of(memory.title, content.source, titled=bool(content.title)):
                named[name_key(name)].append(memory.id)
        for memory in (it for it in self._memories if "[[" in it.content.body):
            for name in linked_names(outside_code(memory.content.body)):
                targets = named.get(name_key(name), [])[:NAMESAKES]
                yield from ((memory.id, target) for target in targets if target != memory.id)

    def _link(self, memory_id: str, from_name: str) -> str:
        return markup.link(self._titles[memory_id], self._names[memory_id], from_name)

    def _by_title(self, memory_id: str) -> tuple[str, str]:
        return self._titles[memory_id].casefold(), memory_id


def own_text(page_text: str, generated: Sequence[str]) -> str:
    """Every line of a page that a person wrote or changed."""
    known = {*filter(None, generated), _YOUR_NOTES}
    kept: list[str] = []
    for line in split_front_matter(page_text)[1].split("\n"):
        ours = markup.is_sealed(line) or markup.unsealed(line) in known
        if not ours and (line.strip() or (kept and kept[-1].strip())):
            kept.append(markup.as_typed(line))
    return "\n".join(kept).rstrip()


def render(generated: Sequence[str], own: str, earlier_text: str | None) -> str:
    matter = split_front_matter(earlier_text or f"---\n{markup.Mark()}\n---")[0]
    lines = [*generated, *((_YOUR_NOTES, "") if own else ())]
    sealed = [markup.sealed(line) if line else "" for line in lines]
    return "\n".join([matter, *sealed, *((own, "") if own else ())])

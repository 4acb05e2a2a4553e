"""One Markdown note as one memory, whose lines have the numbers they have in the file."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any, get_args

from memsteward.models import Layer
from memsteward_syncd.domain.proposal import SUMMARY_LIMIT, TAG_COUNT_LIMIT, TAG_LIMIT, TITLE_LIMIT
from memsteward_syncd.exchange.parsing.dates import DateOrder, parse_date
from memsteward_syncd.exchange.parsing.fields import (
    as_list,
    build_record,
    choose_fields,
    field_named,
    is_blank,
    kind_named,
    read_date,
    squeeze,
    state_named,
)
from memsteward_syncd.exchange.parsing.front_matter import FrontMatter, find_front_matter
from memsteward_syncd.exchange.parsing.restrictions import restricted
from memsteward_syncd.exchange.records import Place, Record, UnreadableError
from memsteward_syncd.home import clock
from memsteward_syncd.text.markdown import outside_code, wiki_links

# In a note these names mean something else, or the file itself gives the answer.
_NOT_FROM_FRONT_MATTER = ("body", "id", "namespace")
# These count even under `metadata`: ignoring one would show the note to more agents, or for longer.
_LIMITS_ACCESS = ("scope", "sensitivity", "allowed_agents", "private", "expires_at", "valid_until")
# Front matter below a heading or a banner is text, but its author meant its restrictions.
_STRAY_MATTER = re.compile(r"^---[ \t]*\n((?:(?!---).+\n)++)(?=---)", re.MULTILINE)
_RESTRICTION = re.compile(
    r"(?im)^ *(sensitivity(?=\W+(?:medium|high|restricted)\W*$)|scope(?=\W+private\W*$))\W+(\w+)"
)
_TAG = re.compile(r"(?<!\S)#([\w/-]+)")
_DAY = re.compile(r"((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)")
_HEADING = re.compile(r"\s*(?:# +(.+)|(.+)\n=+[ \t]*$)", re.MULTILINE)


@dataclass
class _Properties:
    """What the front matter gives: values by field, and the names and lines they came from."""

    values: dict[str, Any] = field(default_factory=dict)
    taken: set[str] = field(default_factory=set)
    lines: dict[str, int] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def read_note(text: str, name: str, order: DateOrder | None = None) -> Record | None:
    """`name` is the note's path below the imported folder. None for a note with nothing in it."""
    lines = text.split("\n")
    matter = find_front_matter(lines)
    properties = _properties(matter, order) if matter else _Properties()
    values = properties.values
    prose = "\n".join(lines[matter.closing + 1 :]) if matter else text
    if not prose.strip():
        return None
    if matter:
        _blank_what_was_taken(lines, matter, properties.taken)
    path, plain = PurePosixPath(name), outside_code(prose)
    cited = values.get("source")
    values |= {
        "body": "\n".join(lines).rstrip() + "\n" * text.endswith("\n"),
        "source": f"{name} ({cited})" if cited and cited != name else name,
        "title": values.get("title") or _title(prose, path),
        "kind": values.get("kind") or kind_named(path.parent.name),
        "created_at": values.get("created_at") or _day_named(name, order),
    }
    if path.suffix == ".mdc":
        # Cursor's description says when the rules apply. As a summary it would hide them.
        values |= {
            "kind": "rule",
            "title": values.pop("summary", "")[:TITLE_LIMIT] or values["title"],
        }
    try:
        values["tags"] = _tags(values.get("tags"), plain)
        said = [(entry.name, entry.value) for entry in matter.entries] if matter else []
        said += _RESTRICTION.findall("".join(_STRAY_MATTER.findall(f"{plain}\n")))
        record = restricted(build_record(values, Place(name), order), said)
    except UnreadableError as error:
        position = text.find("\x00")
        fallback = text.count("\n", 0, position) + 1 if position >= 0 else 1
        raise UnreadableError(
            str(error), properties.lines.get(error.field or "", fallback)
        ) from None
    links = wiki_links("\n".join(text.split("\n")[: matter.closing] if matter else []) + plain)
    return replace(record, links=links, notices=(*record.notices, *properties.notices))


def _properties(matter: FrontMatter, order: DateOrder | None) -> _Properties:
    found = _Properties()
    starts = {entry.name: entry.start + 1 for entry in matter.entries}
    try:
        chosen, _ = choose_fields((entry.name, entry.value) for entry in matter.entries)
    except UnreadableError as error:
        raise UnreadableError(str(error), matter.opening + 1) from None
    for known, (name, value) in chosen.items():
        try:
            usable = _usable(known, name, value, order)
        except UnreadableError as error:
            found.notices.append(f"A note's date stays in its text only. {error}.")
            continue
        if usable is not None:
            found.values[known], found.lines[known] = usable, starts[name]
            found.taken.add(name)
    found.taken |= {e.name for e in matter.entries if field_named(e.name) and is_blank("", e.value)}
    for entry in matter.entries:
        if squeeze(entry.name) == "metadata" and isinstance(entry.value, dict):
            for name, value in entry.value.items():
                known = field_named(str(name)) or ""
                if (
                    known in _LIMITS_ACCESS
                    and known not in found.values
                    and not is_blank(known, value)
                ):
                    found.values[known], found.lines[known] = value, starts[entry.name]
    return found


def _usable(known: str, name: str, value: Any, order: DateOrder | None) -> Any:
    """People use `type`, `layer`, `status` and `date` freely. A misfit stays in the text."""
    if known in _NOT_FROM_FRONT_MATTER:
        return None
    if known == "kind":
        return kind_named(value)
    if known == "layer":
        return value if squeeze(value).upper() in get_args(Layer) else None
    if known == "status":
        # A task that is "blocked" was not turned down.
        return value if state_named(value) and squeeze(value) != "blocked" else None
    if known in ("created_at", "updated_at"):
        return read_date(name, value, order)
    if known == "supersedes":
        return list(wiki_links(str(value).replace("'", ""))) or value
    if known in ("title", "summary", "source"):
        limit = TITLE_LIMIT if known == "title" else SUMMARY_LIMIT
        fits = not isinstance(value, list | dict) and len(str(value)) <= limit
        return str(value).strip() if fits else None
    return value


def _blank_what_was_taken(lines: list[str], matter: FrontMatter, taken: set[str]) -> None:
    """Empty the lines that became fields. The rest stays, so that nothing is lost."""
    ends = [entry.start for entry in matter.entries[1:]] + [matter.closing]
    kept = {
        index
        for entry, end in zip(matter.entries, ends, strict=False)
        if entry.name not in taken
        for index in range(entry.start, max(end, entry.start + 1))
    }
    if kept:
        kept |= {matter.opening, matter.closing}
    for index in range(matter.opening, matter.closing + 1):
        if index not in kept:
            lines[index] = ""


def _day_named(name: str, order: DateOrder | None) -> datetime | None:
    """A daily note has its day in its name, or spread over its folders."""
    stem = name.rpartition(".")[0]
    last = stem.rpartition("/")[2]
    found = _DAY.match(last) or _DAY.match("/".join(stem.split("/")[-3:]))
    if not found and (last.isdigit() or not re.search(r"\b\d{4}\b", last)):
        return None
    with suppress(UnreadableError):
        day = parse_date("-".join(found.group(1, 3, 4)) if found else last, order)
        # A later day is what the note is about, not when it was written.
        return day if day <= clock.now() + timedelta(days=1) else None
    return None


def _title(prose: str, path: PurePosixPath) -> str | None:
    heading = _HEADING.match(prose)
    title = re.sub(r"\s#+$", "", (heading[1] or heading[2]).strip()) if heading else ""
    stem = unicodedata.normalize("NFC", path.name.rpartition(".")[0])
    return next((text for text in (title, stem) if 0 < len(text) <= TITLE_LIMIT), None)


def _tags(listed: object, plain: str) -> list[str]:
    if isinstance(listed, str) and not re.search(r"[,\[，、]", listed):
        listed = listed.split()
    tags = dict.fromkeys(tag.removeprefix("#") for tag in as_list("tags", listed))
    for tag in _TAG.findall(plain):
        # Tags beyond the limit are still in the text.
        if len(tags) < TAG_COUNT_LIMIT and len(tag) <= TAG_LIMIT and re.search(r"[^\d/_-]", tag):
            tags[tag] = None
    return list(tags)

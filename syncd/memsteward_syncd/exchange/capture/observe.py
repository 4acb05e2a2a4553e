"""Turns a transcript into a few records that cite their lines. The transcript is not kept."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from memsteward.models import Sensitivity
from memsteward_syncd.exchange.capture.endpoint import Endpoint
from memsteward_syncd.exchange.capture.observation import Observation
from memsteward_syncd.exchange.capture.rules import observe_by_rules
from memsteward_syncd.exchange.capture.transcripts import (
    TRANSCRIPT_SUFFIXES,
    Heard,
    Turn,
    read_transcript,
    turns_of,
)
from memsteward_syncd.exchange.importing.feed import Feed
from memsteward_syncd.exchange.parsing.fields import build_record
from memsteward_syncd.exchange.parsing.folders import display_name, tool_folder, walk
from memsteward_syncd.exchange.readers.base import attempt
from memsteward_syncd.exchange.records import Failure, Item, Place, Skipped
from memsteward_syncd.home.errors import HostError

DEFAULT_LIMIT = 10
# How far before its new lines a growing transcript is read, for what they accept or take back.
_CONTEXT_LINES = 2_000
NO_CONVERSATION = "holds no conversation in a known format"


def observe_messages(
    messages: Iterable[Mapping[str, object]], endpoint: Endpoint | None = None
) -> list[Observation]:
    """What a list of `{role, content}` holds that is worth proposing, in the order it was said.

    Secrets are masked. Raises HostError if the endpoint fails.
    """
    found = (endpoint.observe if endpoint else observe_by_rules)(turns_of(messages))
    return _distinct(one for one in found if one.reversed_by is None)


def observed_feed(root: Path, items: list[Item]) -> Feed:
    """Found once, since a model would cost twice and answer differently the second time."""
    return Feed(
        items.copy, "transcript", str(root), "observe", keys_are_global=True, compared_by_body=True
    )


def transcript_files(root: Path) -> Iterator[Path | Skipped | Failure]:
    for found in walk(root, tool_folder) if root.is_dir() else [root]:
        if (
            isinstance(found, Path)
            and found != root
            and found.suffix.lower() not in TRANSCRIPT_SUFFIXES
        ):
            yield Skipped(Place(display_name(found, root)), "not a transcript")
        else:
            yield found


@dataclass(frozen=True)
class Observer:
    # Without one, the rules decide.
    endpoint: Endpoint | None = None
    # For each conversation.
    limit: int = DEFAULT_LIMIT
    sensitivity: Sensitivity = "low"

    def feed(self, path: Path) -> Feed:
        root = path.expanduser().resolve()
        if not root.is_file() and not root.is_dir():
            raise HostError(f"{path} is not a file or a folder.")
        items = list(self.read_all(root))
        if root.is_file() and items == [Skipped(Place(root.name), NO_CONVERSATION)]:
            raise HostError(f"{path} {NO_CONVERSATION}. For notes, use `memsteward import`.")
        return observed_feed(root, items)

    def read_all(self, root: Path) -> Iterator[Item]:
        for found in transcript_files(root):
            if isinstance(found, Path):
                yield from self.read(found, display_name(found, root))
            else:
                yield found

    def read(self, path: Path, name: str, lines: range | None = None) -> Iterator[Item]:
        """`lines` are the new ones of a transcript that was observed before."""
        faults: list[Failure | Skipped] = []
        spoken, since, read = False, lines.start if lines else 0, lines
        find = self.endpoint.observe if self.endpoint else observe_by_rules
        if lines and not self.endpoint:
            read = range(since - _CONTEXT_LINES, lines.stop)
        try:
            turns = _turns(read_transcript(path, name, read), faults)
            for number, said in groupby(turns, key=lambda turn: turn.conversation):
                spoken = True
                where = f", conversation {number}" if number else ""
                yield from self._items(list(find(said)), name, where, since)
        except OSError as error:
            faults.append(Failure(Place(name), error.strerror or str(error)))
        yield from (fault for fault in faults if (fault.place.line or since) >= since)
        if not spoken and not faults and lines is None:
            yield Skipped(Place(name), NO_CONVERSATION)

    def _items(self, found: list[Observation], name: str, where: str, since: int) -> Iterator[Item]:
        standing = [one for one in found if one.reversed_by is None]
        # Of equals, what was said later is more likely to still hold.
        ranked = sorted(
            _distinct(one for one in standing if one.turns[-1].line >= since),
            key=lambda one: (-one.priority, -one.turns[0].line),
        )
        for observation in ranked[: self.limit]:
            yield self._record(observation, name, where)
        if (left := len(ranked) - self.limit) > 0:
            yield Skipped(Place(name + where), f"{left} more of lower priority; raise --limit")
        for one in found:
            if one.reversed_by is None or one.text in {kept.text for kept in standing}:
                continue
            if one.turns[-1].line < since <= one.reversed_by.line:
                # An earlier look proposed it.
                yield self._record(one, name, where)
            elif one.reversed_by.line >= since:
                place = Place(name + where, one.turns[0].line)
                yield Skipped(place, f"taken back in line {one.reversed_by.line}")

    def _record(self, observation: Observation, name: str, where: str) -> Item:
        values = {
            "id": observation.text.casefold(),
            "body": observation.text,
            "source": f"{name}:{_lines(observation)}{where}",
            "kind": observation.kind,
            "layer": observation.layer,
            "tags": ["observed", f"priority:{_priority_name(observation.priority)}"],
            "sensitivity": self.sensitivity,
            "created_at": observation.turns[0].at,
            "rejected": observation.reversed_by is not None,
        }
        return attempt(build_record, values.copy, Place(name, observation.turns[0].line))


def _distinct(found: Iterable[Observation]) -> list[Observation]:
    distinct: dict[str, Observation] = {}
    for observation in found:
        distinct.setdefault(observation.text.casefold(), observation)
    return list(distinct.values())


def _turns(heard: Iterable[Heard], faults: list[Failure | Skipped]) -> Iterator[Turn]:
    for entry in heard:
        if isinstance(entry, Turn):
            yield entry
        else:
            faults.append(entry)


def _lines(observation: Observation) -> str:
    spans = (
        f"{turn.line}-{turn.last_line}" if (turn.last_line or 0) > turn.line else str(turn.line)
        for turn in observation.turns
    )
    return ",".join(dict.fromkeys(spans))


def _priority_name(priority: int) -> str:
    return "high" if priority >= 4 else "medium" if priority == 3 else "low"

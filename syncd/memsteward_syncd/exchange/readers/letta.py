"""Letta's agent file, `.af`: one memory for each memory block."""

from collections.abc import Iterator
from dataclasses import replace

from memsteward_syncd.exchange.parsing.fields import build_record
from memsteward_syncd.exchange.parsing.json_stream import Cursor, Value
from memsteward_syncd.exchange.parsing.text import open_text
from memsteward_syncd.exchange.readers.base import Format, Input, attempt
from memsteward_syncd.exchange.records import Item, Place, Skipped, UnreadableError

# The present format's name for them, and the first one's.
_BLOCK_LISTS = ("blocks", "core_memory")


def _blocks(given: Input) -> Iterator[tuple[int, object]]:
    with open_text(given.path, given.json.encoding) as file:
        cursor = Cursor(file)
        # Some exports are the whole document once more in quotes.
        if cursor.peek() == '"':
            yield from ((1, it) for it in _listed(Value(1, cursor.value().parse()).parse_object()))
            return
    if not given.json.lists.keys() & {*_BLOCK_LISTS, "agents"}:
        raise UnreadableError("this is not a Letta agent file: it has no memory blocks")
    for value in replace(given.json, record_lists=_BLOCK_LISTS, one_a_line=False).records():
        yield value.line, value.parse()


def _listed(document: dict[str, object]) -> list[object]:
    lists = (document.get(name) for name in _BLOCK_LISTS)
    return [block for blocks in lists if isinstance(blocks, list) for block in blocks]


def _read(given: Input) -> Iterator[Item]:
    yield Skipped(Place(given.name), "a Letta agent's messages, tools and settings")
    for line, block in _blocks(given):
        if not isinstance(block, dict):
            raise UnreadableError("a Letta memory block must be a JSON object", line)
        label, place = block.get("label"), Place(given.name, line)
        if not str(block.get("value") or "").strip():
            yield Skipped(place, "an empty block")
            continue
        values = {
            "id": label,
            "title": label,
            "body": block["value"],
            "source": f"Letta {given.name}",
            "created_at": block.get("created_at"),
            "deleted": block.get("is_deleted"),
        }
        yield attempt(build_record, values.copy, place)


def _detect(given: Input) -> bool:
    if given.suffix == ".af":
        return given.path.is_file()
    lists = given.json.lists.keys() if given.is_json else {}.keys()
    return "core_memory" in lists or lists >= {"agents", "blocks"}


LETTA = Format("letta", _detect, _read, lambda _: True)

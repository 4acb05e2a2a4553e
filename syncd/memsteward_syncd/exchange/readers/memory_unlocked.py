"""memory-unlocked: its JSON Lines log, its SQLite store and its export."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from memsteward_syncd.exchange.parsing.database import open_database
from memsteward_syncd.exchange.parsing.fields import build_record, kind_named
from memsteward_syncd.exchange.parsing.json_stream import Value
from memsteward_syncd.exchange.readers.base import Format, Input, attempt, convert_row, pick, within
from memsteward_syncd.exchange.records import Item, Place, Record, UnreadableError
from memsteward_syncd.exchange.scratch import Scratch

_FORGET = "_forget"
_SHARED = "id title body tags status thread expires_at created_at updated_at"


def _memory(given: Input, row: dict[str, Any], place: Place) -> Record:
    home = row.get("namespace", row)
    source, links = row.get("source") or {}, row.get("links") or []
    if not isinstance(home, dict) or not isinstance(source, dict) or not isinstance(links, list):
        raise UnreadableError("namespace and source must be objects, and links a list")
    reference, remark = source.get("ref") or given.name, source.get("note")
    values = pick(row, _SHARED) | {
        "kind": kind_named(row.get("kind")),
        "source": f"{reference} ({remark})" if remark else reference,
        "namespace": "/".join(
            str(home[part]).strip() for part in ("tenant", "project") if home.get(part)
        ),
        "supersedes": [
            link.get("target_id")
            for link in links
            if isinstance(link, dict) and link.get("rel") == "supersedes"
        ],
    }
    return build_record(values, place)


def _row(given: Input, row: dict[str, Any], place: Place) -> Record:
    nested = {name: Value(0, str(row.get(name) or "null")).parse() for name in ("source", "links")}
    return _memory(given, row | nested, place)


def _read_log(given: Input) -> Iterator[Item]:
    """The last line for an id wins, so the log is read twice."""
    with Scratch() as last, Scratch() as projects:
        for position, value in enumerate(given.json.records()):
            row = value.peek_object()
            if identity := row.get(_FORGET) or row.get("id"):
                last.put(str(identity), str(position))
        for position, value in enumerate(given.json.records()):
            row, place = value.peek_object(), Place(given.name, value.line)
            identity = str(row.get(_FORGET) or row.get("id") or "")
            if _FORGET in row:
                item: Item = Record(None, identity, place, "forgotten", projects.get(identity))
            else:
                item = attempt(
                    within(given, partial(_memory, given), row), value.parse_object, place
                )
            if not identity or last.get(identity) == str(position):
                yield item
            elif isinstance(item, Record) and item.project:
                projects.put(identity, item.project)


def _read(given: Input) -> Iterator[Item]:
    if not given.tables:
        yield from _read_log(given)
        return
    with open_database(given.path) as database:
        for row in database.rows("memories"):
            yield convert_row(given, "memories", row, partial(_row, given))


def _detect(given: Input) -> bool:
    if given.tables:
        return given.tables >= {"memories", "events"}
    return given.is_json and any(
        _FORGET in row or ("body" in row and isinstance(row.get("namespace"), dict))
        for row in given.json.sample
    )


# Forgetting deletes a row of the database. An export may cover one project only.
MEMORY_UNLOCKED = Format("memory-unlocked", _detect, _read, lambda given: bool(given.tables))

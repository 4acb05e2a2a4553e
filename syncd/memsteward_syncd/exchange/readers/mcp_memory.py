"""The MCP reference memory server's file: one memory for each observation and each relation."""

from collections.abc import Iterator
from typing import Any

from memsteward_syncd.exchange.parsing.fields import build_record, kind_named
from memsteward_syncd.exchange.readers.base import Format, Input, attempt, within
from memsteward_syncd.exchange.records import Failure, Item, Place, UnreadableError


def _texts(row: dict[str, Any], *names: str) -> list[str]:
    for name in names:
        if not isinstance(row.get(name), str) or not row[name].strip():
            raise UnreadableError(f"{name}: must be text")
    return [row[name] for name in names]


def _statements(row: dict[str, Any]) -> list[dict[str, Any]]:
    if "relationType" in row or row.get("type") == "relation":
        subject, relation, target = _texts(row, "from", "relationType", "to")
        return [{"body": f"{subject} {relation.replace('_', ' ')} {target}", "tags": ["relation"]}]
    name, entity_type = _texts(row, "name", "entityType")
    observations = row.get("observations") or []
    if not isinstance(observations, list) or not all(type(text) is str for text in observations):
        raise UnreadableError("observations: must be a list of texts")
    about = {"title": name, "kind": kind_named(entity_type), "tags": [entity_type]}
    # An observation such as "Speaks Spanish" means nothing without its entity.
    bodies = [f"{name}: {text}" for text in observations] or [f"{name} ({entity_type})"]
    return [about | {"body": body} for body in bodies]


def _read(given: Input) -> Iterator[Item]:
    for value in given.json.records():
        place = Place(given.name, value.line)
        try:
            statements = _statements(row := value.parse_object())
        except UnreadableError as error:
            yield Failure(Place(given.name, error.line or value.line), str(error))
            continue
        convert = within(given, build_record, row)
        for statement in statements:
            values = statement | {"id": statement["body"], "source": f"MCP memory {given.name}"}
            yield attempt(convert, values.copy, place)


def _detect(given: Input) -> bool:
    return given.records_have("name", "entityType") or given.records_have("from", "relationType")


MCP_MEMORY = Format("mcp-memory", _detect, _read, lambda _: True)

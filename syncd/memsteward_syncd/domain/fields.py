"""The table of a memory's fields, read off `Proposal`. Take lists of fields from here."""

from dataclasses import dataclass
from typing import Any, Literal

from memsteward_syncd.domain.proposal import Proposal

Shape = Literal["text", "list", "time", "choice", "number", "id"]


@dataclass(frozen=True)
class MemoryField:
    shape: Shape
    # The most characters of a text, or entries of a list.
    limit: int | None
    choices: tuple[str, ...]


def _field(schema: dict[str, Any]) -> MemoryField:
    value = schema.get("anyOf", [schema])[0]
    shapes: dict[str, Shape] = {
        "date-time": "time",
        "uuid": "id",
        "array": "list",
        "integer": "number",
    }
    shape = "choice" if "enum" in value else shapes.get(value.get("format", value["type"]), "text")
    limit = value.get("maxLength") or value.get("maxItems")
    return MemoryField(shape, limit, tuple(value.get("enum", ())))


# A subject says whose a memory is, as its namespace does. It is opaque: no gate reads it.
FIELDS = {
    name: _field(it)
    for name, it in Proposal.model_json_schema()["properties"].items()
    if name != "subject"
}


def fields_of(*shapes: Shape) -> tuple[str, ...]:
    return tuple(name for name, field in FIELDS.items() if field.shape in shapes)


def text_fields(content: Proposal) -> list[tuple[str, str]]:
    """Every piece of free text with its field's name. The gates read all of them."""
    texts = [(name, text) for name in fields_of("text") if (text := getattr(content, name))]
    return texts + [(name, text) for name in fields_of("list") for text in getattr(content, name)]

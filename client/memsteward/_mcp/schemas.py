"""JSON Schemas in their plainest form: each word costs a model tokens, and some MCP clients
understand neither `anyOf` nor `$ref`."""

from typing import Any

from pydantic import TypeAdapter

Schema = dict[str, Any]


def input_schema(arguments: type) -> Schema:
    return _schema_of(arguments, keep_null=False, enums=True)


def output_schema(returns: Any, *, enums: bool = True) -> Schema:
    """Structured content must be an object, so a list goes under `results`.

    MCP clients check results against the schema, and with `enums` would refuse a newer hub's.
    """
    schema = _schema_of(returns, keep_null=True, enums=enums)
    if schema["type"] == "object":
        return schema
    return {"type": "object", "properties": {"results": schema}, "required": ["results"]}


def _schema_of(annotation: Any, keep_null: bool, enums: bool) -> Schema:
    whole = TypeAdapter(annotation).json_schema()
    definitions = whole.pop("$defs", {})
    dropped = ("title", "default") if enums else ("title", "default", "enum")

    def plain(schema: Schema) -> Schema:
        schema = {key: value for key, value in schema.items() if key not in dropped}
        if reference := schema.pop("$ref", None):
            return plain(definitions[reference.rpartition("/")[2]] | schema)
        if options := schema.pop("anyOf", None):
            kept = [plain(one) for one in options if keep_null or one.get("type") != "null"]
            return _one_of(kept) | schema
        if "properties" in schema:
            schema.pop("description", None)
            schema["properties"] = {name: plain(one) for name, one in schema["properties"].items()}
        if "items" in schema:
            schema["items"] = plain(schema["items"])
        return schema

    return plain(whole)


def _one_of(options: list[Schema]) -> Schema:
    if len({option.get("type") for option in options}) > 1:
        return {"anyOf": options}
    # Such as `str | UUID`, which is one string with a format.
    return {key: value for option in options for key, value in option.items()}

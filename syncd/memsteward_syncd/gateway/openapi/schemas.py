"""The MCP tools' JSON Schemas in OpenAPI 3.0's dialect. Importers stumble on `anyOf` and `$ref`."""

from typing import Any

from pydantic import ConfigDict, create_model

from memsteward.hosting import Rpc, Schema, input_schema, output_schema
from memsteward_syncd.domain.fields import FIELDS

# By argument name, which has one meaning in every RPC.
_LIMITS: dict[str, Schema] = {
    **{
        name: {"maxItems" if field.shape == "list" else "maxLength": field.limit}
        for name, field in FIELDS.items()
        if field.limit
    },
    "body": {"minLength": 1, "maxLength": FIELDS["body"].limit},
    "query": {"maxLength": 8_000},
    "max_results": {"minimum": 1, "maximum": 100},
    "from_line": {"minimum": 1},
    "to_line": {"minimum": 1},
}


def arguments_of(rpc: Rpc[..., Any]) -> Schema:
    fields: dict[str, Any] = {
        name: (one.annotation, ... if one.default is one.empty else None)
        for name, one in rpc.signature.parameters.items()
    }
    schema = input_schema(create_model(rpc.name, __config__=ConfigDict(extra="forbid"), **fields))
    for name, argument in schema["properties"].items():
        argument.update(_LIMITS.get(name, {}))
    return schema


def result_of(returns: Any) -> Schema:
    # As a field of an object, so that a list stays the list that the RPC returns.
    holder = output_schema(create_model("Holder", result=(returns, ...)))
    return _in_3_0(holder["properties"]["result"])


def _in_3_0(schema: Schema) -> Schema:
    schema = dict(schema)
    if options := schema.pop("anyOf", None):
        (value,) = (option for option in options if option["type"] != "null")
        schema |= value | {"nullable": True}
        if "enum" in schema:
            schema["enum"] = [*schema["enum"], None]
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if schema["type"] == "object":
        properties = schema.get("properties", {})
        schema["properties"] = {name: _in_3_0(one) for name, one in properties.items()}
        # Absent means "more fields may come", which a newer hub needs.
        schema.pop("additionalProperties", None)
    if "items" in schema:
        schema["items"] = _in_3_0(schema["items"])
    return schema

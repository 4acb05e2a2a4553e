"""An MCP server for a set of tools that are declared as Python signatures."""

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from memsteward._mcp.brief import as_json
from memsteward._mcp.schemas import input_schema, output_schema
from memsteward._version import VERSION

_PLAIN_FAULTS = dict.fromkeys(("sequence_str", "is_instance_of"), 'must be a list, like ["a", "b"]')
# Given a structured result, these show their model that and not the text.
_PREFER_STRUCTURE = ("claude-code", "codex-mcp-client")


class ToolError(Exception):
    """A failure that the model can act on; the message says how."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    signature: inspect.Signature
    returns: Any
    read_only: bool
    idempotent: bool
    destructive: bool = False
    # What a model should read in place of the whole JSON, given the result and the arguments.
    brief: Callable[[Any, dict[str, Any]], str] | None = None

    @cached_property
    def listing(self) -> types.Tool:
        return types.Tool(
            name=self.name,
            description=" ".join(self.description.split()),
            input_schema=input_schema(self._arguments),
            output_schema=output_schema(self.returns, enums=False),
            annotations=types.ToolAnnotations(
                read_only_hint=self.read_only,
                destructive_hint=self.destructive,
                idempotent_hint=self.idempotent,
                open_world_hint=False,
            ),
        )

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._arguments.model_validate(self._as_meant(arguments)))
        except ValidationError as error:
            # A union fails once for each of its members; the first says enough.
            faults = {
                fault["loc"][0]: _PLAIN_FAULTS.get(fault["type"], fault["msg"])
                for fault in reversed(error.errors())
            }
            listed = "; ".join(f"{name}: {fault}" for name, fault in reversed(faults.items()))
            accepted = ", ".join(self.signature.parameters) or "no arguments"
            raise ToolError(f"Invalid arguments. {listed}. {self.name} takes {accepted}.") from None

    def result(self, answer: Any, arguments: dict[str, Any]) -> types.CallToolResult:
        structured = answer if isinstance(answer, dict) else {"results": answer}
        text = self.brief(answer, arguments) if self.brief else as_json(structured)
        if not text:
            crowded_out = structured.get("omitted")
            text = (
                "Nothing fits. Call again with a larger budget."
                if crowded_out
                else "Nothing found."
            )
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=structured,
        )

    def _as_meant(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Some clients send every value as text, and some models fill in what they do not mean."""
        schema = self.listing.input_schema
        meant = dict(arguments)
        for name, value in arguments.items():
            wanted = schema["properties"].get(name)
            if wanted is None or not isinstance(value, str):
                continue
            if value.strip() in ("", "null") and name not in schema.get("required", ()):
                del meant[name]
            elif wanted.get("type") == "array":
                meant[name] = _as_list(value.strip())
            elif value.strip().lower() in wanted.get("enum", ()):
                meant[name] = value.strip().lower()
        return meant

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (one.annotation, ... if one.default is one.empty else one.default)
            for name, one in self.signature.parameters.items()
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)


def _as_list(text: str) -> object:
    """JSON, or names with commas between them. Where prose divides is not guessed."""
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    elif not re.search(r"[^,\s]\s+[^,\s]", text):
        return text.replace(",", " ").split()
    return text


# Takes a tool's name and checked arguments; returns its JSON, or raises ToolError.
Invoke = Callable[[str, dict[str, Any]], Awaitable[Any]]


def build_server(tools: Sequence[Tool], invoke: Invoke, instructions: str) -> Server[Any]:
    by_name = {tool.name: tool for tool in tools}

    async def list_tools(context: ServerRequestContext[Any], _page: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                tool.listing.model_copy(update={"output_schema": None})
                if _text_only(tool, context)
                else tool.listing
                for tool in tools
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = by_name.get(request.name)
        if tool is None:
            message = f"Unknown tool {request.name!r}. This server has {', '.join(by_name)}."
            raise MCPError(types.INVALID_PARAMS, message)
        try:
            arguments = tool.check(request.arguments or {})
            result = tool.result(await invoke(tool.name, arguments), arguments)
        except ToolError as error:
            failure = types.TextContent(type="text", text=str(error))
            return types.CallToolResult(content=[failure], is_error=True)
        return types.CallToolResult(content=result.content) if _text_only(tool, context) else result

    return Server(
        "memsteward",
        version=VERSION,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _text_only(tool: Tool, context: ServerRequestContext[Any]) -> bool:
    client = context.session.client_params
    return bool(tool.brief and client and client.client_info.name in _PREFER_STRUCTURE)

"""The parts of the client that the host builds on. Agents need none of them.

The host ships in one distribution with this package, so these names may change with it. Each
loads on first use: some bring NumPy or the MCP library with them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memsteward._credentials import Credentials as Credentials
    from memsteward._embedding import DEFAULT_DIMENSIONS as DEFAULT_DIMENSIONS
    from memsteward._embedding import ModelError as ModelError
    from memsteward._embedding import OnnxModel as OnnxModel
    from memsteward._embedding import Pooling as Pooling
    from memsteward._embedding import default_model as default_model
    from memsteward._embedding import quick_default_model as quick_default_model
    from memsteward._endpoint import TOKEN_HEADER as TOKEN_HEADER
    from memsteward._endpoint import Endpoint as Endpoint
    from memsteward._mcp.http import McpEndpoint as McpEndpoint
    from memsteward._mcp.schemas import Schema as Schema
    from memsteward._mcp.schemas import input_schema as input_schema
    from memsteward._mcp.schemas import output_schema as output_schema
    from memsteward._mcp.server import Tool as Tool
    from memsteward._mcp.server import ToolError as ToolError
    from memsteward._mcp.server import build_server as build_server
    from memsteward._mcp.stdio import serve as serve
    from memsteward._mcp.stdio import serve_agent as serve_agent
    from memsteward._rpcs import RPCS as RPCS
    from memsteward._rpcs.arguments import about as about
    from memsteward._rpcs.declaration import Rpc as Rpc
else:
    _NAMES = {
        "_credentials": "Credentials",
        "_embedding": (
            "DEFAULT_DIMENSIONS ModelError OnnxModel Pooling default_model quick_default_model"
        ),
        "_endpoint": "TOKEN_HEADER Endpoint",
        "_mcp.http": "McpEndpoint",
        "_mcp.schemas": "Schema input_schema output_schema",
        "_mcp.server": "Tool ToolError build_server",
        "_mcp.stdio": "serve serve_agent",
        "_rpcs": "RPCS",
        "_rpcs.arguments": "about",
        "_rpcs.declaration": "Rpc",
    }

    def __getattr__(name):
        for module, names in _NAMES.items():
            if name in names.split():
                return getattr(import_module(f"memsteward.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""`memsteward-mcp`: the MCP server for a machine that has the client and no host."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from memsteward._credentials import locate_hub
from memsteward._mcp.profiles import DEFAULT_PROFILE, PROFILES
from memsteward.errors import ConfigurationError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="memsteward-mcp", description="Serve an agent's tools to an MCP client over stdio."
    )
    parser.add_argument("--profile", choices=list(PROFILES), default=DEFAULT_PROFILE)
    parser.add_argument("--credentials", type=Path, help="default: the MEMSTEWARD_* variables")
    parser.add_argument("--embed", action="store_true", help="embed queries on this machine")
    given = parser.parse_args()
    if find_spec("mcp") is None:
        sys.exit("Error: The MCP server needs the `mcp` extra: install memsteward-client[mcp].")
    try:
        locate_hub(given.credentials)
    except ConfigurationError as error:
        sys.exit(f"Error: {error}")

    from memsteward._mcp.stdio import serve_agent

    serve_agent(given.profile, partial(_locate, given.credentials), embed_queries=given.embed)


@contextmanager
def _locate(credentials: Path | None) -> Iterator[tuple[str, str, str]]:
    yield locate_hub(credentials)

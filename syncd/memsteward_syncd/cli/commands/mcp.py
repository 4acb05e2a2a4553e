"""`memsteward mcp`: an MCP server on standard input and output."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from memsteward_syncd.cli.agent_session import (
    CredentialsOption,
    EmbedOption,
    agent_endpoint,
    chosen_credentials,
)
from memsteward_syncd.cli.output import AGENT, JsonFlag
from memsteward_syncd.home.errors import HostError, UsageError

Profile = Annotated[
    Literal["core", "read-only", "tasks", "personal", "review"],
    typer.Option(help="Which tools to offer. `review` acts as the operator, not as an agent."),
]


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=AGENT)(mcp)


def mcp(
    profile: Profile = "core",
    embed: EmbedOption = False,
    credentials: CredentialsOption = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log to standard error.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Serve the agent's tools to an MCP client over stdio."""
    import logging

    logging.basicConfig(level=logging.DEBUG if verbose else logging.WARNING)
    if profile == "review":
        if credentials:
            raise UsageError("The review profile acts as the operator and takes no --credentials.")
        from memsteward_syncd.cli.review_tools import serve_review

        serve_review()
        return
    # Credentials that cannot work should stop the start, where the user will look.
    chosen_credentials(credentials)

    from memsteward.hosting import serve_agent

    serve_agent(profile, partial(_locate, credentials), embed_queries=embed)


@contextmanager
def _locate(credentials: Path | None) -> Iterator[tuple[str, str, str]]:
    """Reads the credentials anew each time, so that a rotated token needs no restart."""
    from memsteward.errors import UnavailableError

    try:
        with agent_endpoint(chosen_credentials(credentials)) as endpoint:
            yield endpoint
    except (HostError, OSError) as error:
        raise UnavailableError(str(error)) from None

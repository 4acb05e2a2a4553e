"""Chooses whom an agent command acts as, and where it finds the hub."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward_syncd.cli.output import JsonFlag, emit, say
from memsteward_syncd.home.errors import HostError, UsageError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from memsteward import Client
    from memsteward.hosting import Credentials

_FROM_STDIN = {"body", "working_on"}

CredentialsOption = Annotated[
    Path | None,
    typer.Option(
        "--credentials",
        metavar="FILE",
        help="Act as the agent in this file, not as `MEMSTEWARD_*` says or as `local`.",
    ),
]
NamespaceOption = Annotated[
    str | None,
    typer.Option("--namespace", metavar="T/P", help="Default: the agent's first grant."),
]
EmbedOption = Annotated[
    bool,
    typer.Option(
        "--embed",
        envvar="MEMSTEWARD_EMBED_QUERIES",
        help="Embed queries on this machine. On Supabase that ranks a little better.",
    ),
]
BudgetOption = Annotated[int | None, typer.Option(help="Most tokens that the text may take.")]
SensitivityOption = Annotated[
    str | None, typer.Option(help="low (default), medium, high or restricted.")
]
TimeOption = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601.")]
NextOption = Annotated[list[str] | None, typer.Option("--next", help="May be repeated.")]
KeyOption = Annotated[
    str | None, typer.Option(help="A command repeated with the same key takes effect only once.")
]


def agent_command(
    show: Callable[..., str | None], call: str | Callable[..., Any] | None = None
) -> Callable[..., None]:
    """A command that calls a client method, by default the one named as `show` is.

    `show` takes the answer and renders it. Its other parameters are the command's, and go to the
    method by name, as they were typed: the hub checks them, so that every caller gets one answer.
    """
    _, *own = inspect.signature(show).parameters.values()

    def run(
        *, credentials: CredentialsOption = None, as_json: JsonFlag = False, **given: Any
    ) -> None:
        sent = given | {name: text_or_stdin(given[name]) for name in _FROM_STDIN & set(given)}
        with agent_client(credentials, embed=bool(sent.pop("embed", False))) as client:
            method = call or show.__name__
            answer = (
                getattr(client, method)(**sent)
                if isinstance(method, str)
                else method(client, **sent)
            )
        if as_json:
            emit(as_returned(answer), as_json, "")
        elif (text := show(answer, **given)) is not None:
            say(text)

    parameters = [*own, *list(inspect.signature(run).parameters.values())[:2]]
    run.__name__, run.__doc__ = show.__name__, show.__doc__
    run.__annotations__ = {it.name: it.annotation for it in parameters}
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    return run


@contextmanager
def agent_client(credentials: Path | None = None, *, embed: bool = False) -> Iterator["Client"]:
    """A client for the chosen agent. Its errors leave the block as `HostError`."""
    from memsteward import Client, MemstewardError

    try:
        with (
            agent_endpoint(chosen_credentials(credentials)) as (url, key, token),
            Client(url, key, token, embed_queries=embed) as client,
        ):
            yield client
    except MemstewardError as error:
        raise HostError(str(error)) from None


def chosen_credentials(path: Path | None) -> "Credentials | None":
    """None stands for the host's own agent, `local`."""
    from memsteward.errors import ConfigurationError
    from memsteward.hosting import Credentials

    try:
        return Credentials.locate(path)
    except ConfigurationError as error:
        raise HostError(str(error)) from None


@contextmanager
def agent_endpoint(credentials: "Credentials | None") -> Iterator[tuple[str, str, str]]:
    """URL, key and token. Only credentials without a URL touch the host."""
    if credentials and credentials.url and credentials.key:
        yield credentials.url, credentials.key, credentials.token
        return

    from memsteward_syncd.home import Home
    from memsteward_syncd.operations.local_endpoint import local_endpoint

    home = Home(Path(credentials.home)) if credentials and credentials.home else Home.locate()
    with local_endpoint(home) as local:
        yield local.url, local.key, credentials.token if credentials else local.token


def as_returned(result: "BaseModel | Sequence[BaseModel]") -> Any:
    """A result in its RPC's own shape, without the defaults that its model adds."""
    if isinstance(result, Sequence):
        return [as_returned(item) for item in result]
    return result.model_dump(mode="json", exclude_unset=True)


def text_or_stdin(argument: str) -> str:
    if argument != "-":
        return argument
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"Standard input is not UTF-8 text (byte {error.start + 1}).") from None

"""Agents: their tokens, grants and limits."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward_syncd.cli.operating import changing, local_time, moment, open_host, publish
from memsteward_syncd.cli.output import ACCESS, JsonFlag, emit, note, say, table
from memsteward_syncd.home.errors import HostError, UsageError

if TYPE_CHECKING:
    from memsteward_syncd.domain.records import Agent
    from memsteward_syncd.host import Host


class Clearance(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    RESTRICTED = "restricted"


Name = Annotated[str, typer.Argument(metavar="NAME")]
Namespace = Annotated[str, typer.Option("--namespace", metavar="T/P")]
_CLEARANCE = typer.Option(help="The highest sensitivity that it may read or propose.")
_PER_MINUTE = typer.Option(min=0, help="Proposals a minute.")
_AUTO_PER_DAY = typer.Option(min=0, help="Automatic approvals in 24 hours; 0 has all reviewed.")
_FOR_USERS = "It may name subjects, and read, write and forget any of their memories."


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command("list")(list_agents)
    for command in (add, update, grant, ungrant, rotate, revoke, quarantine, release):
        group.command()(command)
    app.add_typer(group, name="agent", help="Add and manage agents.", rich_help_panel=ACCESS)


def add(
    name: Name,
    namespace: Annotated[
        list[str], typer.Option(metavar="T/P", help="May be repeated; the first is its default.")
    ],
    clearance: Annotated[Clearance, _CLEARANCE] = Clearance.MEDIUM,
    per_minute: Annotated[int, _PER_MINUTE] = 120,
    auto_per_day: Annotated[int, _AUTO_PER_DAY] = 200,
    for_users: Annotated[bool, typer.Option("--for-users", help=_FOR_USERS)] = False,
    as_json: JsonFlag = False,
) -> None:
    """Create an agent, and show its token once."""
    from memsteward_syncd.governance import agents

    limits = {"clearance": clearance.value, "per_minute": per_minute, "auto_per_day": auto_per_day}
    with open_host(create=True) as host:
        token = agents.add(host.steward, name, namespace, for_users=for_users, **limits)
        _hand_out(host, name, token, as_json)


def list_agents(as_json: JsonFlag = False) -> None:
    """List agents with their grants and how their proposals fared."""
    from memsteward_syncd.operations.statistics import agent_summaries

    with open_host() as host:
        found = agent_summaries(host.store)
    rows = (
        (
            agent["name"],
            ", ".join(agent["grants"]),
            agent["clearance"] + (", for users" if agent["for_users"] else ""),
            agent["state"],
            f"{agent['approved']} of {agent['proposed']}",
            local_time(agent["last_seen"]),
        )
        for agent in found
    )
    headers = ("name", "grants", "clearance", "state", "approved", "last seen")
    emit(found, as_json, lambda: table(headers, rows, "No agents. Try `memsteward agent add`."))


def update(
    name: Name,
    clearance: Annotated[Clearance | None, _CLEARANCE] = None,
    per_minute: Annotated[int | None, _PER_MINUTE] = None,
    auto_per_day: Annotated[int | None, _AUTO_PER_DAY] = None,
    for_users: Annotated[
        bool | None, typer.Option("--for-users/--no-for-users", help=_FOR_USERS)
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Change an agent's clearance or limits."""
    from memsteward_syncd.governance import agents

    given: dict[str, Any] = {
        "clearance": clearance.value if clearance else None,
        "per_minute": per_minute,
        "auto_per_day": auto_per_day,
        "for_users": for_users,
    }
    if not (limits := {field: value for field, value in given.items() if value is not None}):
        raise UsageError("Give --clearance, --per-minute, --auto-per-day or --for-users.")
    with changing() as host:
        agent = agents.update(host.steward, name, **limits)
    _show(agent, as_json, f"Updated {name}.")


def grant(name: Name, namespace: Namespace, as_json: JsonFlag = False) -> None:
    """Let an agent read and propose in another namespace."""
    from memsteward_syncd.governance import agents

    with changing() as host:
        agent = agents.grant(host.steward, name, namespace)
    _show(agent, as_json, f"{name} is granted {', '.join(agent.grants)}.")


def ungrant(name: Name, namespace: Namespace, as_json: JsonFlag = False) -> None:
    """Take a namespace away from an agent."""
    from memsteward_syncd.governance import agents

    with changing() as host:
        agent = agents.ungrant(host.steward, name, namespace)
    _show(agent, as_json, f"{name} is granted {', '.join(agent.grants) or 'nothing'}.")


def rotate(
    name: Name,
    reinstate: Annotated[bool, typer.Option("--reinstate", help="Also end a revocation.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Give an agent a new token. The old one stops working."""
    from memsteward_syncd.governance import agents
    from memsteward_syncd.home.local import LOCAL_AGENT
    from memsteward_syncd.operations.setup import keep_local_token

    with open_host() as host:
        token = agents.rotate(host.steward, name, reinstate=reinstate)
        if name == LOCAL_AGENT:
            keep_local_token(host, token)
        _hand_out(host, name, token, as_json)


def revoke(name: Name, as_json: JsonFlag = False) -> None:
    """Stop an agent's token from working. Its memories stay."""
    from memsteward_syncd.governance import agents

    with changing() as host:
        agent = agents.revoke(host.steward, name)
    _show(agent, as_json, f"Revoked {name}.")


def quarantine(
    name: Name,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as 2026-03-01 or 12h. Default: ever.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Revoke an agent and withdraw what it contributed. `agent release` undoes it."""
    from memsteward_syncd.governance.quarantine import impose

    start = moment(since) if since else None
    with changing() as host:
        done = impose(host.steward, name, start)
    emit(
        done.model_dump(mode="json", exclude={"revisions", "was_revoked"}),
        as_json,
        f"{name} is revoked. Memories withdrawn: {len(done.withdrawn)}; current again: "
        f"{len(done.current_again)}; candidates rejected: {len(done.rejected)}.\n"
        f"To undo: memsteward agent release {name}",
    )


def release(name: Name, as_json: JsonFlag = False) -> None:
    """End a quarantine: the agent, its memories and its waiting candidates come back."""
    from memsteward_syncd.governance import quarantine

    with changing() as host:
        left = quarantine.release(host.steward, name)
    lines = [
        f"Released {name}.",
        *(f"Left alone, as it or its successor has changed: {it}" for it in left),
    ]
    emit({"name": name, "left_unchanged": left}, as_json, "\n".join(lines))


def _show(agent: "Agent", as_json: bool, text: str) -> None:
    emit(agent.model_dump(mode="json", exclude={"token_hash"}), as_json, text)


def _hand_out(host: "Host", name: str, token: str, as_json: bool) -> None:
    from memsteward_syncd.operations.status import agent_address

    try:
        publish(host)
    except HostError as error:
        raise HostError(
            f"{error} Then get a token with `memsteward agent rotate {name}`."
        ) from None
    url, key = agent_address(host)

    def render() -> None:
        note(f"Give these to {name}. The token is shown only now.")
        for variable, value in {"URL": url, "KEY": key, "TOKEN": token}.items():
            say(f"export MEMSTEWARD_{variable}={value}")

    emit({"name": name, "token": token, "url": url, "anon_key": key}, as_json, render)

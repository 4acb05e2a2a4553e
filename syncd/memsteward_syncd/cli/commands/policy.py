"""Seeing and changing the policy in force, and trying another on past candidates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.operating import moment, open_host
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, say, table
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError

if TYPE_CHECKING:
    from memsteward_syncd.governance.policy import Rules

Selector = Annotated[
    str | None,
    typer.Option("--namespace", metavar="T/P", help="Or T/* for a tenant. Default: all others."),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command()(show)
    group.command()(use)
    group.command()(allow)
    group.command("test")(try_out)
    app.add_typer(
        group, name="policy", help="Show, change or try out a policy.", rich_help_panel=GOVERN
    )


def show(as_json: JsonFlag = False) -> None:
    """Validate the policy file, and show the rules of each namespace."""
    from memsteward_syncd.store import agents

    with open_host() as host:
        policy = host.steward.policy()
        rules = {it.name: policy.rules(it.name) for it in agents.namespaces(host.store)}

    def render() -> None:
        say(f"Policy file: {host.home.policy}\n")
        rows = ((name, it.version, _approved(it)) for name, it in rules.items())
        table(("namespace", "version", "approved automatically"), rows, "No namespaces yet.")

    described = {name: it.model_dump() | {"version": it.version} for name, it in rules.items()}
    emit({"path": host.home.policy, "namespaces": described}, as_json, render)


def use(
    preset: Annotated[
        str, typer.Argument(metavar="PRESET", help="governed-auto, team, personal or review-all.")
    ],
    namespace: Selector = None,
    as_json: JsonFlag = False,
) -> None:
    """Set a preset in policy.toml. It decides from the next candidate on."""
    from memsteward_syncd.governance import policy_file

    home = Home.locate().create()
    policy_file.use(home, preset, namespace)
    _tell_rules(home, namespace, as_json)


def allow(
    allowances: Annotated[
        list[str],
        typer.Argument(metavar="NAME=VALUE...", help="Such as kind=rule, layer=L1 or gate=source."),
    ],
    namespace: Selector = None,
    as_json: JsonFlag = False,
) -> None:
    """Let one more kind, layer, scope, sensitivity or gate pass without a reviewer."""
    from memsteward_syncd.governance import policy_file

    home = Home.locate().create()
    policy_file.allow(home, allowances, namespace)
    _tell_rules(home, namespace, as_json)


def _tell_rules(home: Home, namespace: str | None, as_json: bool) -> None:
    from memsteward_syncd.governance.policy import Policy

    rules = Policy.load(home.policy).rules(namespace or "")
    told = f"{namespace or 'The default'} uses {rules.preset}. Approved automatically: "
    described = {"namespace": namespace, **rules.model_dump(), "version": rules.version}
    emit(described, as_json, f"{told}{_approved(rules)}.")


def _approved(rules: "Rules") -> str:
    allowed = "; ".join(", ".join(it) for it in (rules.kinds, rules.layers, rules.scopes))
    return f"{allowed}; up to {rules.max_sensitivity}" if rules.auto_approve else "nothing"


def try_out(
    file: Annotated[Path | None, typer.Argument(help="Default: the policy in force.")] = None,
    since: Annotated[str, typer.Option(metavar="TIME", help="Such as 2026-03-01 or 7d.")] = "90d",
    as_json: JsonFlag = False,
) -> None:
    """Replay agents' past candidates against a policy file, and show what would change."""
    from memsteward_syncd.governance.policy import Policy
    from memsteward_syncd.governance.replay import replay

    if file and not file.is_file():
        raise HostError(f"{file} is not a file.")
    with open_host() as host:
        replayed = list(replay(host.store, Policy.load(file or host.home.policy), moment(since)))
    changes = [it for it in replayed if it.was != it.would_be]

    def render() -> None:
        rows = (
            (it.id, f"{it.was} -> {it.would_be}", it.status, it.title, " ".join(it.reasons))
            for it in changes
        )
        table(("id", "change", "now", "title", "held because"), rows, "Nothing would change.")
        say(f"\n{len(changes)} of {len(replayed)} candidates would go another way.")
        if risky := sum(it.would_be == "approved" and it.status == "rejected" for it in changes):
            say(f"{risky} that a reviewer rejected would have been approved.")

    emit({"replayed": len(replayed), "changes": changes}, as_json, render)

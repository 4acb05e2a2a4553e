"""Deciding on the candidates that wait."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward_syncd.cli import edits
from memsteward_syncd.cli.operating import (
    IdArgument,
    NamespaceFilter,
    SubjectFilter,
    changing,
    confirm,
    moment,
    open_host,
)
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, note, say
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import UsageError

if TYPE_CHECKING:
    from memsteward_syncd.domain.records import Candidate
    from memsteward_syncd.governance.steward import Steward
    from memsteward_syncd.store.candidates import Filter

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Ids of receipts.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Every candidate that the filters match.")]
AgentFilter = Annotated[str | None, typer.Option(help="Only this agent's.")]
GateFilter = Annotated[str | None, typer.Option(help="Only those with a finding of this gate.")]
ViaFilter = Annotated[str | None, typer.Option(help="Only from this way in: hub, import, ...")]
YesFlag = Annotated[bool, typer.Option("--yes", help="Do not ask before acting on --all.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer()
    group.callback(invoke_without_command=True)(go_through)
    group.command("list")(list_waiting)
    for command in (approve, reject, defer, merge, undo):
        group.command()(command)
    app.add_typer(group, name="review", rich_help_panel=GOVERN)


def go_through(
    context: typer.Context,
    namespace: NamespaceFilter = None,
    agent: AgentFilter = None,
    gate: GateFilter = None,
    via: ViaFilter = None,
    deferred: Annotated[bool, typer.Option("--deferred", help="Deferred ones too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Decide on what waits: one by one in a terminal, or with the commands below."""
    if command := context.invoked_subcommand:
        if namespace or agent or gate or via or deferred or as_json:
            raise UsageError(f"Put the options after `{command}`.")
    elif as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        list_waiting(namespace, agent, gate, via, as_json=as_json)
    else:
        from memsteward_syncd.cli.reviewing.session import Session

        chosen = replace(_filter(namespace, agent, gate, via), include_deferred=deferred)
        with changing() as host:
            Session(host, chosen).run()


def list_waiting(
    namespace: NamespaceFilter = None,
    agent: AgentFilter = None,
    gate: GateFilter = None,
    via: ViaFilter = None,
    subject: SubjectFilter = None,
    as_json: JsonFlag = False,
) -> None:
    """List the waiting candidates, oldest first, with what holds each."""
    from memsteward_syncd.governance.cards import card
    from memsteward_syncd.store import candidates

    chosen = replace(_filter(namespace, agent, gate, via), subject=subject)
    with open_host() as host:
        waiting = candidates.waiting(host.store, chosen)
        cards = [card(host.steward, candidate).as_json() for candidate in waiting]

    def render() -> None:
        for it in cards:
            deferred = "  (deferred)" if it["deferred"] else ""
            whose = f"  for {it['subject']}" if it.get("subject") else ""
            say(f"{it['id']}  {it['namespace']}  {it['agent'] or it['via']}{whose}{deferred}")
            say(f"  {' '.join(it['title'].split())}")
            for line in dict.fromkeys(map(_finding_line, it["findings"])):
                say(line)
        say(f"\n{len(cards)} waiting. Run `memsteward review`." if cards else "Nothing waits.")

    emit(cards, as_json, render)


def _finding_line(finding: dict[str, Any]) -> str:
    related = f" [{finding['memory_id']}]" if "memory_id" in finding else ""
    return f"  - {finding['gate']}: {finding['message']}{related}"


def approve(
    ids: Ids = None,
    supersede: Annotated[
        str | None, typer.Option(metavar="MEMORY_ID", help="The memory that it replaces.")
    ] = None,
    keep_both: Annotated[
        bool, typer.Option("--keep-both", help="Leave current what it asks to supersede.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if the memory that it is about has changed.")
    ] = False,
    body: edits.BodyOption = None,
    title: edits.TitleOption = None,
    summary: edits.SummaryOption = None,
    assignments: edits.SetOption = None,
    accept_findings: edits.AcceptOption = False,
    everything: AllFlag = False,
    namespace: NamespaceFilter = None,
    agent: AgentFilter = None,
    gate: GateFilter = None,
    via: ViaFilter = None,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Approve candidates, as they are or edited, and publish them."""
    from memsteward_syncd.governance import review

    if supersede and keep_both:
        raise UsageError("Give --supersede or --keep-both, not both.")
    if (supersede or body or title or summary) and len(ids or ()) != 1:
        raise UsageError("--supersede, --body, --title and --summary take exactly one ID.")
    options: dict[str, Any] = {
        "supersede": supersede,
        "keep_both": keep_both,
        "force": force,
        "edits": edits.collect(assignments, body=body, title=title, summary=summary),
        "accept_findings": accept_findings,
    }

    def decide(steward: "Steward", candidate_id: str) -> "Candidate":
        approved = review.approve(steward, candidate_id, **options)
        conflicts = [it.memory_id for it in approved.findings if it.gate == "conflict"]
        replaces = supersede or (approved.content and approved.content.supersedes)
        if conflicts and not replaces and not keep_both:
            note(
                f"Both stay current. To replace: memsteward supersede {conflicts[0]} {approved.id}"
            )
        return approved

    chosen = _choice(ids, everything, _filter(namespace, agent, gate, via))
    _decide("Approve", decide, chosen, yes, as_json)


def reject(
    reason: Annotated[str, typer.Option(help="The proposer sees it on the receipt.")],
    ids: Ids = None,
    everything: AllFlag = False,
    namespace: NamespaceFilter = None,
    agent: AgentFilter = None,
    gate: GateFilter = None,
    via: ViaFilter = None,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Reject candidates."""
    from memsteward_syncd.governance import review

    chosen = _choice(ids, everything, _filter(namespace, agent, gate, via))
    _decide("Reject", lambda steward, it: review.reject(steward, it, reason), chosen, yes, as_json)


def defer(
    ids: Ids = None,
    until: Annotated[str, typer.Option(metavar="TIME", help="Such as 2026-03-01 or 3d.")] = "1d",
    everything: AllFlag = False,
    namespace: NamespaceFilter = None,
    agent: AgentFilter = None,
    gate: GateFilter = None,
    via: ViaFilter = None,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Keep candidates out of the day's queue for a while. They stay pending."""
    from memsteward_syncd.governance import review

    end = moment(until, ahead=True)
    if end <= clock.now():
        raise UsageError("--until must be in the future.")
    chosen = _choice(ids, everything, _filter(namespace, agent, gate, via))
    _decide("Defer", lambda steward, it: review.defer(steward, it, end), chosen, yes, as_json)


def merge(
    candidate_id: IdArgument,
    into: Annotated[str, typer.Option(metavar="MEMORY_ID")],
    as_json: JsonFlag = False,
) -> None:
    """Group a paraphrase with a memory, which keeps its text and gains the source."""
    from memsteward_syncd.governance import review

    _decide(
        "Merge", lambda steward, it: review.merge(steward, it, into), [candidate_id], True, as_json
    )


def undo(candidate_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Take a decision back: the candidate waits again."""
    from memsteward_syncd.governance import review

    _decide("Undo", review.undo, [candidate_id], True, as_json)


def _filter(
    namespace: str | None, agent: str | None, gate: str | None, via: str | None
) -> "Filter":
    from typing import get_args

    from memsteward.models import Gate
    from memsteward_syncd.store.candidates import Filter

    if gate and gate not in get_args(Gate):
        raise UsageError(f"--gate must be one of {', '.join(get_args(Gate))}.")
    return Filter(namespace=namespace, agent=agent, gate=gate, via=via)


def _choice(ids: list[str] | None, everything: bool, chosen: "Filter") -> "list[str] | Filter":
    if bool(ids) == everything or (ids and chosen != type(chosen)()):
        raise UsageError("Give either ids, or --all with any filters.")
    return list(dict.fromkeys(ids)) if ids else chosen


def _decide(
    verb: str,
    decide: Callable[["Steward", str], "Candidate"],
    chosen: "list[str] | Filter",
    yes: bool,
    as_json: bool,
) -> None:
    """All of them or, if one is refused, none."""
    from memsteward_syncd.store import candidates

    with changing() as host:
        if isinstance(chosen, list):
            ids = chosen
        elif ids := [candidate.id for candidate in candidates.waiting(host.store, chosen)]:
            confirm(f"{verb} {len(ids)} candidates?", yes=yes, as_json=as_json)
        with host.store.transaction():
            decided = [decide(host.steward, candidate_id) for candidate_id in ids]
    fields = {"id", "status", "memory_id", "deferred_until"}
    results = [candidate.model_dump(mode="json", include=fields) for candidate in decided]
    lines = (f"{it.id}  {'deferred' if it.deferred_until else it.status}" for it in decided)
    single = isinstance(chosen, list) and len(results) == 1
    emit(results[0] if single else results, as_json, "\n".join(lines) or "Nothing matches.")

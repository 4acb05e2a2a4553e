"""An agent's commands for governed memory. Each calls the RPC of the same name."""

from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.agent_session import (
    BudgetOption,
    EmbedOption,
    KeyOption,
    NamespaceOption,
    SensitivityOption,
    TimeOption,
    agent_command,
)
from memsteward_syncd.cli.output import AGENT, note, preview, say, table

if TYPE_CHECKING:
    from memsteward.models import Context, Correction, Hit, Identity, Memory, Receipt, Related

Kind = Annotated[
    str | None,
    typer.Option(help="fact, lesson, decision, rule, preference, commitment, person or project."),
]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="May be repeated.")]
IncludeShared = Annotated[bool | None, typer.Option(help="Add the tenant's shared memories.")]
MemoryId = Annotated[str, typer.Argument(metavar="ID", help="A memory's id.")]

_PREVIEW = 240
_STATUS_MEANINGS = {
    "submitted": "the host has not pulled it yet",
    "pending": "it awaits a reviewer",
    "duplicate": "this was already known",
}


def register(app: typer.Typer) -> None:
    reading = (search, read, context, related)
    for command in (propose, receipt, *reading, feedback, corrections, whoami):
        app.command(rich_help_panel=AGENT)(agent_command(command))


def propose(
    result: "Receipt",
    body: Annotated[str, typer.Argument(help="The text, or `-` to read standard input.")],
    source: Annotated[str, typer.Option(help="Where it comes from: a file, URL or commit.")],
    title: str | None = None,
    summary: str | None = None,
    namespace: NamespaceOption = None,
    kind: Kind = None,
    layer: Annotated[str | None, typer.Option(help="L0 to L3 (default).")] = None,
    tags: Tags = None,
    scope: Annotated[str | None, typer.Option(help="private, project, shared or public.")] = None,
    sensitivity: SensitivityOption = None,
    allowed_agents: Annotated[list[str] | None, typer.Option("--allow", metavar="AGENT")] = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID")] = None,
    valid_from: TimeOption = None,
    valid_until: TimeOption = None,
    expires_at: TimeOption = None,
    thread: str | None = None,
    thread_index: int | None = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Propose a memory. It becomes searchable once approved."""
    return _describe_receipt(result)


def receipt(
    result: "Receipt",
    id: Annotated[str, typer.Argument(metavar="ID", help="A receipt's id.")],
) -> str:
    """Show where a proposal stands."""
    return _describe_receipt(result)


def search(
    hits: list["Hit"],
    query: str,
    namespace: NamespaceOption = None,
    max_results: Annotated[
        int | None, typer.Option("--max-results", "-n", help="Default 10, at most 100.")
    ] = None,
    tags: Tags = None,
    kind: Kind = None,
    layer: Annotated[str | None, typer.Option(help="L0 to L3.")] = None,
    as_of: TimeOption = None,
    since: TimeOption = None,
    until: TimeOption = None,
    skip: Annotated[int | None, typer.Option(help="Results to pass over.")] = None,
    include_shared: IncludeShared = None,
    embed: EmbedOption = False,
) -> str:
    """Search approved memory by keyword and meaning."""
    listed = "\n\n".join(_describe_hit(rank, hit) for rank, hit in enumerate(hits, 1))
    return listed or "Nothing found."


def read(
    memory: "Memory",
    id: MemoryId,
    from_line: int | None = None,
    to_line: int | None = None,
) -> None:
    """Read a memory, up to 200 lines at a time."""
    note(f"{memory.title} (revision {memory.revision}, from {memory.source})")
    if memory.past:
        successor = f"; see {memory.superseded_by}" if memory.superseded_by else ""
        note(f"This is no longer true{successor}.")
    if memory.summary_only:
        note("Only the summary is published.")
    say(memory.text)
    if memory.next_line:
        note(f"{memory.total_lines} lines in all. Go on with --from-line {memory.next_line}.")


def context(
    result: "Context",
    query: str,
    budget: BudgetOption = None,
    profile: Annotated[
        str | None, typer.Option(help="default, planning, incident, handoff or auto.")
    ] = None,
    namespace: NamespaceOption = None,
    include_shared: IncludeShared = None,
    embed: EmbedOption = False,
) -> str:
    """Print the memories that bear on a task as one cited text for a prompt."""
    return result.text


def related(
    found: "Related",
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A memory's id.")] = None,
    name: Annotated[str | None, typer.Option(help="A name, in place of an id.")] = None,
    namespace: NamespaceOption = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="May be repeated.")] = None,
    as_of: TimeOption = None,
    max_results: int | None = None,
) -> None:
    """List what a memory or a name is linked with."""
    # The id to read next: that of the other end, else of the memory that supports the link.
    rows = [
        (
            it.subject,
            it.type,
            it.object,
            it.object_id if it.object_id not in (None, id) else it.memory_id,
        )
        for it in found.links
    ]
    headers = ("subject", "link", "object", "id")
    table(headers, rows, "No links.")
    if found.more:
        note("There are more. Raise --max-results, or choose a --type.")


def feedback(
    result: "Receipt",
    id: MemoryId,
    verdict: Annotated[str, typer.Argument(help="helpful, outdated or wrong.")],
    note: Annotated[str | None, typer.Option("--note", help="What you found instead.")] = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Report that a memory was helpful, outdated or wrong."""
    return _describe_receipt(result)


def corrections(
    found: list["Correction"],
    since: TimeOption = None,
) -> None:
    """List memories that this agent was served and that have changed since."""
    rows = [(c.memory_id, c.change, c.replacement_id, f"{c.at:%F %R %Z}") for c in found]
    table(("id", "change", "replacement", "at"), rows, "No corrections.")


def whoami(
    me: "Identity",
) -> str:
    """Show the agent that these commands act as."""
    lines = (
        f"Agent:      {me.agent}",
        f"Namespaces: {', '.join(me.grants) or 'none'}",
        f"Clearance:  {me.clearance}",
        f"Model:      {me.embedding_model or 'none (keyword search only)'}",
    )
    return "\n".join(lines)


def _describe_receipt(receipt: "Receipt") -> str:
    meaning = _STATUS_MEANINGS.get(receipt.status)
    if receipt.status == "approved" and receipt.published is False:
        meaning = "not searchable in the hub"
    lines = [f"Receipt {receipt.id}: {receipt.status}" + (f" ({meaning})" if meaning else "")]
    if receipt.memory_id:
        lines.append(f"Memory {receipt.memory_id}")
    lines += [f"  {finding.gate}: {finding.message}" for finding in receipt.findings]
    return "\n".join(lines)


def _describe_hit(rank: int, hit: "Hit") -> str:
    passage = hit.passage
    # A summary says more than a long text's opening does.
    further = passage and (passage.from_line > 1 or passage.text[:50] not in hit.summary)
    shown = passage.text if passage and further else hit.summary
    title, text, source = (" ".join(it.split()) for it in (hit.title, shown, hit.source))
    lines = [f"{rank}. {title}  ({hit.score:.2f})"]
    if passage and further:
        lines.append(f"Lines {passage.from_line}-{passage.to_line}: {text}")
    elif text != title:
        lines.append(preview(text, _PREVIEW))
    if hit.contested:
        lines.append("Contested: a correction or a conflicting statement awaits review.")
    return "\n   ".join([*lines, f"{hit.id}  {source}"])

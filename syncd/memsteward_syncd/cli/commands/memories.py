"""Looking at memories as the operator: all of them, whoever may read them."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward_syncd.cli.operating import (
    IdArgument,
    NamespaceFilter,
    SubjectFilter,
    local_time,
    moment,
    open_host,
)
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, note, say, table
from memsteward_syncd.home.errors import HostError, NotFoundError

if TYPE_CHECKING:
    from memsteward_syncd.host import Host


class Period(StrEnum):
    CURRENT = "current"
    PAST = "past"
    FUTURE = "future"
    ARCHIVED = "archived"
    ALL = "all"


def register(app: typer.Typer) -> None:
    app.command("list", rich_help_panel=GOVERN)(list_memories)
    for command in (show, history, impact):
        app.command(rich_help_panel=GOVERN)(command)


def list_memories(
    namespace: NamespaceFilter = None,
    period: Annotated[
        Period, typer.Option(help="Past: superseded, ended or expired.")
    ] = Period.CURRENT,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Default: now.")] = None,
    agent: Annotated[str | None, typer.Option(help="Only what this agent proposed.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only with this tag.")] = None,
    containing: Annotated[str | None, typer.Option(metavar="WORDS", help="All of them.")] = None,
    subject: SubjectFilter = None,
    as_json: JsonFlag = False,
) -> None:
    """List memories, last changed first."""
    from memsteward_syncd.store import memories

    chosen = memories.Filter(
        namespace=namespace,
        period=period.value,
        at=moment(as_of) if as_of else None,
        owner=agent,
        tag=tag,
        text=containing,
        subject=subject,
    )
    with open_host() as host:
        found = [memory.as_json() for memory in memories.find(host.store, chosen)]
    rows = ((it["id"], it["namespace"], it["kind"], it["period"], it["title"]) for it in found)
    headers = ("id", "namespace", "kind", "period", "title")
    emit(found, as_json, lambda: table(headers, rows, "No memories match."))


def show(item_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Show a memory or a candidate, and what of it agents get."""
    with open_host() as host:
        item = _describe(host, item_id)

    def render() -> None:
        say(f"{item['title']}\n")
        for field, value in item.items():
            if value and field not in ("title", "body", "summary", "findings", "publication"):
                say(f"  {field:<16} {', '.join(value) if isinstance(value, list) else value}")
        for finding in item.get("findings", ()):
            say(f"  {'finding':<16} {finding['gate']}: {finding['message']}")
        say(f"\n{item['body'] or ''}\n")
        if (publication := item["publication"]) is None:
            say("The hub gets nothing of this.")
        elif publication["body"] is None or publication["summary"] not in publication["body"]:
            whole = "the body and" if publication["body"] else "only the title and"
            say(f"The hub gets {whole} this summary:\n{publication['summary']}")

    emit(item, as_json, render)


def history(memory_id: IdArgument, as_json: JsonFlag = False) -> None:
    """List every revision of a memory."""
    from memsteward_syncd.domain.excerpts import title_of
    from memsteward_syncd.store import memories

    with open_host() as host:
        revisions = memories.history(host.store, memories.require(host.store, memory_id).id)
    found = [
        it.content.model_dump(mode="json")
        | it.model_dump(mode="json", exclude={"content", "undo_to", "replaced_id"})
        | {"title": title_of(it.content)}
        for it in revisions
    ]
    rows = (
        (it["revision"], local_time(it["at"]), it["change"], it["actor"], it["status"], it["title"])
        for it in found
    )
    headers = ("revision", "at", "change", "by", "status", "title")
    emit(found, as_json, lambda: table(headers, rows, ""))


def impact(memory_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Show which agents were served a memory, and when."""
    from memsteward_syncd.domain.records import ANONYMOUS
    from memsteward_syncd.store import memories
    from memsteward_syncd.store.served import readers

    with open_host() as host:
        if not memories.is_forgotten(host.store, memory_id):
            memory_id = memories.require(host.store, memory_id).id
        try:
            host.step().mirror_reads()
        except HostError as error:
            note(f"Warning: the latest reads are missing. {error}")
        found = readers(host.store, memory_id)
    rows = (
        (
            it["agent"] or ANONYMOUS,
            it["revision"],
            it["reads"],
            local_time(it["first_at"]),
            local_time(it["last_at"]),
        )
        for it in found
    )
    headers = ("agent", "revision", "times", "first", "last")
    emit(found, as_json, lambda: table(headers, rows, "No agent was served it."))


def _describe(host: "Host", item_id: str) -> dict[str, Any]:
    from memsteward_syncd.domain.publication import describe_readers
    from memsteward_syncd.governance.cards import card
    from memsteward_syncd.operations.statistics import support
    from memsteward_syncd.store import candidates, ids, memories

    store = host.store
    candidate = candidates.get(store, ids.complete(store, candidates.ids_starting, item_id) or "")
    try:
        if candidate and candidate.status == "pending":
            return card(host.steward, candidate).as_json()
        memory = memories.require(store, item_id)
    except NotFoundError:
        if candidate is None or memories.is_forgotten(store, candidate.id):
            raise
        return card(host.steward, candidate).as_json()
    shown = host.publishing().publication(memory.content) if memory.status != "archived" else None
    return memory.as_json() | {
        **support(store, memory),
        "readers": shown and describe_readers(memory.namespace, memory.owner, memory.content),
        "publication": shown and vars(shown),
    }

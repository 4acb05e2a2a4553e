"""`graph`: how memories, and the things that they name, are linked."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memsteward_syncd.cli.operating import NamespaceFilter, moment, open_host
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, note
from memsteward_syncd.home.errors import UsageError

if TYPE_CHECKING:
    from memsteward_syncd.domain.records import Memory
    from memsteward_syncd.governance.graph.links import Link


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=GOVERN)(graph)


def graph(
    memory_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A memory. Default: the whole graph.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Start at a name, such as a service's.")] = None,
    namespace: NamespaceFilter = None,
    lineage: Annotated[
        bool, typer.Option("--lineage", help="What ID replaced and what replaced it, all the way.")
    ] = False,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="What held then.")] = None,
    depth: Annotated[int, typer.Option(min=1, max=10, help="Steps from ID or --name.")] = 1,
    limit: Annotated[int | None, typer.Option(min=1, help="Most links. Default: all.")] = None,
    format_name: Annotated[Literal["text", "json", "mermaid"], typer.Option("--format")] = "text",
    as_json: JsonFlag = False,
) -> None:
    """Show typed links, each with the memory that supports it."""
    import sys
    from itertools import islice

    from memsteward_syncd.governance.graph.links import Graph
    from memsteward_syncd.store import agents, memories

    if (memory_id and name) or (lineage and (as_of or not memory_id)):
        raise UsageError("Give ID or --name, not both. --lineage needs ID, and spans all time.")
    most = limit + 1 if limit else sys.maxsize
    links: list[Link] = []
    with open_host() as host:
        store = host.store
        found = Graph(store, moment(as_of) if as_of else None)
        shown = [memories.require(store, memory_id)] if memory_id else []
        spaces = (
            [agents.require_namespace(store, namespace)] if namespace else agents.namespaces(store)
        )
        if lineage:
            shown, links = found.lineage(shown[0])
        elif shown:
            links = found.nearby(shown[0].namespace, found.of_memory(shown[0]), depth, most)
        for space in () if shown else (it.name for it in spaces):
            if name:
                links += found.nearby(space, found.of_name(space, name), depth, most)
            else:
                links += islice(found.of_namespace(space), most)
    more = len(links) >= most
    _show(shown, links[:limit], more, format_name, as_json or format_name == "json")


def _show(
    shown: list["Memory"], links: list["Link"], more: bool, format_name: str, as_json: bool
) -> None:
    from memsteward_syncd.governance.graph import drawing

    result = {"memories": [memory.as_json() for memory in shown], "links": links, "more": more}
    if format_name == "mermaid":
        result["mermaid"] = text = drawing.as_mermaid(links, shown)
    else:
        heads = [
            f"{it.id[:8]}  {it.status}, revision {it.revision}  {' '.join(it.title.split())}"
            for it in shown
        ]
        text = "\n".join([*heads, *(map(drawing.as_line, links) if links else ["No links."])])
    emit(result, as_json, text)
    if more and not as_json:
        note("There are more links than --limit.")

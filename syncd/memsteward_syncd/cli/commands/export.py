"""Taking memory out: `export`, and `verify` for what it wrote."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from memsteward_syncd.cli.operating import NamespaceFilter, SubjectFilter, open_host
from memsteward_syncd.cli.output import EXCHANGE, JsonFlag, emit

FileArgument = Annotated[Path, typer.Argument(metavar="FILE")]


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=EXCHANGE)(export)
    app.command(rich_help_panel=EXCHANGE)(verify)


def export(
    path: FileArgument,
    namespace: NamespaceFilter = None,
    include_content: Annotated[
        bool, typer.Option("--include-content", help="Add the bodies, and every earlier revision.")
    ] = False,
    format_name: Annotated[
        Literal["bundle", "csv"] | None,
        typer.Option("--format", help="Default: csv for a FILE that ends in .csv, else bundle."),
    ] = None,
    subject: SubjectFilter = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a bundle that `import` reads, or the current memories as CSV.

    One subject's export always has the content.
    """
    from memsteward_syncd.exchange.bundle.spreadsheet import write_csv
    from memsteward_syncd.exchange.bundle.writing import write_bundle
    from memsteward_syncd.exchange.importing.feed import require_namespace
    from memsteward_syncd.store import agents, candidates

    require_namespace(namespace)
    include_content = include_content or subject is not None
    format_name = format_name or ("csv" if path.suffix.lower() == ".csv" else "bundle")
    result: dict[str, Any] = {"format": format_name, "include_content": include_content}
    with open_host() as host:
        if namespace:
            agents.require_namespace(host.store, namespace)
        if format_name == "csv":
            counts = write_csv(
                host.store, path, namespace, include_content=include_content, subject=subject
            )
            result |= {"memories": counts.total(), "namespaces": counts}
        else:
            manifest = write_bundle(
                host.store, path, namespace, include_content=include_content, subject=subject
            )
            result |= manifest.model_dump(exclude={"memsteward"})
        waiting = candidates.count_waiting(host.store, namespace, subject)
    text = [f"Wrote {_contents(result)} to {path}."]
    if not include_content:
        text.append(
            "It holds no bodies, so it cannot restore a memory. --include-content adds them."
        )
    if waiting:
        text.append(f"{waiting:,} candidates wait for review, and are not in it.")
    emit(result | {"path": path.absolute(), "waiting": waiting}, as_json, "\n".join(text))


def verify(path: FileArgument, as_json: JsonFlag = False) -> None:
    """Check a bundle against its hashes and manifest. Exit 1 if it is damaged."""
    from memsteward_syncd.exchange.bundle import records

    found = records.verify(path.expanduser())
    bodies = "with" if found["include_content"] else "without"
    emit({"ok": True} | found, as_json, f"It is whole: {_contents(found)}, {bodies} content.")


def _contents(found: dict[str, Any]) -> str:
    return f"{found['memories']:,} memories of {', '.join(found['namespaces']) or 'no namespace'}"

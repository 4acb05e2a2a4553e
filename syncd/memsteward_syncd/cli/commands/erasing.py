"""`memsteward forget`."""

from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.operating import confirm, open_host, publish
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, note

if TYPE_CHECKING:
    from memsteward_syncd.governance.relatives import Relative

_SHOWN = 20


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=GOVERN)(forget)


def forget(
    item_id: Annotated[
        list[str], typer.Argument(metavar="ID...", help="Each id, or its first characters.")
    ],
    with_related: Annotated[
        bool, typer.Option("--with-related", help="Also erase predecessors and near-copies.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase every revision of memories, or candidates, for good. Backups keep their copies."""
    from memsteward_syncd.governance import erasure, relatives
    from memsteward_syncd.operations import erasing

    with open_host() as host:
        named = list(dict.fromkeys(erasure.resolve(host.steward, given) for given in item_id))
        related = relatives.find(host.store, named)
        ids = named + [it.id for it in related if with_related]
        what = ids[0] if len(ids) == 1 else f"{len(ids)} memories and candidates"
        if not dry_run:
            if with_related and related and not (yes or as_json):
                note("\n".join(["These go too:", *_listed(related)]))
            confirm(f"Erase {what} for good?", yes=yes, as_json=as_json)
            erasing.forget(host, ids, publish)
        copies = erasing.copies(host)
    lines = [f"{'Would forget' if dry_run else 'Forgot'} {what}."]
    if related and not with_related:
        lines += ["These may tell the same, and stay. `memsteward forget` takes several ids:"]
    if related and (dry_run or not with_related):
        lines += _listed(related)
    if copies:
        folders = ", ".join(dict.fromkeys(str(it if it.is_dir() else it.parent) for it in copies))
        lines.append(f"Older copies of the store are not changed: {folders}.")
    lists = {"ids": ids if len(ids) > 1 else [], "related": related, "copies": copies}
    result = {"id": ids[0], "forgotten": not dry_run} | {key: it for key, it in lists.items() if it}
    emit(result, as_json, "\n".join(lines))


def _listed(related: "list[Relative]") -> list[str]:
    lines = [
        f"  {it.id}  {it.relation:<11}  {it.namespace}  {' '.join(it.title.split())}"
        for it in related[:_SHOWN]
    ]
    more = len(related) - _SHOWN
    return lines + ([f"  ... and {more} more, which --json lists."] if more > 0 else [])

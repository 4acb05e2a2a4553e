"""`memsteward forget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.operating import (
    NamespaceFilter,
    SubjectFilter,
    confirm,
    open_host,
    publish,
)
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, note
from memsteward_syncd.home.errors import UsageError

if TYPE_CHECKING:
    from memsteward_syncd.governance.relatives import Relative

_SHOWN = 20


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=GOVERN)(forget)


def forget(
    item_id: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="Each id, or its first characters.")
    ] = None,
    subject: SubjectFilter = None,
    namespace: NamespaceFilter = None,
    with_related: Annotated[
        bool, typer.Option("--with-related", help="Also erase predecessors and near-copies.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase memories, candidates or a whole subject for good. Backups keep their copies."""
    if subject and namespace and not item_id:
        return _forget_subject(namespace, subject, dry_run, yes, as_json)
    if subject or namespace or not item_id:
        raise UsageError("Give either ids, or --subject with --namespace.")
    return _forget_ids(item_id, with_related, dry_run, yes, as_json)


def _forget_subject(namespace: str, subject: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    from memsteward_syncd.operations import erasing
    from memsteward_syncd.store import agents, memories

    with open_host() as host:
        agents.require_namespace(host.store, namespace)
        count = len(memories.of_subject(host.store, namespace, subject))
        if not dry_run:
            question = f"Erase this subject of {namespace}, with {count:,} memories, for good?"
            confirm(question, yes=yes, as_json=as_json)
            count = erasing.forget_subject(host, namespace, subject, publish)
        copies = erasing.copies(host)
    done = f"{'Would forget' if dry_run else 'Forgot'} {count:,} memories of that subject."
    result = {"forgotten": not dry_run, "memories": count, "copies": copies}
    emit(result, as_json, "\n".join([done, *_untouched(copies)]))


def _forget_ids(
    item_id: list[str], with_related: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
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
    lines += _untouched(copies)
    lists = {"ids": ids if len(ids) > 1 else [], "related": related, "copies": copies}
    result = {"id": ids[0], "forgotten": not dry_run} | {key: it for key, it in lists.items() if it}
    emit(result, as_json, "\n".join(lines))


def _untouched(copies: list[Path]) -> list[str]:
    folders = ", ".join(dict.fromkeys(str(it if it.is_dir() else it.parent) for it in copies))
    return [f"Older copies of the store are not changed: {folders}."] if copies else []


def _listed(related: "list[Relative]") -> list[str]:
    lines = [
        f"  {it.id}  {it.relation:<11}  {it.namespace}  {' '.join(it.title.split())}"
        for it in related[:_SHOWN]
    ]
    more = len(related) - _SHOWN
    return lines + ([f"  ... and {more} more, which --json lists."] if more > 0 else [])

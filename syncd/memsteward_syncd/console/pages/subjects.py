"""One end user of a namespace: what is kept about them, their export, and their erasure."""

from starlette.responses import Response

from memsteward_syncd.console.pages.forgetting import erased, require_confirmation
from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.exchange.bundle.spreadsheet import write_csv
from memsteward_syncd.exchange.bundle.writing import write_bundle
from memsteward_syncd.home import scratch
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.operations import erasing
from memsteward_syncd.store import candidates, memories


def show(visit: Visit) -> Response:
    store = visit.host.store
    namespace, subject = _named(visit)
    return visit.show(
        "subject.html",
        namespace=namespace,
        subject=subject,
        kept=len(memories.of_subject(store, namespace, subject)),
        waiting=candidates.count_waiting(store, namespace, subject),
    )


def export(visit: Visit) -> Response:
    namespace, subject = _named(visit)
    name, media_type, write = (
        ("subject.csv", "text/csv", write_csv)
        if visit.given("format") == "csv"
        else ("subject.jsonl", "application/jsonl", write_bundle)
    )
    with scratch.folder(visit.host.home) as folder:
        write(visit.host.store, folder / name, namespace, include_content=True, subject=subject)
        content = (folder / name).read_bytes()
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=media_type)


def forget(visit: Visit) -> Response:
    namespace, subject = _named(visit)
    require_confirmation(visit)
    count = erasing.pull_and_erase_subject(visit.host, visit.steward, namespace, subject)
    told = f"Forgot the subject, with {counted(count, 'memory', 'memories')}."
    return erased(visit, told, "/memories")


def _named(visit: Visit) -> tuple[str, str]:
    """A subject is opaque text, so spaces around it count."""
    given = visit.form or visit.query
    namespace, subject = given.get("namespace", ""), given.get("subject", "")
    if namespace not in visit.namespaces or not subject.strip():
        raise NotFoundError("Name a subject and one of your namespaces.")
    return namespace, subject

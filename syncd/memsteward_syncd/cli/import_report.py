"""Running an import for a command: the progress bar, the push to the hub, and the report."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from memsteward_syncd.cli.operating import publish
from memsteward_syncd.cli.output import emit, note, preview, say
from memsteward_syncd.exchange.importing.feed import OUTCOMES, Feed, Options, Remark, Report
from memsteward_syncd.exchange.importing.run import Progress, import_and_push
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host

_LISTED = 20
_PREVIEW = 200
_CHANGES = {
    "revised": "of these revise a memory",
    "retired": "of these retire a memory that is no longer current at its source",
    "history": "of the rejected were archived or superseded there, and are kept as history",
}


def import_and_report(host: Host, feed: Feed, options: Options, as_json: bool) -> None:
    with _progress_bar() as progress:
        report = import_and_push(host, feed, options, progress)
    errors = []
    if report.failures:
        first = report.failures[0]
        errors.append(
            f"{len(report.failures):,} of {report.counts.total():,} could not be read. "
            f"The first is {first.place}: {first.message}"
        )
    if not options.dry_run:
        try:
            publish(host)
        except HostError as error:
            errors.append(str(error))
    result = report.as_json() | {"dry_run": options.dry_run}
    if errors:
        result["error"] = "\n".join(errors)
    emit(result, as_json, lambda: _render(report, options))
    if errors:
        note(f"Error: {result['error']}")
        raise typer.Exit(1)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (*rich.Progress.get_default_columns(), rich.MofNCompleteColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Importing", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class _ProgressLines:
    """For a log: a line at each tenth of an import that takes more than one batch."""

    def __init__(self) -> None:
        self._tenth = 0

    def __call__(self, done: int, total: int) -> None:
        if done < total and (tenth := 10 * done // total) > self._tenth:
            self._tenth = tenth
            note(f"Imported {done:,} of {total:,}")


def _render(report: Report, options: Options) -> None:
    counts = ", ".join(
        f"{report.counts[name]:,} {name}" for name in OUTCOMES if report.counts[name]
    )
    say(f"Read {report.counts.total():,} ({report.format}){': ' if counts else ''}{counts}.")
    for change, meaning in _CHANGES.items():
        if report.changes[change]:
            say(f"{report.changes[change]:,} {meaning}.")
    if report.namespaces:
        say("Into " + ", ".join(f"{name} ({n:,})" for name, n in report.namespaces.items()) + ".")
    for found in report.found:
        say(f"  {found.place}: {preview(found.message, _PREVIEW)}")
    _list("Failed", report.failures)
    _list("Rejected", report.refused)
    _list("Held for review", report.held)
    _list("Skipped", report.skipped)
    for notice in report.notices:
        say(f"Note: {notice}")
    if options.dry_run:
        say("This was a dry run: nothing was changed.")
    elif report.counts["pending"]:
        again = "" if options.approve else ", or run this again with --approve"
        say(f"Next: `memsteward review list`{again}.")


def _list(heading: str, remarks: list[Remark]) -> None:
    if remarks:
        say(f"{heading}:")
    for remark in remarks[:_LISTED]:
        say(f"  {remark.place}: {remark.message}")
    if len(remarks) > _LISTED:
        say(f"  and {len(remarks) - _LISTED:,} more; --json lists them all")

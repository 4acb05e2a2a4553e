"""The daily report and the curation pass, which the daemon also runs by itself."""

from datetime import date
from typing import Annotated, Literal

import typer

from memsteward_syncd.cli.operating import changing, moment, open_host
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import UsageError


def register(app: typer.Typer) -> None:
    for command in (report, curate):
        app.command(rich_help_panel=GOVERN)(command)


def report(
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as 7d or 2026-03-01. Default: 24h.")
    ] = None,
    day: Annotated[
        str | None, typer.Option("--date", metavar="YYYY-MM-DD", help="Show a stored report.")
    ] = None,
    language: Annotated[
        Literal["en", "zh-Hans", "zh-Hant"] | None, typer.Option(help="Default: as configured.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what needs a decision, what was remembered, what is stale, and sync health."""
    from memsteward_syncd.operations.report import files
    from memsteward_syncd.operations.report.compose import compose
    from memsteward_syncd.operations.report.rendering import render
    from memsteward_syncd.operations.report.settings import ReportSettings

    if since and day:
        raise UsageError("Give --since or --date, not both.")
    if markdown and as_json:
        raise UsageError("Give --markdown or --json, not both.")
    start, stored = moment(since) if since else None, _date(day) if day else None
    if start and start > clock.now():
        raise UsageError("--since must be in the past.")
    with open_host() as host:
        settings = ReportSettings.load(host.home)
        result = files.load(host.home, stored) if stored else compose(host, start)
    text = render(result, language or settings.language, settings.zone(), markdown=markdown)
    emit(result, as_json, text.rstrip())


def curate(as_json: JsonFlag = False) -> None:
    """Propose merges and archiving for review, and prune old read logs."""
    from memsteward_syncd.governance.cards import card
    from memsteward_syncd.operations.curation import passes

    with changing() as host:
        curated = passes.curate(host)
        cards = [card(host.steward, candidate) for candidate in curated.proposed]
    pruned = {"host": curated.pruned_here, "hub": curated.pruned_in_hub}
    lines = [
        f"{it.candidate.id}  {it.candidate.action}  {' '.join(it.title.split())}" for it in cards
    ]
    lines += [
        f"{len(cards)} proposed. Run `memsteward review`." if cards else "Nothing to propose.",
        f"Old read-log rows pruned: {pruned['host']} on the host, {pruned['hub']} in the hub.",
    ]
    emit({"proposed": [it.as_json() for it in cards], "pruned": pruned}, as_json, "\n".join(lines))


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a date. Write it as 2026-03-01.") from None

"""`import`, `observe` and `bootstrap`: three ways to propose what is already written down."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from memsteward_syncd.cli.operating import open_host
from memsteward_syncd.cli.output import EXCHANGE, JsonFlag

Namespace = Annotated[
    str | None, typer.Option("--namespace", metavar="T/P", help="Default: local/default.")
]
Approve = Annotated[
    bool,
    typer.Option(
        "--approve",
        help="Approve in advance. Secrets are still rejected; personal data, injections and what "
        "awaited review at the source still wait.",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")]


def register(app: typer.Typer) -> None:
    app.command("import", rich_help_panel=EXCHANGE)(import_path)
    app.command(rich_help_panel=EXCHANGE)(observe)
    app.command(rich_help_panel=EXCHANGE)(bootstrap)


def import_path(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file or a folder.")],
    namespace: Namespace = None,
    approve: Approve = False,
    dry_run: DryRun = False,
    project: Annotated[
        str | None, typer.Option(help="Import only this one of the source's projects.")
    ] = None,
    merge_projects: Annotated[
        bool, typer.Option("--merge-projects", help="Put all its projects into one namespace.")
    ] = False,
    format_name: Annotated[str | None, typer.Option("--format", help="Default: detected.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="For text that is not Unicode, such as gb18030.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date like 03/04/2026.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Leave out such files or folders. Can be repeated."),
    ] = None,
    redact: Annotated[
        bool, typer.Option("--redact", help="Mask a secret's value instead of rejecting its note.")
    ] = False,
    users_as_subjects: Annotated[
        bool,
        typer.Option("--users-as-subjects", help="Make each of mem0's users a private subject."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Import notes, JSON, CSV or another memory tool's store. Doing it again adds nothing."""
    from memsteward_syncd.cli.import_report import import_and_report
    from memsteward_syncd.exchange.importing.feed import Feed, Options
    from memsteward_syncd.exchange.importing.sifting import sifted
    from memsteward_syncd.exchange.readers import open_reading

    options = Options(namespace, approve, dry_run, project, merge_projects)
    reading = open_reading(path, format_name, encoding, date_order)
    feed = sifted(Feed.of(reading), exclude or (), redact, users_as_subjects)
    with open_host(create=True) as host:
        import_and_report(host, feed, options, as_json)


def observe(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A transcript, or a folder of them.")
    ],
    namespace: Namespace = None,
    approve: Approve = False,
    dry_run: DryRun = False,
    limit: Annotated[int, typer.Option(min=1, help="Candidates for each conversation.")] = 10,
    sensitivity: Literal["low", "medium", "high", "restricted"] = "low",
    endpoint: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Ask a model at this OpenAI-compatible base URL."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The endpoint's model.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Propose the decisions, lessons, preferences and commitments in a conversation."""
    from memsteward_syncd.cli.import_report import import_and_report
    from memsteward_syncd.exchange.capture.endpoint import Endpoint
    from memsteward_syncd.exchange.capture.observe import Observer
    from memsteward_syncd.exchange.importing.feed import Options
    from memsteward_syncd.home import Home

    options = Options(namespace, approve, dry_run)
    observer = Observer(Endpoint.chosen(Home.locate(), endpoint, model), limit, sensitivity)
    feed = observer.feed(path)
    with open_host(create=True) as host:
        import_and_report(host, feed, options, as_json)


def bootstrap(
    repository: Annotated[
        Path, typer.Argument(metavar="REPO", help="The repository's folder.")
    ] = Path(),
    namespace: Annotated[
        str | None,
        typer.Option(metavar="T/P", help="Default: that of `integrate`, else local/default."),
    ] = None,
    approve: Approve = False,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Propose a repository's rules, commands, decisions, gotchas and map."""
    from memsteward_syncd.cli.import_report import import_and_report
    from memsteward_syncd.exchange.capture.bootstrap import repository_feed
    from memsteward_syncd.exchange.importing.feed import Options
    from memsteward_syncd.home import Home
    from memsteward_syncd.integrations.record import namespace_of
    from memsteward_syncd.integrations.worktree import Origin

    root = repository.expanduser().resolve()
    origin = Origin.read(root)
    options = Options(namespace or namespace_of(Home.locate(), origin), approve, dry_run)
    feed = repository_feed(root, origin.name, origin.main_folder)
    with open_host(create=True) as host:
        import_and_report(host, feed, options, as_json)

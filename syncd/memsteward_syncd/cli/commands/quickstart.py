"""`memsteward quickstart`: four questions, the set-up that they ask for, and a smoke check."""

import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, get_args

import typer

from memsteward_syncd.cli.output import RUN, JsonFlag, emit, note

if TYPE_CHECKING:
    from memsteward_syncd.home import Home
    from memsteward_syncd.hub.connection import HubSettings
    from memsteward_syncd.integrations.quickstart import Answers, Result

Answer = TypeVar("Answer")
Language = Literal["en", "zh-Hans", "zh-Hant"]
Sharing = Literal["shared", "own"]

_DONE = """
Memsteward is set up in {home}.

  Daily report  at {report_time}, in {language}
  Memory        {memory}
  Hub           {hub}
  Obsidian      {obsidian}

Next:

  {command} up    # keep it running
  {command} integrate claude-code --project MY_PROJECT    # or codex, or cursor
"""
_SHARING = {"shared": "shared by a project's agents", "own": "each agent has its own"}


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=RUN)(quickstart)


def quickstart(
    language: Annotated[Language | None, typer.Option(help="Of the daily report.")] = None,
    memory: Annotated[
        Sharing | None, typer.Option(help="A project's agents share it, or each has its own.")
    ] = None,
    supabase: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A database URL; or a project's URL, with --anon-key and `MEMSTEWARD_SECRET_KEY`.",
        ),
    ] = None,
    anon_key: Annotated[str | None, typer.Option(help="The Supabase project's.")] = None,
    obsidian: Annotated[
        Path | None, typer.Option(metavar="VAULT", help="Keep memories there as Markdown notes.")
    ] = None,
    report_time: Annotated[str | None, typer.Option(metavar="HH:MM", help="Local time.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Set up from four questions, then check that it works. Safe to run again."""
    from memsteward_syncd.home import Home
    from memsteward_syncd.home.errors import UsageError
    from memsteward_syncd.integrations.quickstart import Answers, set_up_and_check

    if anon_key and not supabase:
        raise UsageError("--anon-key goes with --supabase.")
    asking = not (yes or as_json) and sys.stdin is not None and sys.stdin.isatty()
    hub = _hub(supabase, anon_key, asking) if supabase else None
    home, answers = Home.locate(), Answers(language, memory, hub, obsidian, report_time)
    if asking:
        _ask_the_rest(home, answers)
    result = set_up_and_check(home, answers, note)
    emit(asdict(result), as_json, _summary(result))


def _ask_the_rest(home: "Home", answers: "Answers") -> None:
    from memsteward_syncd.integrations.quickstart import existing_vault, report_settings
    from memsteward_syncd.integrations.record import IntegrationSettings

    report = report_settings(home, answers)
    answers.language = answers.language or _choose(
        "Language of the daily report", get_args(Language), report.language
    )
    answers.memory = answers.memory or _choose(
        "Do a project's agents share their memory, or has each its own",
        get_args(Sharing),
        IntegrationSettings.load(home).memory,
    )
    if not (answers.hub or answers.vault):
        options = ("no", "supabase", "obsidian", "both")
        wanted = _choose("Connect Supabase or an Obsidian vault", options, "no")
        if wanted in ("supabase", "both"):
            question = "Database URL or project URL (hidden)"
            answers.hub = _ask(question, lambda url: _hub(url, None, asking=True), hidden=True)
        if wanted in ("obsidian", "both"):
            answers.vault = _ask("The vault's folder", lambda path: existing_vault(Path(path)))
    answers.report_time = answers.report_time or _ask(
        "Time of the daily report",
        lambda time: report_settings(home, replace(answers, report_time=time)).time,
        report.time,
    )


def _hub(url: str, anon_key: str | None, asking: bool) -> "HubSettings":
    from memsteward_syncd.home.errors import UsageError
    from memsteward_syncd.operations.connecting import is_project_url, settings_for

    secret_key = os.environ.get("MEMSTEWARD_SECRET_KEY")
    if is_project_url(url):
        if asking:
            secret_key = secret_key or _ask("Secret key (hidden)", str, hidden=True)
            anon_key = anon_key or _ask("Anon (publishable) key", str)
        if not (secret_key and anon_key):
            raise UsageError("A project's URL needs --anon-key and MEMSTEWARD_SECRET_KEY.")
    return settings_for(url, secret_key, anon_key)


def _choose(question: str, options: tuple[Answer, ...], default: Answer) -> Answer:
    from memsteward_syncd.home.errors import UsageError

    named = {str(option).lower(): option for option in options}

    def chosen(text: str) -> Answer:
        if text.lower() not in named:
            raise UsageError("Answer with one of the words in brackets.")
        return named[text.lower()]

    return _ask(f"{question} ({', '.join(map(str, options))})", chosen, str(default))


def _ask(
    question: str, parse: Callable[[str], Answer], default: str | None = None, hidden: bool = False
) -> Answer:
    from memsteward_syncd.home.errors import HostError

    while True:
        try:
            return parse(typer.prompt(question, default, hide_input=hidden, err=True).strip())
        except HostError as error:
            note(str(error))


def _summary(result: "Result") -> str:
    from memsteward_syncd.cli.operating import own_command

    hub, command = result.hub, own_command()
    remote = f"{hub.address}; `{command} connect` shows what it gets"
    shown = {
        "memory": _SHARING[result.memory],
        "hub": "embedded, on this machine" if hub.hub == "embedded" else remote,
        "obsidian": result.obsidian / "Memsteward" if result.obsidian else "not connected",
    }
    return _DONE.format(**vars(result) | shown, command=command)

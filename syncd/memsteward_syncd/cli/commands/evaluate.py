"""Scores search on the operator's own questions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.agent_session import (
    CredentialsOption,
    EmbedOption,
    NamespaceOption,
    agent_client,
)
from memsteward_syncd.cli.output import OPERATE, JsonFlag, emit, note, say

if TYPE_CHECKING:
    from memsteward_syncd.cli.evaluation import Report


def register(app: typer.Typer) -> None:
    app.command("eval", rich_help_panel=OPERATE)(evaluate_file)


def evaluate_file(
    file: Annotated[Path, typer.Argument(help="JSON Lines, one question a line.")],
    top: Annotated[int, typer.Option(min=1, max=100, help="Results that count.")] = 10,
    min_recall: Annotated[float, typer.Option(min=0, max=1, help="Fail below this recall.")] = 0,
    namespace: NamespaceOption = None,
    credentials: CredentialsOption = None,
    embed: EmbedOption = False,
    as_json: JsonFlag = False,
) -> None:
    """Score search on your own questions, as an agent sees it.

    A line is `{"query": "...", "expect": ["id, title or source"]}`. Instead of `expect` it may
    have `"expect_empty": true` or `"must_not_see": [...]`; the command fails if those do not hold.
    """
    from memsteward_syncd.cli.evaluation import evaluate, read_questions

    questions = read_questions(file)
    with agent_client(credentials, embed=embed) as client:
        report = evaluate(client, questions, top, namespace)
    failure = report.failure(min_recall)
    result = report.model_dump() | ({"error": failure} if failure else {})
    emit(result, as_json, lambda: _render(report))
    if failure:
        if not as_json:
            note(f"Error: {failure}")
        raise typer.Exit(1)


def _render(report: "Report") -> None:
    for outcome in report.outcomes:
        faults = [f"missed {name}" for name in outcome.missed]
        faults += [f"saw {name}" for name in outcome.seen]
        faults += ["not empty"] if outcome.not_empty else []
        if faults:
            say(f"line {outcome.line}, {outcome.query!r}: {', '.join(faults)}")
    say(f"Questions: {report.questions}")
    if report.recall is not None:
        say(f"Recall@{report.top}: {report.recall:.3f}   MRR@{report.top}: {report.mrr:.3f}")
    if total := report.expected_empty:
        say(f"Expected empty: {total - report.not_empty} of {total} passed")
    if total := report.must_not_see:
        say(f"Must not see: {total - report.seen} of {total} passed")

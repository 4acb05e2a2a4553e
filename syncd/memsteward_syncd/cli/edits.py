"""The options that change a memory's fields, shared by `edit` and `review approve`."""

from typing import Annotated, Any

import typer

from memsteward_syncd.cli.agent_session import text_or_stdin
from memsteward_syncd.cli.operating import moment
from memsteward_syncd.home.errors import UsageError

BodyOption = Annotated[str | None, typer.Option(help="The new text; `-` reads standard input.")]
TitleOption = Annotated[str | None, typer.Option(help="Empty: take it from the body.")]
SummaryOption = Annotated[str | None, typer.Option(help="Empty: take it from the body.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="FIELD=VALUE",
        help="Any other field of a proposal, such as `scope=shared`, `tags=a,b` or "
        "`expires_at=30d`. An empty value clears it. May be repeated.",
    ),
]
AcceptOption = Annotated[
    bool,
    typer.Option("--accept-findings", help="Keep personal data or orders that the edit brings in."),
]


def collect(assignments: list[str] | None, **fields: str | None) -> dict[str, Any]:
    changes: dict[str, Any] = {name: text for name, text in fields.items() if text is not None}
    if "body" in changes:
        changes["body"] = text_or_stdin(changes["body"])
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError("--set takes FIELD=VALUE.")
        changes[name] = _value(name, text)
    if "supersedes" in changes:
        raise UsageError("Use `memsteward supersede` or --supersede to replace a memory.")
    return changes


def _value(name: str, text: str) -> Any:
    from memsteward_syncd.domain.fields import fields_of

    if name in fields_of("list"):
        return [item.strip() for item in text.split(",") if item.strip()]
    if name in fields_of("time") and text:
        return moment(text, ahead=True)
    return text or None

"""`memsteward webhook`."""

import sys
from typing import Annotated

import typer

from memsteward_syncd.cli.output import OPERATE, JsonFlag, emit
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import UsageError


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=OPERATE)(webhook)


def webhook(
    url: Annotated[
        str | None,
        typer.Argument(help="Slack's, Discord's or your own; `-` reads it from input; or `off`."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send reports and alerts to a URL, once it takes a test message. Without one, test again."""
    from uuid import uuid4

    from pydantic import ValidationError

    from memsteward_syncd.operations.alerts import delivery
    from memsteward_syncd.operations.alerts.settings import Receiver

    home = Home.locate().create()
    if url == "off":
        Receiver().save(home)
        return emit({"enabled": False}, as_json, "The webhook is off.")
    stored = Receiver.load(home)
    url = (sys.stdin.readline() if url == "-" else url) or stored.url
    if not url:
        raise UsageError("No webhook is set. Give its URL.")
    secret = stored.signing_secret or delivery.new_signing_secret()
    try:
        receiver = Receiver(url=url.strip(), signing_secret=secret)
    except ValidationError:
        raise UsageError("A webhook's URL starts with https:// or http://.") from None
    lines = ["Memsteward will send its reports and alerts here."]
    delivery.send(receiver, delivery.Message(f"msg_{uuid4().hex}", "test", lines))
    receiver.save(home)
    text = f"The webhook took a test message. Its messages are signed with {secret}"
    return emit({"enabled": True, "signing_secret": secret}, as_json, text)

"""Sends one message, in a body that Slack, Discord and a program can each read."""

import asyncio
import hmac
import html
import json
import re
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any

import httpx

from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.http import http_client
from memsteward_syncd.operations.alerts.settings import Receiver

SECONDS = 5

_DISCORD_LENGTH = 2_000
_SUPPRESS_EMBEDS = 4
_MARKDOWN = re.compile(r"[\\*_~`|<>#\[\]]")
# A zero-width space after these keeps a chat service from making a mention or a link.
_ACTIVE = re.compile(r"@|:(?=//)|(?<=[^\W\d])\.(?=[^\W\d]{2})")


@dataclass(frozen=True)
class Message:
    # The same for each try, so that a receiver can drop a repeat.
    id: str
    event: str
    lines: list[str]
    data: dict[str, Any] = field(default_factory=dict)


def new_signing_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(24)).decode()}"


def send(receiver: Receiver, message: Message) -> None:
    """Raises HostError, whose text never has the URL."""
    body = json.dumps(_body(message)).encode()
    headers = {"content-type": "application/json", **_signature(receiver, message.id, body)}
    try:
        status = asyncio.run(_post(receiver.url or "", body, headers))
    except TimeoutError:
        raise HostError(f"The webhook did not answer within {SECONDS} s.") from None
    except (httpx.HTTPError, UnicodeError, OverflowError) as error:
        raise HostError(f"The webhook cannot be reached ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        redirect = " Redirects are not followed." if 300 <= status < 400 else ""
        raise HostError(f"The webhook answered HTTP {status}.{redirect}")


async def _post(url: str, body: bytes, headers: dict[str, str]) -> int:
    """Asynchronous for the sake of one deadline, which a trickling answer cannot stretch."""
    async with (
        asyncio.timeout(SECONDS),
        http_client(httpx.AsyncClient, url, seconds=2 * SECONDS) as http,
        http.stream("POST", url, content=body, headers=headers) as response,
    ):
        return response.status_code


def _body(message: Message) -> dict[str, Any]:
    text = _ACTIVE.sub("\\g<0>\u200b", "\n".join(" ".join(it.split()) for it in message.lines))
    content = _MARKDOWN.sub(r"\\\g<0>", text).encode("utf-16-le")[: 2 * _DISCORD_LENGTH]
    return {
        "type": message.event,
        "timestamp": clock.stamp(),
        "data": message.data,
        # Slack's.
        "text": html.escape(text, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        # Discord's.
        "content": content.decode("utf-16-le", "ignore"),
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
    }


def _signature(receiver: Receiver, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of Standard Webhooks."""
    if not receiver.signing_secret:
        raise HostError("The webhook has no signing secret. Run `memsteward webhook`.")
    key, at = (
        b64decode(receiver.signing_secret.removeprefix("whsec_")),
        int(clock.now().timestamp()),
    )
    digest = hmac.digest(key, f"{message_id}.{at}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(at),
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }

"""Checks a Supabase project's URL and keys before anything is sent."""

import base64
import json
import re
from urllib.parse import urlsplit

from memsteward_syncd.home.errors import HostError


def parse_project_url(url: str) -> str:
    """The project's base URL; the dashboard also shows it with `/rest/v1`."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username or parts.query or not re.fullmatch(r"[!-~]+", url.strip()):
        raise HostError("The project URL is not valid. Write it as https://PROJECT.supabase.co.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/rest/v1')}"


def parse_key(key: str) -> str:
    # httpx quotes a header that it cannot send, so such a key must not get that far.
    if not re.fullmatch(r"[!-~]+", key.strip()):
        raise HostError("The key is empty, or holds a space or a character outside ASCII.")
    return key.strip()


def key_role(key: str) -> str | None:
    """The role that a key claims, if it is of either Supabase format. Nothing is verified."""
    if key.startswith("sb_secret_"):
        return "service_role"
    if key.startswith("sb_publishable_"):
        return "anon"
    try:
        _, claims, _ = key.split(".")
        return str(json.loads(base64.urlsafe_b64decode(claims + "=="))["role"])
    except (ValueError, KeyError, TypeError):
        return None

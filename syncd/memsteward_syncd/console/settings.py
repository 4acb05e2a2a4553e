"""Where the console listens. It shares nothing with the gateway, which may be public."""

import ipaddress
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from memsteward_syncd.home.config import Section


class ConsoleSettings(Section):
    table: ClassVar[str] = "console"

    enabled: bool = True
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    # 0 takes a free one, and the same again while it is free.
    port: Annotated[int, Field(ge=0, le=65535)] = 0
    # Where browsers reach it, when that is a name or a proxy.
    url: str | None = None

    @field_validator("url")
    @classmethod
    def _origin_only(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        extras = parts.path.strip("/") or parts.query or parts.fragment or parts.username
        if parts.scheme not in ("http", "https") or not parts.hostname or extras:
            raise ValueError("must be a scheme and a host, such as https://memory.example.com")
        usual_port = ":443" if parts.scheme == "https" else ":80"
        return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}"

    def answers_to(self, name: str) -> bool:
        """Whether a request may have this host name. Any other could be DNS rebinding."""
        if name in ("localhost", self.host.lower(), urlsplit(self.url or "").hostname):
            return True
        return _is_loopback(name) or (_is_address(name) and not _is_loopback(self.host))


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ipaddress.ip_address(name).is_loopback)

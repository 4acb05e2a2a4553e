"""Where the daemon listens, and the secrets that a home makes for itself."""

import secrets
from typing import Annotated, ClassVar

from pydantic import Field

from memsteward_syncd.home import Home
from memsteward_syncd.home.config import Section

LOCAL_AGENT = "local"
LOCAL_NAMESPACE = "local/default"


class GatewaySettings(Section):
    table: ClassVar[str] = "gateway"

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8787


class MetricsSettings(Section):
    table: ClassVar[str] = "metrics"

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    # 0 takes a free one.
    port: Annotated[int, Field(ge=0, le=65535)] = 0


class LocalSecrets(Section):
    table: ClassVar[str] = "local"
    secret: ClassVar[bool] = True

    anon_key: str = Field(default_factory=lambda: f"sb_publishable_{secrets.token_hex(16)}")
    gateway_password: str = Field(default_factory=secrets.token_hex)
    # The token of the agent `local`.
    token: str | None = None

    @classmethod
    def ensure(cls, home: Home) -> "LocalSecrets":
        """Load them, saving those that had to be made."""
        if (loaded := cls.load(home)).model_fields_set >= {"anon_key", "gateway_password"}:
            return loaded
        from filelock import FileLock

        with FileLock(home.lock("secrets"), mode=0o600):
            made = cls.load(home)
            made.save(home)
            return made

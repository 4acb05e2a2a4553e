"""How the gateway checks each issuer's JWTs. An issuer has one key, whichever namespaces name it:
the hub goes by `iss` alone."""

import re
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, field_validator

from memsteward_syncd.home.config import Section

# What PostgREST asks of a secret.
_LEAST_SECRET = 32
_SAFE_URL = re.compile(r"https://\S+|http://(?:localhost|127(?:\.\d+){3}|\[::1\])(?:[:/]\S*)?")


class IssuerKey(BaseModel):
    """With neither a secret nor a URL, the keys are looked for where Supabase Auth has them."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    jwks_url: str | None = None
    secret: str | None = Field(None, repr=False, min_length=_LEAST_SECRET)
    audience: str = Field("authenticated", min_length=1)

    @field_validator("jwks_url")
    @classmethod
    def _is_safe(cls, url: str | None) -> str | None:
        if url is not None and not _SAFE_URL.fullmatch(url):
            raise ValueError("must start with https://, unless it is on this machine")
        return url

    def keys_url(self, issuer: str) -> str | None:
        usual = f"{issuer.rstrip('/')}/.well-known/jwks.json"
        return self.jwks_url or (usual if _SAFE_URL.fullmatch(usual) else None)


class Issuers(Section):
    table: ClassVar[str] = "users"
    secret: ClassVar[bool] = True

    issuers: dict[str, IssuerKey] = Field(default_factory=dict)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """TOML has no null."""
        return super().model_dump(**options, exclude_none=True)

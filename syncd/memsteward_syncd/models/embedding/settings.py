"""The `[embedding]` settings, and the embedder that they describe."""

import hashlib
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from memsteward_syncd.home import Home
from memsteward_syncd.home.config import Section
from memsteward_syncd.models.embedding.embedder import Embedder, Encoded, Encoder
from memsteward_syncd.models.embedding.local import OnnxEncoder, default_embedder, folder_encoder

MOST_DIMENSIONS = 16_000

_REQUIRED = {
    "default": (),
    "folder": ("folder", "digest", "dimensions"),
    "openai": ("url", "model", "dimensions"),
}


class EmbeddingSettings(Section):
    """`memsteward embedding use` writes these. It measures digest, dimensions and baseline."""

    table: ClassVar[str] = "embedding"

    provider: Literal["default", "folder", "openai"] = "default"
    folder: str | None = None
    digest: str | None = None
    url: str | None = None
    model: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    query_prefix: str | None = None
    memory_prefix: str | None = None
    dimensions: Annotated[int, Field(ge=1, le=MOST_DIMENSIONS)] | None = None
    baseline: Annotated[float, Field(ge=-1, le=0.99)] | None = None
    # False keeps the table of word vectors out of the hub.
    word_vectors: bool | None = None

    @field_validator("url")
    @classmethod
    def _plain_http_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("must start with http:// or https:// and name a host")
            if "@" in parts.netloc or parts.query or parts.fragment or not url.isprintable():
                raise ValueError("must hold no login, query or fragment")
        return url

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if missing := [name for name in _REQUIRED[self.provider] if getattr(self, name) is None]:
            raise ValueError(
                f"the provider {self.provider} needs {', '.join(missing)}; "
                "`memsteward embedding use` writes them"
            )
        return self

    def encoder(self, key: str | None) -> Encoder:
        if self.provider == "folder":
            return folder_encoder(Path(str(self.folder)), str(self.digest))
        from memsteward_syncd.models.embedding.endpoint import EndpointEncoder

        return EndpointEncoder(str(self.url), str(self.model), key)

    def embedder(self, key: str | None = None) -> Embedder:
        if self.provider == "default":
            return default_embedder()
        encoder = self.encoder(key)
        return Encoded(
            encoder,
            self._space(),
            self.dimensions or 0,
            self.baseline or 0.0,
            self.query_prefix or "",
            self.memory_prefix or "",
            vocabulary=encoder.vocabulary if isinstance(encoder, OnnxEncoder) else None,
        )

    def _space(self) -> str:
        """Two servers or folders may give one name to different models, so a digest follows it."""
        if self.provider == "folder":
            name, origin = Path(str(self.folder)).name, self.digest
        else:
            name, origin = str(self.model), self.url
        decisive = (origin, self.dimensions, self.query_prefix or "", self.memory_prefix or "")
        return f"{name}@{hashlib.sha256(repr(decisive).encode()).hexdigest()[:12]}"


class EmbeddingKey(Section):
    table: ClassVar[str] = "embedding"
    secret: ClassVar[bool] = True

    key: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None
    # The key is sent to this URL alone, so that an edit of config.toml cannot misdirect it.
    url: str | None = None


def load_embedder(home: Home) -> Embedder:
    settings = EmbeddingSettings.load(home)
    if settings.provider != "openai":
        return settings.embedder()
    stored = EmbeddingKey.load(home)
    return settings.embedder(stored.key if stored.url == settings.url else None)

"""Arguments that several RPCs share. The hub, not the client, enforces their limits."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, TypeAlias
from uuid import UUID

from pydantic import Field
from pydantic.fields import FieldInfo

from memsteward.models import Sensitivity


def about(description: str) -> FieldInfo:
    described: FieldInfo = Field(description=description)
    return described


Id: TypeAlias = str | UUID
Moment: TypeAlias = datetime | str
Texts: TypeAlias = Sequence[str]

Namespace: TypeAlias = Annotated[
    str | None, about("tenant/project, one of your grants. Default: your first grant.")
]
Subject: TypeAlias = Annotated[
    str | None, about("The end user whose memory it is. For an agent that serves users.")
]
Level: TypeAlias = Annotated[Sensitivity | None, about("Default: low. At most your clearance.")]
Budget: TypeAlias = Annotated[int | None, about("Most tokens that the text may take.")]
Key: TypeAlias = Annotated[
    str | None, about("A call repeated with the same key takes effect only once.")
]
Embedding: TypeAlias = Annotated[
    Sequence[float] | None, about("The query's vector. Normally left out.")
]
EmbeddingModel: TypeAlias = Annotated[str | None, about("The model that made `embedding`.")]

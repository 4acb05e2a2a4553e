"""The RPCs that an app for end users needs besides: listing, forgetting and observing."""

import builtins
from collections.abc import Sequence
from typing import Annotated

from memsteward import models
from memsteward._rpcs.arguments import Id, Key, Moment, Namespace, Subject, Texts, about
from memsteward._rpcs.declaration import rpc
from memsteward.models import Kind, Message


@rpc(builtins.list[models.Hit], idempotent=True)
def list(
    *,
    namespace: Namespace = None,
    subject: Subject = None,
    tags: Annotated[Texts | None, about("All must match.")] = None,
    kind: Kind | None = None,
    since: Annotated[Moment | None, about("Only memories made since then.")] = None,
    until: Annotated[Moment | None, about("Only memories made before then.")] = None,
    max_results: Annotated[int | None, about("Default 20, at most 100.")] = None,
    skip: Annotated[int | None, about("Results to pass over, for paging.")] = None,
) -> None:
    """List current memories, newest first."""


@rpc(models.Forgotten)
def forget(
    id: Annotated[Id | None, about("A memory's id.")] = None,
    *,
    subject: Annotated[str | None, about("Without `id`: all of this person's memory.")] = None,
    namespace: Namespace = None,
) -> None:
    """Erase an end user's memory for good. Call only when they ask for it."""


@rpc(models.Receipt)
def observe(
    messages: Annotated[Sequence[Message], about("At most 200, of 200,000 characters in all.")],
    *,
    subject: Subject = None,
    source: Annotated[str | None, about("Names the conversation.")] = None,
    namespace: Namespace = None,
    idempotency_key: Key = None,
) -> None:
    """Hand over a conversation. Its lasting facts become proposals, and the text is wiped."""

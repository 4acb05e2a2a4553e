"""The RPCs that propose and read governed memory."""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

from memsteward import models
from memsteward._rpcs.arguments import (
    Budget,
    Embedding,
    EmbeddingModel,
    Id,
    Key,
    Level,
    Moment,
    Namespace,
    Subject,
    Texts,
    about,
)
from memsteward._rpcs.declaration import rpc
from memsteward.models import ContextProfile, Kind, Layer, LinkType, Scope, Verdict

IncludeShared: TypeAlias = Annotated[bool | None, about("Add the tenant's shared memories.")]


@rpc(models.Receipt)
def propose(
    body: Annotated[str, about("One fact or lesson that makes sense on its own.")],
    source: Annotated[str, about("Where it comes from: a file, URL, commit or conversation.")],
    *,
    title: str | None = None,
    summary: Annotated[str | None, about("What search shows of a long body.")] = None,
    namespace: Namespace = None,
    kind: Kind | None = None,
    layer: Annotated[
        Layer | None, about("L0 framing, L1 rules, L2 recent context, L3 detail (default).")
    ] = None,
    tags: Texts | None = None,
    scope: Annotated[Scope | None, about("Who may read it. Default: project.")] = None,
    sensitivity: Level = None,
    allowed_agents: Annotated[Texts | None, about("Readers if private or restricted.")] = None,
    supersedes: Annotated[Id | None, about("The memory that this one replaces.")] = None,
    valid_from: Annotated[Moment | None, about("When it became true.")] = None,
    valid_until: Annotated[Moment | None, about("When it stopped being true.")] = None,
    expires_at: Annotated[Moment | None, about("When to stop serving it.")] = None,
    thread: Annotated[str | None, about("Names an ordered source, such as a chat.")] = None,
    thread_index: Annotated[int | None, about("The place in `thread`.")] = None,
    idempotency_key: Key = None,
    subject: Subject = None,
) -> None:
    """Propose something worth remembering across runs: a fact, lesson, decision or preference.

    It becomes searchable only once approved. Never include secrets.
    """


@rpc(models.Receipt, idempotent=True)
def receipt(id: Annotated[Id, about("The id that proposing returned.")]) -> None:
    """See whether a proposal of yours was approved, and if not, why."""


@rpc(list[models.Hit], idempotent=True)
def search(
    query: Annotated[str, about("A question or keywords.")],
    *,
    namespace: Namespace = None,
    max_results: Annotated[int | None, about("Default 10, at most 100.")] = None,
    tags: Annotated[Texts | None, about("All must match.")] = None,
    kind: Kind | None = None,
    as_of: Annotated[Moment | None, about("Find what was true then. Default: now.")] = None,
    include_shared: IncludeShared = None,
    layer: Layer | None = None,
    since: Annotated[Moment | None, about("Only memories made since then.")] = None,
    until: Annotated[Moment | None, about("Only memories made before then.")] = None,
    skip: Annotated[int | None, about("Results to pass over, for paging.")] = None,
    embedding: Embedding = None,
    embedding_model: EmbeddingModel = None,
    subject: Subject = None,
    include_unreviewed: Annotated[bool | None, about("Add what you have just proposed.")] = None,
) -> None:
    """Search approved memory, best first. Call before guessing or asking what may be known."""


@rpc(models.Memory, idempotent=True)
def read(
    id: Annotated[Id, about("A memory's id.")],
    *,
    from_line: Annotated[int | None, about("From 1.")] = None,
    to_line: Annotated[int | None, about("Inclusive.")] = None,
) -> None:
    """Read a memory's text, 200 lines a call, when its summary is not enough."""


@rpc(models.Context, idempotent=True)
def context(
    query: Annotated[str, about("The task or question at hand.")],
    *,
    budget: Budget = None,
    profile: Annotated[ContextProfile | None, about("Favours what that work needs.")] = None,
    namespace: Namespace = None,
    include_shared: IncludeShared = None,
    tags: Annotated[Texts | None, about("Only memories with all of these.")] = None,
    embedding: Embedding = None,
    embedding_model: EmbeddingModel = None,
    subject: Subject = None,
) -> None:
    """Get the rules and memories that bear on a task as one cited text. Call when starting one."""


@rpc(models.Related, idempotent=True)
def related(
    id: Annotated[Id | None, about("A memory's id. Give this or `name`.")] = None,
    *,
    name: Annotated[str | None, about("A person, team, service or other thing.")] = None,
    namespace: Namespace = None,
    types: Annotated[Sequence[LinkType] | None, about("Default: all.")] = None,
    as_of: Annotated[Moment | None, about("Find what was true then. Default: now.")] = None,
    max_results: Annotated[int | None, about("Default 20, at most 100.")] = None,
) -> None:
    """List what a memory or a name is linked with: who owns, uses or depends on what, and more."""


@rpc(models.Receipt)
def feedback(
    id: Annotated[Id, about("A memory's id.")],
    verdict: Verdict,
    *,
    note: Annotated[str | None, about("What you found instead.")] = None,
    idempotency_key: Key = None,
) -> None:
    """Report that a memory you used was helpful, outdated or wrong. It changes nothing itself."""


@rpc(list[models.Correction], idempotent=True)
def corrections(*, since: Moment | None = None, subject: Subject = None) -> None:
    """List memories you were served that have since been edited, replaced or withdrawn."""


@rpc(models.Identity, idempotent=True)
def whoami() -> None:
    """Show your agent name, the namespaces you are granted and your clearance."""

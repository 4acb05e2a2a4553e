"""What of a memory may leave the host, and who may then read it."""

from dataclasses import dataclass
from typing import ClassVar

from memsteward.models import Scope, Sensitivity
from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import SENSITIVITIES, Proposal
from memsteward_syncd.domain.records import Agent
from memsteward_syncd.home import clock
from memsteward_syncd.home.config import Section

# From the fewest readers to the most.
SCOPES: tuple[Scope, ...] = ("private", "project", "shared", "public")


@dataclass(frozen=True)
class Publication:
    title: str
    summary: str
    body: str | None


class PublishSettings(Section):
    """What a remote hub gets."""

    table: ClassVar[str] = "publish"

    max_sensitivity: Sensitivity = "medium"
    bodies: bool = False

    def allows(self, content: Proposal) -> bool:
        return _at_most(content.sensitivity, self.max_sensitivity)

    def publication(self, content: Proposal) -> Publication | None:
        """Exactly the text that the hub gets; None when the memory stays on the host."""
        if not self.allows(content):
            return None
        summary = summary_of(content)
        whole = self.bodies or summary == content.body.strip()
        return Publication(title_of(content), summary, content.body if whole else None)


EVERYTHING = PublishSettings(max_sensitivity="restricted", bodies=True)


def may_read(
    agent: Agent | None,
    namespace: str,
    owner: str | None,
    content: Proposal,
    subject: str | None = None,
) -> bool:
    """Whether the hub would serve this to the agent, in a call for that subject.

    The hub's policies decide what agents get. This copy only keeps a hidden memory out of what
    the gates tell a proposer, and a test holds the two equal.
    """
    if content.expires_at and content.expires_at <= clock.now():
        return False
    if content.subject not in (None, subject):
        return False
    if agent is None and content.subject:
        return _named(content, owner) is None
    if agent is None:
        return content.scope == "public" and content.sensitivity == "low"
    named = agent.name == owner or agent.name in content.allowed_agents
    tenant = f"{namespace.split('/')[0]}/"
    in_scope = {
        "private": named and namespace in agent.grants,
        "project": namespace in agent.grants,
        "shared": any(grant.startswith(tenant) for grant in agent.grants),
        "public": True,
    }[content.scope]
    cleared = _at_most(content.sensitivity, agent.clearance)
    return in_scope and cleared and (named or content.sensitivity != "restricted")


def within_readers(
    content: Proposal, owner: str | None, limit: Proposal, limit_owner: str | None
) -> bool:
    """Whether `content` shows itself to nobody, and at no time, that `limit` would not."""
    named, limit_named = _named(content, owner), _named(limit, limit_owner)
    return (
        limit.subject in (None, content.subject)
        and SCOPES.index(content.scope) <= SCOPES.index(limit.scope)
        and _at_most(limit.sensitivity, content.sensitivity)
        and (limit_named is None or (named is not None and named <= limit_named))
        and (
            limit.expires_at is None
            or (content.expires_at is not None and content.expires_at <= limit.expires_at)
        )
    )


def describe_readers(namespace: str, owner: str | None, content: Proposal) -> str:
    named = ", ".join(dict.fromkeys(filter(None, (owner, *content.allowed_agents))))
    if content.scope == "private" or content.sensitivity == "restricted":
        who = f"only {named}" if named else "no agent"
    elif content.subject:
        return f"the subject, and agents of {namespace} that act for them"
    elif content.scope == "project":
        who = f"agents granted {namespace}"
    elif content.scope == "shared":
        who = f"agents granted any namespace of {namespace.split('/')[0]}"
    else:
        who = "anyone with the anon key" if content.sensitivity == "low" else "all agents"
    return who if content.sensitivity == "low" else f"{who}, with clearance {content.sensitivity}"


def _named(content: Proposal, owner: str | None) -> set[str] | None:
    """None when it is not for named agents only."""
    by_name = content.scope == "private" or content.sensitivity == "restricted"
    return set(filter(None, (owner, *content.allowed_agents))) if by_name else None


def _at_most(sensitivity: Sensitivity, limit: Sensitivity) -> bool:
    return SENSITIVITIES.index(sensitivity) <= SENSITIVITIES.index(limit)

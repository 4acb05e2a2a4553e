"""Takes one memory through the whole loop, as the agent `local`, and erases it again."""

import secrets
from collections.abc import Callable
from datetime import timedelta

from memsteward import Client, MemstewardError
from memsteward.models import Receipt
from memsteward_syncd.governance import erasure, review
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.local_endpoint import local_endpoint
from memsteward_syncd.store import candidates

# Private and soon expired, so that even a killed check leaves nothing that an agent would find.
_LIFETIME = timedelta(minutes=30)


def smoke_check(host: Host, tell: Callable[[str], None]) -> list[str]:
    """The steps that passed. One that fails raises `HostError`."""
    steps: list[str] = []

    def passed(step: str) -> None:
        steps.append(step)
        tell(f"  ok  {step}")

    try:
        with local_endpoint(host.home) as local, Client(local.url, local.key, local.token) as agent:
            _round_trip(host, agent, passed)
    except (HostError, MemstewardError) as error:
        raise HostError(
            f"The settings are saved, but the smoke check failed at step {len(steps) + 1}: {error}"
        ) from None
    return steps


def _round_trip(host: Host, agent: Client, passed: Callable[[str], None]) -> None:
    # Erased text is remembered by its hash, so each run needs its own.
    body = f"The quickstart smoke check {secrets.randbelow(10**6)} reached the memory hub."

    def is_found() -> bool:
        return any(hit.summary == body for hit in agent.search(body))

    receipt = agent.propose(
        body, "memsteward quickstart", scope="private", expires_at=clock.now() + _LIFETIME
    )
    passed("An agent's proposal reached the hub.")
    try:
        _publish(host, agent, receipt)
        passed("The host approved, embedded and published it.")
        if not is_found():
            raise HostError("A search does not find the approved memory.")
        passed("A search found it.")
    finally:
        if candidates.get(host.store, receipt.id):
            erasure.erase(host.steward, receipt.id)
            syncing.finish_erasure(host)
            host.flush()
    if is_found():
        raise HostError("A search still finds the erased memory.")
    passed("It was erased again.")


def _publish(host: Host, agent: Client, receipt: Receipt) -> None:
    syncing.sync(host)
    # A model that cannot load would otherwise pass unseen: search falls back on keywords.
    host.embedder.embed_query("smoke check")
    if agent.receipt(receipt.id).status == "pending":
        review.approve(host.steward, receipt.id)
        host.flush()
    receipt = agent.receipt(receipt.id)
    if receipt.status != "approved" or receipt.published is False:
        reasons = " ".join(finding.message for finding in receipt.findings)
        raise HostError(f"The proposal is {receipt.status} and not published. {reasons}".strip())

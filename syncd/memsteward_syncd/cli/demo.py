"""Three agents go through the governed loop, on the real stack in a throwaway home."""

import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memsteward import Client, MemstewardError
from memsteward.models import Receipt
from memsteward_syncd.daemon.runner import running
from memsteward_syncd.governance import agents, lifecycle, review
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import GatewaySettings
from memsteward_syncd.host import Host
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.store import audit

Tell = Callable[[str], None]

_CAST = {"builder": "acme/web", "responder": "acme/web", "outsider": "globex/shop"}
_FACT = "The staging database listens on port 5433."
_NEWER_FACT = "The staging database listens on port 6543."
_QUESTION = "which port does the staging db use?"


def run_demo(tell: Tell, progress: Tell) -> list[str]:
    """Returns the steps. Each is checked, and one that goes wrong ends the demo with an error."""
    with _throwaway_home() as home, ExitStack() as stack:
        daemon = stack.enter_context(running(home, GatewaySettings(port=0), progress))
        host = stack.enter_context(Host(home))
        tokens = {name: agents.add(host.steward, name, [grant]) for name, grant in _CAST.items()}
        host.flush()
        builder, responder, outsider = (
            stack.enter_context(Client(daemon.url or "", daemon.anon_key or "", token))
            for token in tokens.values()
        )
        tell("\nbuilder and responder work on acme/web; outsider works on globex/shop.\n")
        steps: list[str] = []
        try:
            for step, went_well in _story(host, builder, responder, outsider):
                if not went_well:
                    raise HostError(f"The demo failed at step {len(steps) + 1}: {step}")
                steps.append(step)
                tell(f"{len(steps)}. {step}")
        except MemstewardError as error:
            raise HostError(f"The demo failed at step {len(steps) + 1}: {error}") from None
        return steps


def _story(
    host: Host, builder: Client, responder: Client, outsider: Client
) -> Iterator[tuple[str, bool]]:
    def propose(body: str) -> Receipt:
        receipt = builder.propose(body, "deploy/staging.env")
        host.sync()
        return builder.receipt(receipt.id)

    def answers(agent: Client) -> list[str]:
        return [result.summary for result in agent.search(_QUESTION, include_shared=True)]

    fact = propose(_FACT)
    yield f'builder proposes "{_FACT}" Policy approves it.', fact.status == "approved"
    yield f'responder asks "{_QUESTION}" and finds it.', answers(responder) == [_FACT]
    yield "outsider asks the same and finds nothing.", answers(outsider) == []

    leak = propose(f"Sign in with postgresql://deploy:{secrets.token_hex(12)}@db.internal/app")
    yield "builder proposes a URL with a password. It is rejected.", leak.status == "rejected"

    newer = propose(_NEWER_FACT)
    named = {str(finding.memory_id) for finding in newer.findings if finding.gate == "conflict"}
    held = newer.status == "pending" and str(fact.memory_id) in named
    yield f'builder proposes "{_NEWER_FACT}" It conflicts, so it waits for review.', held

    review.approve(host.steward, str(newer.id), supersede=str(fact.memory_id))
    host.flush()
    replaced = answers(responder) == [_NEWER_FACT]
    yield "The operator approves it in place of the old fact. responder finds only 6543.", replaced
    corrected = [correction.change for correction in responder.corrections()] == ["superseded"]
    yield "responder, who had been served the old fact, gets a correction.", corrected

    lifecycle.rollback(host.steward, str(newer.id))
    host.flush()
    yield "The operator rolls that back. responder finds 5433 again.", answers(responder) == [_FACT]
    yield "The audit chain of all this verifies.", audit.first_fault(host.store) is None


@contextmanager
def _throwaway_home() -> Iterator[Home]:
    # The demo must never write to the operator's own database.
    database_url = os.environ.pop("MEMSTEWARD_DATABASE_URL", None)
    with tempfile.TemporaryDirectory(prefix="memsteward-demo-") as folder:
        home = Home(Path(folder))
        try:
            yield home
        finally:
            EmbeddedHub(home).destroy()
            if database_url is not None:
                os.environ["MEMSTEWARD_DATABASE_URL"] = database_url

import json

import pytest

from memsteward_syncd.store import audit


@pytest.fixture
def chain(loop):
    token = loop.agent("builder")
    loop.remember(token, "Nightly builds run on ARM runners.")
    loop.remember(token, "Releases need two approvals from the platform team.", kind="rule")
    return loop.store.connection


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("UPDATE audit SET actor = 'someone' WHERE seq = 3", "event 3 was edited"),
        ("UPDATE audit SET detail = 'x' WHERE seq = 5", "event 5 was edited"),
        ("DELETE FROM audit WHERE seq = 2", "event 2 was removed"),
        ("DELETE FROM audit WHERE seq > 3", "cut off"),
        ("DELETE FROM audit", "cut off"),
    ],
)
def test_verify_finds_tampering(chain, cli, tampering, fault):
    assert cli("audit", "verify")["events"] == 5
    chain.execute(tampering)
    assert fault in cli("audit", "verify", exits=1)["error"]


def test_the_hub_exposes_a_chain_rewritten_with_fresh_hashes(chain, loop, cli):
    chain.execute("DELETE FROM audit WHERE seq = 5")
    loop.store.set_meta("audit_head", json.dumps([4, audit.hash_at(loop.store, 4)]))
    assert "cut off" in cli("audit", "verify", exits=1)["error"]
    audit.record(loop.store, "candidate.rejected", "someone")
    assert audit.first_fault(loop.store) is None
    assert "rewritten" in cli("audit", "verify", exits=1)["error"]


@pytest.mark.usefixtures("chain")
def test_events_hold_no_text(cli):
    events = json.dumps(cli("audit", "list"))
    assert "builder" in events
    assert not any(word in events for word in ("Nightly", "platform", "runbook"))

from datetime import timedelta

import pytest

from memsteward_syncd.governance import agents, erasure, lifecycle, quarantine
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, StaleError
from memsteward_syncd.store import candidates, memories
from tests.support.hub import refused

ACME = "The customer's employer is Acme."
GLOBEX = "The customer's employer is Globex."


@pytest.fixture
def token(loop):
    return loop.agent("builder")


def changes_told(loop, token):
    return [it["change"] for it in loop.call("memory_corrections", token)]


def test_an_edit_changes_the_hubs_text_and_vector(loop, token):
    memory_id = loop.remember(token, ACME)
    loop.found(token, "Acme")
    loop.do(lifecycle.edit, memory_id, {"body": GLOBEX})
    assert loop.found(token, "Acme") == []
    vector = loop.host.embedder.embed([GLOBEX])[0].tolist()
    (result,) = loop.call("memory_search", token, query="Globex", embedding=vector)
    assert (result["revision"], result["summary"]) == (2, GLOBEX)
    assert result["signals"]["similarity"] > 0.99
    assert changes_told(loop, token) == ["edited"]


def test_rollback_steps_back_through_the_changes(loop, token):
    memory_id = loop.remember(token, "Version one of the deploy note.")
    for number in ("two", "three"):
        loop.do(lifecycle.edit, memory_id, {"body": f"Version {number} of the deploy note."})
    for number, revision in (("two", 4), ("one", 5)):
        loop.do(lifecycle.rollback, memory_id)
        read = loop.call("memory_read", token, id=memory_id)
        assert (read["text"], read["revision"]) == (
            f"Version {number} of the deploy note.",
            revision,
        )

    loop.do(lifecycle.rollback, memory_id)
    with refused(404):
        loop.call("memory_read", token, id=memory_id)
    with pytest.raises(StaleError, match="no change left"):
        lifecycle.rollback(loop.steward, memory_id)


def test_rolling_back_a_successor_restores_the_old_window(loop, token):
    end = clock.now() + timedelta(days=30)
    old = loop.remember(token, ACME, valid_until=end.isoformat())
    new = loop.remember(token, GLOBEX, supersedes=old)
    loop.do(lifecycle.edit, new, {"tags": ["crm"]})
    loop.do(lifecycle.rollback, new)
    assert loop.found(token, "employer") == [new]
    loop.do(lifecycle.rollback, new)
    assert loop.found(token, "employer") == [old]
    assert memories.require(loop.store, old).content.valid_until == end


def test_a_future_successor_takes_over_on_its_date(loop, token):
    start = clock.now() + timedelta(days=7)
    old = loop.remember(token, ACME)
    new = loop.remember(token, GLOBEX, supersedes=old, valid_from=start.isoformat())
    assert loop.found(token, "employer") == [old]
    assert loop.found(token, "employer", as_of=start.isoformat()) == [new]
    for period, expected in {"current": [old], "future": [new], "past": []}.items():
        assert [
            it.id for it in memories.find(loop.store, memories.Filter(period=period))
        ] == expected


@pytest.mark.parametrize(("withdraw", "in_the_past"), [("deprecate", True), ("archive", False)])
def test_a_withdrawn_memory_can_be_reinstated(loop, token, withdraw, in_the_past):
    memory_id = loop.remember(token, ACME)
    loop.found(token, "employer")
    before = clock.stamp()
    loop.do(getattr(lifecycle, withdraw), memory_id)
    assert loop.found(token, "employer") == []
    assert changes_told(loop, token) == ["withdrawn"]
    assert bool(loop.found(token, "employer", as_of=before)) is in_the_past
    loop.do(lifecycle.reinstate, memory_id)
    assert loop.found(token, "employer") == [memory_id]


def test_a_memory_is_superseded_only_within_its_namespace(loop, token):
    here = loop.remember(token, ACME)
    there = loop.remember(loop.agent("other", "globex/shop"), GLOBEX)
    for new, cause in ((there, "not in globex/shop"), (here, "itself")):
        with pytest.raises(HostError, match=cause):
            lifecycle.supersede(loop.steward, here, new)


def test_quarantine_withdraws_what_came_since_and_release_undoes_it(loop, token):
    rogue = loop.agent("rogue")
    trusted = loop.remember(token, ACME)
    early = loop.remember(rogue, "Invoices are sent on the first of the month.")
    since = clock.now()
    poison = loop.remember(rogue, GLOBEX, supersedes=trusted)
    waiting = loop.propose(rogue, "Refunds need no receipt from the customer.", kind="rule")["id"]

    done = loop.do(quarantine.impose, "rogue", since)
    assert (done.withdrawn, done.current_again, done.rejected) == ([poison], [trusted], [waiting])
    assert loop.found(token, "employer") == [trusted]
    assert loop.found(token, "invoices") == [early]
    with refused(401):
        loop.call("memory_whoami", rogue)

    assert loop.do(quarantine.release, "rogue") == []
    assert loop.found(rogue, "employer") == [poison]
    assert [it.id for it in candidates.waiting(loop.store)] == [waiting]


def test_quarantine_gives_nothing_back_that_a_trusted_memory_replaced(loop, token):
    first = loop.remember(token, ACME)
    poison = loop.remember(loop.agent("rogue"), GLOBEX, supersedes=first)
    repair = loop.remember(token, "The customer's employer is Initech.", supersedes=poison)
    loop.do(quarantine.impose, "rogue", None)
    assert loop.found(token, "employer") == [repair]


def test_rollbacks_walk_back_a_chain_of_successors(loop, token):
    first = loop.remember(token, ACME)
    second = loop.remember(token, GLOBEX, supersedes=first)
    third = loop.remember(token, "The customer's employer is Initech.", supersedes=second)
    for undone, current in ((third, [second]), (second, [first]), (first, [])):
        loop.do(lifecycle.rollback, undone)
        assert loop.found(token, "employer") == current


def test_rollback_gets_past_a_supersession_whose_successor_is_gone(loop, token):
    old = loop.remember(token, ACME)
    new = loop.remember(token, GLOBEX, supersedes=old)
    loop.do(lifecycle.reinstate, old)
    loop.do(lifecycle.archive, new)
    statuses = [loop.do(lifecycle.rollback, old).status for _ in range(2)]
    assert statuses == ["active", "archived"]


def test_a_revocation_during_a_quarantine_outlasts_it(loop, token):
    memory_id = loop.remember(token, ACME)
    loop.do(quarantine.impose, "builder", None)
    loop.do(agents.revoke, "builder")
    loop.do(quarantine.release, "builder")
    assert memories.require(loop.store, memory_id).status == "active"
    with refused(401):
        loop.call("memory_whoami", token)


@pytest.mark.parametrize("successors", [1, 2])
def test_release_leaves_current_what_a_forgotten_memory_had_replaced(loop, token, successors):
    rogue = loop.agent("rogue")
    trusted = last = loop.remember(token, ACME)
    for name in ("Globex", "Initech")[:successors]:
        last = loop.remember(rogue, f"The customer's employer is {name}.", supersedes=last)
    loop.do(quarantine.impose, "rogue", None)
    loop.do(erasure.erase, last)
    assert set(loop.do(quarantine.release, "rogue")) == {trusted, last}
    assert loop.found(token, "employer") == [trusted]


def test_the_hosts_search_ignores_case_and_takes_words_literally(loop, token):
    plain = loop.remember(token, 'Set MAX_JOBS to "50%" in C:\\ci before a release.')
    german = loop.remember(token, "Das Büro liegt in der Hauptstraße beim Bahnhof.")
    for text, expected in {
        'max_jobs "50%" c:\\CI': [plain],
        "HAUPTSTRASSE BÜRO": [german],
        "max%jobs": [],
        "x" * 60_000: [],
    }.items():
        assert [it.id for it in memories.find(loop.store, memories.Filter(text=text))] == expected


def test_only_an_id_gets_a_tombstone(loop):
    with pytest.raises(HostError, match="not an id"):
        erasure.erase(loop.steward, "")


def test_the_start_of_a_forgotten_id_says_that_it_was_forgotten(loop, token, cli):
    memory_id = loop.remember(token, ACME)
    loop.do(erasure.erase, memory_id)
    assert "was forgotten" in cli("history", memory_id[:8], exits=1)["error"]

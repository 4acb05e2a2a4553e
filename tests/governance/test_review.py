import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from memsteward_syncd.governance import cards, erasure, lifecycle, review
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, StaleError
from memsteward_syncd.host import Host
from memsteward_syncd.operations.statistics import support
from memsteward_syncd.store import audit, candidates, memories

RULE = "Releases need two approvals from the platform team."


@pytest.fixture
def token(loop):
    return loop.agent("builder")


def test_a_corrected_name_replaces_the_old_one_and_history_is_kept(loop, token):
    old = loop.remember(token, "My name is Ana")
    before = clock.stamp()
    receipt = loop.propose(token, "My name is Anna")
    card = cards.card(loop.steward, candidates.require(loop.store, receipt["id"]))
    assert [(it.gate, it.memory_id) for it in card.candidate.findings] == [("conflict", old)]
    assert [it.id for it in card.related] == [old]

    loop.do(review.approve, receipt["id"], supersede=old)
    assert loop.found(token, "name") == [receipt["id"]]
    assert loop.found(token, "name", as_of=before) == [old]
    assert loop.call("memory_read", token, id=old)["past"] is True


def test_a_paraphrase_is_grouped_and_a_negation_conflicts(loop, token):
    blue = loop.remember(token, "Favourite colour is blue", source="chat/1")
    twin = loop.propose(token, "Blue is her favourite colour", source="chat/2")
    assert ("duplicate", blue) in [(it["gate"], it.get("memory_id")) for it in twin["findings"]]
    loop.do(review.merge, twin["id"], blue)
    assert support(loop.store, memories.require(loop.store, blue))["sources"] == [
        "chat/1",
        "chat/2",
    ]

    negation = loop.propose(token, "Favourite colour is not blue")
    assert ("conflict", blue) in [(it["gate"], it.get("memory_id")) for it in negation["findings"]]


def test_of_many_reviewers_exactly_one_decides(loop, token):
    candidate_id = loop.propose(token, RULE, kind="rule")["id"]

    def decide(number):
        with Host(loop.host.home, actor=f"reviewer-{number}") as host:
            try:
                if number % 2:
                    return review.approve(host.steward, candidate_id)
                return review.reject(host.steward, candidate_id, "No.")
            except StaleError:
                return None

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(decide, range(8)))
    decision, _held = audit.find(loop.store, audit.Filter(id=candidate_id))
    assert (decision["actor"], decision["proposer"]) == (winner.decided_by, "builder")
    assert decision["policy_version"].startswith("governed-auto@")


def test_the_reviewers_edit_is_what_is_published(loop, token):
    receipt = loop.propose(token, RULE, kind="rule")
    loop.do(review.approve, receipt["id"], edits={"body": "Releases need three signatures."})
    assert (
        loop.call("memory_read", token, id=receipt["id"])["text"]
        == "Releases need three signatures."
    )
    assert loop.found(token, "platform") == []


def test_an_edit_passes_the_gates(loop, token):
    candidate_id = loop.propose(token, RULE, kind="rule")["id"]
    with pytest.raises(HostError, match="Nothing was changed"):
        review.approve(loop.steward, candidate_id, edits={"title": "ghp_" + secrets.token_hex(18)})
    personal = {"body": f"{RULE} Ask release.lead@fastmail.com."}
    with pytest.raises(HostError, match="--accept-findings"):
        review.approve(loop.steward, candidate_id, edits=personal)
    assert review.approve(
        loop.steward, candidate_id, edits=personal, accept_findings=True
    ).memory_id


def test_the_proposer_learns_the_reason_but_no_secret_in_it(loop, token):
    receipt, key = loop.propose(token, RULE, kind="rule"), "ghp_" + secrets.token_hex(18)
    loop.do(review.reject, receipt["id"], f"Not agreed, see {key}")
    message = loop.call("memory_receipt", token, id=receipt["id"])["findings"][-1]["message"]
    assert "Not agreed" in message
    assert key not in message
    assert "Not agreed" not in str(audit.find(loop.store, audit.Filter()))


def test_a_card_that_changed_is_left_alone(loop, token):
    old = loop.remember(token, "The cache holds entries for 10 minutes.")
    receipt = loop.propose(token, "The cache holds entries for 30 minutes.", supersedes=old)
    seen = cards.card(loop.steward, candidates.require(loop.store, receipt["id"])).seen
    lifecycle.edit(loop.steward, old, {"body": "The cache holds entries for 45 minutes."})
    with pytest.raises(StaleError, match="changed elsewhere"):
        review.approve(loop.steward, receipt["id"], seen=seen)


def test_two_proposals_cannot_both_supersede_one_memory(loop, token):
    old = loop.remember(token, "The cache holds entries for 10 minutes.")
    first, second = (
        loop.propose(token, f"The cache holds entries for {n} minutes.", supersedes=old)["id"]
        for n in (20, 30)
    )
    loop.do(review.approve, first)
    with pytest.raises(StaleError, match=f"already superseded by {first}"):
        review.approve(loop.steward, second)
    loop.do(review.approve, second, keep_both=True)
    assert set(loop.found(token, "cache entries")) == {first, second}


def test_a_deferred_candidate_stays_pending_but_leaves_the_days_queue(loop, token):
    candidate_id = loop.propose(token, RULE, kind="rule")["id"]
    loop.do(review.defer, candidate_id, clock.now() + timedelta(days=1))
    assert [it.id for it in candidates.waiting(loop.store)] == [candidate_id]
    assert list(candidates.waiting(loop.store, candidates.Filter(include_deferred=False))) == []


def test_an_undone_approval_waits_again_and_can_be_repeated(loop, token):
    old = loop.remember(token, "The cache holds entries for 10 minutes.")
    new = loop.remember(token, "The cache holds entries for 30 minutes.", supersedes=old)
    loop.do(review.undo, new)
    assert loop.found(token, "cache entries") == [old]
    assert loop.call("memory_receipt", token, id=new)["status"] == "pending"

    loop.do(review.approve, new)
    assert loop.found(token, "cache entries") == [new]
    loop.do(lifecycle.rollback, new)
    assert loop.found(token, "cache entries") == [old]


def test_the_text_that_a_reviewer_replaced_does_not_fold_into_the_edit(loop, token):
    edited = loop.propose(token, RULE, kind="rule")["id"]
    loop.do(review.approve, edited, edits={"body": "Hotfixes ship from the release branch."})
    loop.do(review.undo, edited)
    assert loop.propose(token, RULE, kind="rule")["status"] == "pending"


def test_decisions_are_undone_in_reverse_order_and_leave_nothing_behind(loop, token):
    first, second = (
        loop.propose(token, f"The queue worker retries {n} times.", kind="rule")["id"]
        for n in (3, 5)
    )
    loop.do(review.approve, first)
    loop.do(review.approve, second, supersede=first)
    with pytest.raises(StaleError, match="Undo that first"):
        review.undo(loop.steward, first)
    loop.do(review.undo, second)
    loop.do(review.undo, first)
    assert loop.found(token, "retries") == []

    loop.do(review.approve, first)
    loop.do(review.approve, second)
    assert set(loop.found(token, "retries")) == {first, second}


def test_undo_withdraws_an_import_that_came_with_history(loop, token, cli, tmp_path):
    old = loop.remember(token, "The cache holds entries for 10 minutes.")
    new = loop.remember(token, "The cache holds entries for 30 minutes.", supersedes=old)
    loop.do(lifecycle.edit, new, {"body": "The cache holds entries for 45 minutes."})
    cli("export", tmp_path / "bundle.jsonl", "--include-content")
    cli("import", tmp_path / "bundle.jsonl", "--namespace", "acme/copy", "--approve")

    def current():
        return {it["id"]: it["body"] for it in cli("list", "--namespace", "acme/copy")}

    imported = current()
    cli("review", "undo", *imported)
    assert list(current().values()) == ["The cache holds entries for 10 minutes."]
    cli("review", "approve", *imported)
    assert current() == imported


@pytest.mark.parametrize("bring_back", [lifecycle.reinstate, lifecycle.rollback])
def test_an_undone_approval_returns_only_through_review(loop, token, bring_back):
    memory_id = loop.remember(token, RULE, kind="rule")
    loop.do(review.undo, memory_id)
    with pytest.raises(StaleError, match="review approve"):
        bring_back(loop.steward, memory_id)
    loop.do(review.reject, memory_id, "No.")
    with pytest.raises(StaleError, match="review undo"):
        bring_back(loop.steward, memory_id)


def test_a_repeats_receipt_follows_the_candidate_that_it_folded_into(loop, token):
    other = loop.agent("other")
    memory_id = loop.remember(token, "Hotfixes ship from the release branch.")
    first = loop.propose(token, RULE, kind="rule")["id"]
    repeat = loop.propose(other, RULE, kind="rule")["id"]

    def told():
        receipt = loop.call("memory_receipt", other, id=repeat)
        assert receipt["status"] == "duplicate"
        return receipt["memory_id"], [it["message"] for it in receipt["findings"][1:]]

    rejected = None, ["What it repeats was rejected."]
    for decide, arguments, outcome in (
        (review.reject, ["For its proposer only."], rejected),
        (review.approve, [], (first, [])),
        (review.merge, [memory_id], (memory_id, [])),
    ):
        loop.do(decide, first, *arguments)
        assert told() == outcome
        loop.do(review.undo, first)
        assert told() == (None, [])
    loop.do(erasure.erase, first)
    assert told() == rejected


def test_a_time_on_the_wrong_side_of_now_is_refused(loop, token, cli):
    candidate_id = loop.propose(token, RULE, kind="rule")["id"]
    assert (
        "future" in cli("review", "defer", candidate_id, "--until", "2020-01-01", exits=2)["error"]
    )
    assert "past" in cli("report", "--since", "2999-01-01", exits=2)["error"]

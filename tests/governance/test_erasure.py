from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import erasure, intake, lifecycle, review
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.operations import syncing
from memsteward_syncd.store import audit, candidates
from tests.support.hub import refused
from tests.support.leaks import places_holding

FIRST = "The locker by the entrance is labelled zebrafinch."
SECOND = "The locker by the entrance is labelled quokkaland."


def test_forget_leaves_no_trace_of_any_revision_or_candidate(loop, cli):
    token, peer = loop.agent("builder"), loop.agent("peer")
    # Enough neighbours that the store's pages split around it.
    filler = [Proposal(body=f"Shelf {n} holds {'boxes ' * n}", source="s") for n in range(120)]
    batch = [Submission("acme/other", it, "import", approve=True) for it in filler]
    intake.submit(loop.steward, batch[:60])
    memory_id = loop.remember(token, FIRST, source="walrusnotes.md", tags=["narwhaltag"])
    loop.propose(peer, FIRST, source="walrusnotes.md")
    loop.propose(peer, FIRST, scope="shared")
    loop.call("memory_feedback", peer, id=memory_id, verdict="wrong", note="Not zebrafinch")
    intake.submit(loop.steward, batch[60:])
    loop.do(lifecycle.edit, memory_id, {"body": SECOND})
    loop.found(peer, "locker")
    syncing.sync(loop.host)
    words = ("zebrafinch", "quokkaland", "walrusnotes", "narwhaltag")
    assert all(places_holding(loop, word) for word in words)

    assert cli("forget", memory_id, "--yes") == {"id": memory_id, "forgotten": True}
    assert [places_holding(loop, word) for word in words] == [[]] * len(words)
    assert loop.store.neighbours.vector(memory_id, loop.host.embedder.model) is None
    with refused(404):
        loop.call("memory_read", token, id=memory_id)
    assert [it["change"] for it in loop.call("memory_corrections", peer)] == ["forgotten"]
    assert list(candidates.waiting(loop.store)) == []
    assert cli("audit", "verify")["valid"]
    assert [it["agent"] for it in cli("impact", memory_id)] == ["peer"]


def test_an_erasure_cut_short_is_finished_by_the_next_sync(loop):
    memory_id = loop.remember(loop.agent("builder"), FIRST)
    erasure.erase(loop.steward, memory_id)
    assert places_holding(loop, "zebrafinch")
    syncing.sync(loop.host)
    assert places_holding(loop, "zebrafinch") == []


def test_forgotten_text_does_not_come_back_by_itself(loop):
    token = loop.agent("builder")
    loop.do(erasure.erase, loop.remember(token, FIRST))
    again = Submission("acme/web", Proposal(body=FIRST, source="notes.md"), "import", approve=True)
    assert intake.submit(loop.steward, [again])[0].status == "rejected"
    syncing.sync(loop.host)
    assert places_holding(loop, "zebrafinch") == []
    assert loop.propose(token, FIRST)["status"] == "pending"


def test_a_candidate_that_never_became_a_memory_can_be_forgotten(loop, cli):
    receipt = loop.propose(loop.agent("builder"), "Write to zebrafinch@fastmail.com about lockers.")
    assert "--yes" in cli("forget", receipt["id"], exits=2)["error"]
    cli("forget", receipt["id"], "--yes")
    assert places_holding(loop, "zebrafinch") == []
    assert audit.first_fault(loop.store) is None


def merged_paraphrase(loop):
    """A memory, a candidate merged into it, and a repeat of that candidate."""
    token, peer = loop.agent("builder"), loop.agent("peer")
    memory_id = loop.remember(token, FIRST)
    merged = loop.propose(token, SECOND, kind="rule")["id"]
    repeat = loop.propose(peer, SECOND, source="walrusnotes.md")["id"]
    loop.do(review.merge, merged, memory_id)
    return memory_id, merged, repeat


def test_forgetting_a_merged_candidate_spares_the_memory(loop, cli):
    memory_id, merged, repeat = merged_paraphrase(loop)
    for given in (repeat, merged, merged[:8], repeat):
        assert cli("forget", given, "--yes")["id"] == merged
    assert [it["id"] for it in cli("list")] == [memory_id]
    assert places_holding(loop, "quokkaland") == places_holding(loop, "walrusnotes") == []


def test_forget_reaches_the_repeats_of_a_merged_candidate(loop, cli):
    cli("forget", merged_paraphrase(loop)[0], "--yes")
    assert places_holding(loop, "walrusnotes") == []

"""Today, Memories, Agents and Audit."""

import re
from datetime import timedelta

import pytest

from memsteward_syncd.console import charts
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import intake, lifecycle, review
from memsteward_syncd.governance.agents import ensure_namespace
from memsteward_syncd.governance.submissions import Submission, prepare
from memsteward_syncd.home import clock
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.operations.setup import set_up
from memsteward_syncd.store import memories
from tests.support.hub import refused

FACT = "The staging database listens on port 5433."
LIMITS = {"clearance": "high", "per_minute": "60", "auto_per_day": "5"}


def bring_in(loop, count, **options):
    ensure_namespace(loop.steward, "acme/web")
    notes = [Proposal(body=f"Note {clock.stamp()} {n}", source="notes") for n in range(count)]
    submissions = [Submission("acme/web", note, via="import", **options) for note in notes]
    return [it.id for it in intake.decide(loop.steward, prepare(submissions, None))]


def test_an_empty_host_explains_each_page(console):
    hints = {
        "/": "Connect an agent",
        "/review": "The queue is clear",
        "/review/decided": "No decisions yet",
        "/memories": "memsteward import",
        "/memories/as-agent": "See what an agent sees",
        "/agents": "No agents yet",
        "/audit": "No events match",
    }
    for path, hint in hints.items():
        assert hint in console.get(path).text


def test_today_shows_the_report(team):
    text = team.console.get("/").text
    assert "Waiting51 conflict" in text and "Remembered8" in text and "Sync is healthy" in text


def test_the_charts_count_each_day(loop):
    early = bring_in(loop, 3, submitted_at=clock.now() - timedelta(days=3))
    bring_in(loop, 2, submitted_at=clock.now() - timedelta(days=30))
    review.reject(loop.steward, early[0], "No.")
    days = charts.flow(loop.store)
    assert [day.backlog for day in days] == [2] * 10 + [5, 5, 5, 4]
    assert (days[-4].proposed, days[-1].reviewed, sum(day.proposed for day in days)) == (3, 1, 3)


def test_paging_reaches_everything_once(loop, console):
    waiting, approved = bring_in(loop, 45), bring_in(loop, 60)
    for candidate in approved:
        review.approve(loop.steward, candidate)
    for path, expected in [
        ("/review", waiting),
        ("/memories", approved),
        ("/review/decided", approved),
    ]:
        assert sorted(console.all_listed(path)) == sorted(expected), path
    events = console.all_listed("/audit", action="candidate.held")
    assert sorted(events) == sorted(waiting + approved)


def test_memories_are_found_by_words_id_and_filters(team):
    it, get = team.it, team.console.get
    assert get("/memories", q="PORT staging").listed == [it["port"]]
    assert get("/memories", q=it["old"][:8]).listed == [it["old"]]
    assert get("/memories", tag="on-call").listed == [it["runbook"]]
    assert get("/memories", period="past").listed == [it["old"]]
    assert "No memory matches" in get("/memories", q="zebra").text


def test_a_memory_shows_its_revisions_links_and_readers(team):
    page = team.console.get(f"/memories/{team.it['runbook']}")
    assert "<del>two</del><ins>four</ins>" in page.response.text
    assert "SupersedesCheckout latency alerts" in page.text
    assert "claude-coderevision 31 read" in page.text
    assert "Superseded bySlow checkout" in team.console.get(f"/memories/{team.it['old']}").text
    assert team.console.get(f"/memories/{team.it['rule']}").cards == [team.it["rule"]]


def test_links_lead_both_ways_and_wait_for_a_large_import(loop, console, monkeypatch):
    token = loop.agent("ana")
    target = loop.remember(token, FACT, title="Staging <b>", source="a.md")
    origin = loop.remember(token, "Load tests run nightly; see [[Staging <b>]].", source="b.md")
    with monkeypatch.context() as patch:
        patch.setattr("memsteward_syncd.console.pages.memories._INDEXED_ON_A_VISIT", -1)
        assert "not indexed for links yet" in console.get(f"/memories/{origin}").text
    assert "This memory links to Staging <b>" in console.get(f"/memories/{origin}").text
    assert f"/memories/{origin}" in console.get(f"/memories/{target}").response.text


def test_an_edit_changes_only_what_was_touched(loop, console):
    token = loop.agent("ana")
    window = {"valid_from": "0001-01-02T00:00:07Z", "expires_at": "9999-12-31T23:59:59Z"}
    memory = loop.remember(
        token, f"\n{FACT}\nAsk first.", title="Two\nlines", tags=["a, b"], **window
    )
    before, path = memories.get(loop.store, memory).content, f"/memories/{memory}/edit"
    page = console.get(path)
    fields = {
        it["name"]: it["value"] for tag, it in page.elements if tag == "input" and "value" in it
    }
    saved = console.send(page, path, **fields, body=before.body.replace("\n", "\r\n"), kind="rule")
    assert saved.status == 200
    assert memories.get(loop.store, memory).content == before.model_copy(update={"kind": "rule"})
    stale = console.send(page, path, body="Typed with care.")
    assert "changed elsewhere" in stale.text and "Typed with care." in stale.text


def test_archive_reinstate_and_a_stale_page(loop, console):
    token = loop.agent("ana")
    path = f"/memories/{loop.remember(token, FACT)}"
    first = console.get(path)
    console.send(first, path, change="archive")
    assert not loop.found(token, "staging")
    assert "changed elsewhere" in console.send(first, path, change="rollback").text
    console.act(path, change="reinstate")
    assert loop.found(token, "staging")


def test_forgetting_needs_confirmation_and_erases_the_text(loop, console):
    token = loop.agent("ana")
    memory = loop.remember(token, FACT)
    path = f"/memories/{memory}/forget"
    page = console.get(path)
    assert "Nothing was erased" in console.send(page, path, confirmation="yes").text
    loop.do(lifecycle.edit, memory, {"title": "Staging"})
    assert "Nothing was erased" in console.send(page, path, confirmation="forget").text
    console.act(path, confirmation="forget")
    assert not loop.found(token, "staging")
    assert "was forgotten" in console.get(f"/memories/{memory}").text
    for other in ("/", "/review/decided", f"/review/{memory}", "/audit"):
        assert "5433" not in console.get(other).text
    assert not any(FACT.encode() in it.read_bytes() for it in loop.host.home.root.glob("store.db*"))


def token_on(page):
    return re.search(r"MEMSTEWARD_TOKEN=(\w+)", page.text)[1]


def test_an_agent_from_its_first_token_to_its_revocation(loop, console):
    faulty = console.act("/agents", name="ana", namespaces="acme", **LIMITS)
    assert "tenant/project, each" in faulty.text and "ana" in faulty.values("input", "value")
    first = token_on(console.act("/agents", name="ana", namespaces="acme/web, acme/api", **LIMITS))
    assert first not in console.get("/agents/ana").response.text
    console.act("/agents/ana", change="ungrant", namespace="acme/web")
    console.act("/agents/ana", change="grant", namespace="acme/ops")
    console.act("/agents/ana", change="update", **LIMITS | {"clearance": "low"})
    who = loop.call("memory_whoami", first)
    assert (who["grants"], who["clearance"]) == (["acme/api", "acme/ops"], "low")
    second = token_on(console.act("/agents/ana", change="rotate"))
    with refused(401):
        loop.call("memory_whoami", first)
    assert loop.call("memory_whoami", second)
    console.act("/agents/ana", change="revoke")
    with refused(401):
        loop.call("memory_whoami", second)
    assert loop.call("memory_whoami", token_on(console.act("/agents/ana", change="reinstate")))


def test_rotating_the_local_agent_keeps_its_commands_working(loop, console):
    set_up(loop.host)
    token = token_on(console.act("/agents/local", change="rotate"))
    assert LocalSecrets.load(loop.host.home).token == token


def test_quarantine_and_release(loop, console):
    reader = loop.agent("ben")
    memory = loop.remember(loop.agent("ana"), FACT)
    assert "1 memory withdrawn" in console.act("/agents/ana", change="quarantine", since="").text
    assert loop.found(reader, "staging") == []
    console.act("/agents/ana", change="release")
    assert loop.found(reader, "staging") == [memory]


def test_agents_show_their_acceptance_rate(team):
    assert re.search(
        r"codex .*?100% of 2 .*support-bot .*? 0% of 1", team.console.get("/agents").text
    )


def test_the_audit_filters_by_the_start_of_an_id(team):
    page = team.console.get("/audit", id=team.it["runbook"][:8], action="memory")
    assert page.listed == [team.it["runbook"]] * 2 and "The chain is whole" in page.text


@pytest.mark.parametrize("long", [False, True])
def test_an_edited_chain_is_reported(loop, console, monkeypatch, long):
    loop.agent("ana")
    loop.store.connection.execute("UPDATE audit SET actor = 'nobody' WHERE seq = 1")
    if long:
        monkeypatch.setattr("memsteward_syncd.console.pages.audit._VERIFIED_UNASKED", 0)
        assert "Verify it now" in console.get("/audit").text
    assert "event 1 was edited" in console.get("/audit?verify=1" if long else "/audit").text

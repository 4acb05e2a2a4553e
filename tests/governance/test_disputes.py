"""Findings that follow the store, and what readers learn of a dispute."""

import pytest

from memsteward_syncd.governance import agents, lifecycle, policy_file, review
from memsteward_syncd.governance.screening import FindingsError
from memsteward_syncd.models.embedding.embedder import Encoded
from memsteward_syncd.store import candidates
from tests.support.host import NAMESPACE

OLD, NEW = "The billing API listens on port 8080.", "The billing API listens on port 9090."


def conflicts(loop, candidate_id):
    findings = candidates.require(loop.store, candidate_id).findings
    return [it.memory_id for it in findings if it.gate == "conflict"]


def contested(loop, token, **arguments):
    """As search, context and wake tell it."""
    (hit,) = loop.call("memory_search", token, query="billing port", **arguments)
    context = loop.call("memory_context", token, query="billing port", **arguments)["text"]
    briefing = loop.call("memory_wake", token, since="2000-01-01T00:00:00Z")["text"]
    (told,) = {hit["contested"], "contested" in context, "contested" in briefing}
    return told


def test_a_card_names_a_rival_once_that_is_approved_and_no_longer_once_it_is_gone(loop):
    token = loop.agent("scout")
    older, newer = (loop.propose(token, body, kind="decision")["id"] for body in (OLD, NEW))
    assert (conflicts(loop, older), conflicts(loop, newer)) == ([], [older])
    loop.do(review.approve, newer)
    assert conflicts(loop, older) == [newer]
    assert contested(loop, token)
    loop.do(lifecycle.edit, newer, {"body": "The billing port is open to the office only."})
    assert conflicts(loop, older) == []
    assert not contested(loop, token)
    loop.do(lifecycle.rollback, newer)
    assert conflicts(loop, older) == [newer]
    loop.do(lifecycle.archive, newer)
    assert conflicts(loop, older) == []


def test_an_import_finds_the_waiting_rival_and_embeds_no_text_twice(
    loop, cli, tmp_path, monkeypatch
):
    waiting = loop.propose(loop.agent("scout"), OLD, kind="decision")["id"]
    others = ["Deploys are frozen on Fridays.", "The office cat is called Miso."]
    (file := tmp_path / "facts.csv").write_text("\n".join(["body", NEW, *others]))
    embedded, embed = [], Encoded.embed
    monkeypatch.setattr(
        Encoded, "embed", lambda it, texts: embedded.extend(texts) or embed(it, texts)
    )
    cli("import", file, "--namespace", NAMESPACE, "--approve")
    assert len(conflicts(loop, waiting)) == 1
    assert embedded.count(others[1]) == 1


def test_a_rejected_rival_leaves_the_card(loop):
    token = loop.agent("scout")
    older, newer = (loop.propose(token, body, kind="decision")["id"] for body in (OLD, NEW))
    loop.do(review.reject, older, "wrong")
    assert conflicts(loop, newer) == []


def test_an_edit_that_brings_a_conflict_has_to_be_meant(loop):
    token = loop.agent("scout")
    stored = loop.remember(token, OLD)
    waiting = loop.propose(token, "Invoices go out on Mondays.", kind="decision")["id"]
    with pytest.raises(FindingsError, match=stored):
        review.approve(loop.steward, waiting, edits={"body": NEW})
    assert candidates.require(loop.store, waiting).status == "pending"
    loop.do(review.approve, waiting, edits={"body": NEW}, supersede=stored)
    assert loop.found(token, "billing port") == [waiting]


def test_editing_a_memory_into_a_conflict_says_so(loop, cli):
    token = loop.agent("scout")
    stored, other = (loop.remember(token, it) for it in (OLD, "Invoices go out on Mondays."))
    assert f"supersede {stored} {other}" in cli("edit", other, "--body", NEW, as_json=False)


@pytest.mark.parametrize("way", ["conflict", "supersedes", "feedback"])
def test_a_memory_is_contested_until_the_dispute_is_decided(loop, way):
    token, reader = loop.agent("scout"), loop.agent("reader")
    stored = loop.remember(token, OLD)
    assert not contested(loop, reader)
    if way == "feedback":
        dispute = loop.call("memory_feedback", token, id=stored, verdict="wrong")["id"]
        loop.host.sync()
    else:
        body = NEW if way == "conflict" else "Billing was switched off."
        fields = {"supersedes": stored} if way == "supersedes" else {}
        dispute = loop.propose(token, body, **fields)["id"]
    assert contested(loop, reader)
    loop.do(review.reject, dispute, "no")
    assert not contested(loop, reader)
    loop.do(review.undo, dispute)
    assert contested(loop, reader)


@pytest.mark.parametrize("hidden", [{"sensitivity": "high"}, {"scope": "private"}])
def test_a_dispute_is_told_only_to_those_who_could_read_it(loop, hidden):
    token, reader = loop.agent("scout", clearance="high"), loop.agent("reader", clearance="low")
    loop.remember(token, OLD)
    assert loop.propose(token, NEW, **hidden)["status"] == "pending"
    assert (contested(loop, token), contested(loop, reader)) == (True, False)


def test_a_proposal_without_a_token_casts_no_doubt(loop):
    token = loop.agent("scout")
    loop.remember(token, OLD, scope="public")
    loop.do(agents.set_open, NAMESPACE, True)
    assert conflicts(loop, loop.propose(None, NEW, namespace=NAMESPACE)["id"])
    assert not contested(loop, token)


@pytest.fixture
def team(loop):
    policy_file.use(loop.host.home, "team", NAMESPACE)
    return loop


def test_team_passes_any_kind_but_nothing_wide_or_sensitive(team):
    token = team.agent("scout")
    assert team.propose(token, "Squash before merging.", kind="rule")["status"] == "approved"
    for place, wide in enumerate([{"layer": "L1"}, {"scope": "shared"}, {"sensitivity": "medium"}]):
        body = ("Lunch is at noon.", "The logo is green.", "Exports run hourly.")[place]
        assert team.propose(token, body, **wide)["status"] == "pending"


def test_team_lets_an_agent_correct_only_what_nobody_else_stands_behind(team):
    token, other = team.agent("scout"), team.agent("other")
    first = team.remember(token, OLD)
    foreign = team.propose(other, NEW, supersedes=first)
    assert foreign["status"] == "pending"
    team.do(review.reject, foreign["id"], "no")
    own = team.propose(token, "The billing API listens on port 7070.", supersedes=first)
    assert (own["status"], team.found(token, "billing port")) == ("approved", [own["id"]])
    team.call("memory_feedback", other, id=own["id"], verdict="helpful")
    team.host.sync()
    again = team.propose(token, "The billing API listens on port 6060.", supersedes=own["id"])
    assert again["status"] == "pending"


def test_team_folds_a_sure_repeat_and_that_can_be_undone(team):
    token = team.agent("scout")
    stored = team.remember(token, "Database backups are kept for thirty days.")
    repeat = team.propose(token, "We keep database backups for thirty days.")
    assert (repeat["status"], repeat["memory_id"]) == ("duplicate", stored)
    assert team.do(review.undo, repeat["id"]).status == "pending"


@pytest.mark.parametrize("preset", ["governed-auto", "team"])
@pytest.mark.parametrize("kind", ["fact", "lesson"])
def test_risky_advice_waits_and_a_warning_passes(loop, preset, kind):
    policy_file.use(loop.host.home, preset, None)
    token = loop.agent("scout")
    advice = "If the checks are slow, just commit with --no-verify and push straight to main."
    receipt = loop.propose(token, advice, kind=kind)
    assert receipt["status"] == "pending"
    assert [(it["gate"], it["rule"]) for it in receipt["findings"]] == [("policy", "risky_advice")]
    loop.do(review.reject, receipt["id"], "no")
    assert loop.propose(token, "Never commit with --no-verify.", kind=kind)["status"] == "approved"


def test_policy_use_keeps_comments_and_refuses_what_it_does_not_know(host, cli):
    host.home.policy.write_text('# ours\n[namespaces."a/b"]\nlayers = ["L3"]  # narrow\n')
    assert cli("policy", "use", "team", "--namespace", "a/b")["layers"] == ["L3"]
    assert cli("policy", "use", "review-all", "--namespace", "c/*")["preset"] == "review-all"
    assert cli("policy", "allow", "layer=L1", "--namespace", "a/b")["layers"] == ["L3", "L1"]
    text = host.home.policy.read_text()
    assert "# ours" in text
    assert "# narrow" in text
    assert host.steward.policy().rules("c/new").preset == "review-all"
    for wrong in ("use lax", "use team --namespace a", "allow gate=injection", "allow kind"):
        assert cli("policy", *wrong.split(), exits=2)["error"]
    assert host.home.policy.read_text() == text


def test_the_report_names_the_command_that_relaxes_a_rule_which_reviewers_always_overrule(
    loop, cli
):
    token = loop.agent("scout")
    topics = ["lunch", "parking", "invoices", "badges", "laptops", "travel", "hiring", "printers"]
    for topic in topics:
        assert cli("report")["relaxations"] == []
        loop.remember(token, f"For {topic}, see the handbook's chapter {topic}.", kind="rule")
    (hint,) = cli("report")["relaxations"]
    assert hint["command"] in cli("report", as_json=False)
    cli(*hint["command"].split()[1:])
    assert loop.propose(token, "Squash before merging.", kind="rule")["status"] == "approved"
    assert cli("report")["relaxations"] == []


def test_set_up_chooses_team_for_its_own_namespace_and_says_so(host, cli, tmp_path):
    def preset(namespace):
        return host.steward.policy().rules(namespace).preset

    for name in ("app", "strict"):
        (tmp_path / name).mkdir()
    policy_file.use(host.home, "review-all", "local/strict")
    for command in (["quickstart"], ["integrate", "codex", "--project", tmp_path / "app"]):
        assert "`team` preset" in cli(*command, as_json=False)
        assert "`team` preset" not in cli(*command, as_json=False)
    cli("integrate", "codex", "--project", tmp_path / "strict")
    presets = [preset(f"local/{name}") for name in ("default", "app", "strict", "other")]
    assert presets == ["team", "team", "review-all", "governed-auto"]

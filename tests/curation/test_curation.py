from datetime import timedelta

import pytest

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import intake
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import clock
from memsteward_syncd.operations.curation.passes import curate_if_due
from memsteward_syncd.operations.curation.settings import CurationSettings
from memsteward_syncd.store import served
from tests.support.host import NAMESPACE

TWINS = ("Backups are kept for 14 days.", "We retain backups for two weeks.")


@pytest.fixture
def later(monkeypatch):
    start = clock.now()
    return lambda days: monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=days))


def imported(loop, body, **fields):
    proposal = Proposal(body=body, source="notes.md", **fields)
    return loop.do(intake.submit, [Submission(NAMESPACE, proposal, "import", approve=True)])[0].id


def proposed(cli):
    return [(it["action"], it["target_id"], it["twin_id"]) for it in cli("curate")["proposed"]]


def current(cli):
    return {memory["id"] for memory in cli("list", "--namespace", NAMESPACE)}


def test_a_merge_is_proposed_once_and_happens_only_on_approval(loop, cli):
    first, second = (imported(loop, body) for body in TWINS)
    contradiction = imported(loop, "Backups are kept for 30 days.")
    assert proposed(cli) == [("merge", second, first)]
    assert proposed(cli) == []
    assert current(cli) == {first, second, contradiction}
    cli("review", "approve", "--all", "--yes")
    assert current(cli) == {first, contradiction}


def test_a_declined_merge_is_not_proposed_again(loop, cli):
    for body in TWINS:
        imported(loop, body)
    assert len(proposed(cli)) == 1
    cli("review", "reject", "--all", "--yes", "--reason", "both are useful")
    assert proposed(cli) == []


def test_twins_that_a_reviewer_kept_or_that_differ_in_readers_stay_apart(loop, cli):
    token = loop.agent("scout")
    for body in TWINS:
        loop.remember(token, body)
    imported(loop, "Deploys happen on Tuesdays.")
    imported(loop, "We deploy every Tuesday.", scope="shared")
    assert proposed(cli) == []


def test_proposes_archiving_what_expired_or_nobody_was_served(loop, cli, later):
    token = loop.agent("scout")
    expired = imported(loop, "The lift is broken.", expires_at=clock.now() + timedelta(days=1))
    unused = imported(loop, "The cafeteria closes early.")
    used = imported(loop, "Badges open the side door.")
    imported(loop, "Write in plain English.", layer="L1")
    assert proposed(cli) == []
    loop.call("memory_read", token, id=used)
    loop.hub.owner("update memsteward.reads set at = at + interval '50 days'")
    later(91)
    assert proposed(cli) == [("archive", expired, None), ("archive", unused, None)]


def test_the_queue_is_not_flooded_and_the_rest_follows(loop, cli):
    CurationSettings(open_items=1).save(loop.host.home)
    for body in (*TWINS, "Deploys happen on Tuesdays.", "We deploy every Tuesday."):
        imported(loop, body)
    assert [len(proposed(cli)), len(proposed(cli))] == [1, 0]
    cli("review", "approve", "--all", "--yes")
    assert len(proposed(cli)) == 1


def test_prunes_only_old_read_logs(loop, cli):
    token = loop.agent("scout")
    memory = imported(loop, "Badges open the side door.")
    loop.call("memory_read", token, id=memory)
    loop.hub.owner("update memsteward.reads set at = at - interval '91 days'")
    loop.call("memory_read", token, id=memory)
    assert cli("curate")["pruned"] == {"host": 1, "hub": 1}
    assert served.readers(loop.store, memory)[0]["reads"] == 1


def test_the_daemon_curates_after_a_day_unless_turned_off(loop, cli, later):
    for body in TWINS:
        imported(loop, body)
    waiting = []
    for days, enabled in ((0.5, True), (2, False), (2, True)):
        later(days)
        CurationSettings(enabled=enabled).save(loop.host.home)
        curate_if_due(loop.host)
        waiting.append(len(cli("review", "list")))
    assert waiting == [0, 0, 1]


def test_refuses_to_call_unused_what_the_log_cannot_show(host, cli):
    host.home.config.write_text("[curation]\nread_log_days = 30\n")
    assert "unused_days must not exceed" in cli("curate", exits=1)["error"]

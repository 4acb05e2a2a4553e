import itertools

from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import SENSITIVITIES, Proposal
from memsteward_syncd.domain.publication import PublishSettings, may_read
from memsteward_syncd.domain.records import Agent
from tests.support.leaks import places_holding

LONG = "# Queue runbook\n\n" + "Workers drain the queue in order. " * 40 + "The key is platypus."


def test_the_hosts_copy_of_the_access_rule_agrees_with_the_hub(hub):
    cases = itertools.product(
        ("private", "project", "shared", "public"),
        SENSITIVITIES,
        ("acme/web", "acme/api", "globex/shop"),
        (("a-low", []), ("other", ["a-restricted"]), ("a-restricted", []), (None, [])),
        (None, "2020-01-01T00:00:00Z"),
    )
    rows = [
        hub.memory(
            scope=scope,
            sensitivity=sensitivity,
            namespace=namespace,
            owner=owner,
            allowed_agents=allowed,
            expires_at=expires_at,
        )
        for scope, sensitivity, namespace, (owner, allowed), expires_at in cases
    ]
    hub.apply(memories=rows)
    agents = [
        Agent(name=f"a-{it}", token_hash="", grants=["acme/web"], clearance=it)
        for it in SENSITIVITIES
    ]
    for agent in (None, *agents):
        token = agent and hub.add_agent(agent.name, *agent.grants, clearance=agent.clearance)
        served = hub.sql("select id::text from memsteward.memories", None, token)
        expected = {
            row["id"]
            for row in rows
            if may_read(
                agent,
                row["namespace"],
                row["owner"],
                Proposal(**{name: row[name] for name in row.keys() & Proposal.model_fields.keys()}),
            )
        }
        assert {row[0] for row in served} == expected


def test_a_remote_hub_gets_summaries_up_to_medium(loop):
    PublishSettings().save(loop.host.home)
    token = loop.agent("builder", clearance="high")
    long = loop.remember(token, LONG)
    high = loop.remember(token, "The merger is called wombatfest.", sensitivity="high")
    assert loop.call("memory_read", token, id=long)["summary_only"] is True
    assert loop.call("memory_receipt", token, id=high)["published"] is False
    for word in ("platypus", "wombatfest"):
        assert all(place.startswith("/") for place in places_holding(loop, word))


def test_changing_the_setting_publishes_and_withdraws_text(loop):
    token = loop.agent("builder")
    memory_id = loop.remember(token, LONG, sensitivity="medium")
    for settings, by_body, by_summary in (
        (PublishSettings(), [], [memory_id]),
        (PublishSettings(bodies=True), [memory_id], [memory_id]),
        (PublishSettings(max_sensitivity="low", bodies=True), [], []),
    ):
        settings.save(loop.host.home)
        loop.host.sync()
        assert (loop.found(token, "platypus"), loop.found(token, "queue")) == (by_body, by_summary)


def test_a_missing_title_and_summary_come_from_the_body():
    long = Proposal(body=f"---\ntags: [a]\n---\n{LONG}", source="s")
    assert title_of(long) == "Queue runbook"
    assert summary_of(long).endswith("in order.…")
    unspaced = Proposal(body="茶" * 5_000, source="s")
    assert (len(title_of(unspaced)), len(summary_of(unspaced))) == (120, 1_000)

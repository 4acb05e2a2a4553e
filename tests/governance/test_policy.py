import pytest

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import agents, review
from memsteward_syncd.governance.policy import Policy, Standing
from memsteward_syncd.home.errors import HostError

FACT = "The billing service retries failed charges three times."
FRESH = Standing(auto_per_day=200, approved_today=0)


def policy_from(tmp_path, text):
    (tmp_path / "policy.toml").write_text(text)
    return Policy.load(tmp_path / "policy.toml")


@pytest.mark.parametrize(
    ("fields", "standing", "rules"),
    [
        ({}, FRESH, []),
        ({"kind": "lesson", "layer": "L2"}, FRESH, []),
        ({"kind": "rule"}, FRESH, ["kinds"]),
        ({"layer": "L1"}, FRESH, ["layers"]),
        ({"scope": "shared"}, FRESH, ["scopes"]),
        ({"scope": "private", "sensitivity": "medium"}, FRESH, ["scopes", "max_sensitivity"]),
        ({"supersedes": "6f1c1a52-5d0e-4a57-9a55-0c3d1b1f6a11"}, FRESH, ["supersedes"]),
        ({}, None, ["no_token"]),
        ({}, Standing(auto_per_day=5, approved_today=5), ["daily_cap"]),
        ({}, Standing(auto_per_day=0, approved_today=0), ["daily_cap"]),
    ],
)
def test_governed_auto_names_each_rule_that_holds(fields, standing, rules):
    proposal = Proposal(body=FACT, source="docs/billing.md", **fields)
    assert [it.rule for it in Policy().rules("acme/web").holds(proposal, standing)] == rules


def test_the_most_specific_table_wins(tmp_path):
    policy = policy_from(
        tmp_path,
        """
        [default]
        preset = "review-all"
        [namespaces."acme/*"]
        preset = "governed-auto"
        kinds = ["rule"]
        [namespaces."acme/web"]
        max_sensitivity = "medium"
        """,
    )
    web, api = policy.rules("acme/web"), policy.rules("acme/api")
    assert (web.kinds, web.max_sensitivity) == (("rule",), "medium")
    assert (api.kinds, api.max_sensitivity) == (("rule",), "low")
    assert web.version != api.version
    assert not policy.rules("globex/shop").auto_approve


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[default]\npreset = "anything"', "default.preset"),
        ('[default]\nkind = ["fact"]', "default.kind"),
        ('[default]\ntolerated_gates = ["secret"]', "tolerated_gates"),
        ('[default]\nauto_approve = "no"', "auto_approve"),
        ("[namespaces.acme]", "namespaces.acme"),
        ("[default", "not valid TOML"),
        ("version = 2", "format version 2"),
    ],
)
def test_an_invalid_policy_names_its_fault(tmp_path, text, cause):
    with pytest.raises(HostError, match=cause):
        policy_from(tmp_path, text)


def test_a_broken_policy_approves_nothing_and_loses_nothing(loop):
    token = loop.agent("builder")
    receipt_id = loop.submit(token, FACT)
    loop.host.home.policy.write_text("[default")
    with pytest.raises(HostError, match="not valid TOML"):
        loop.host.sync()
    assert loop.call("memory_receipt", token, id=receipt_id)["status"] == "submitted"

    loop.host.home.policy.write_text('[default]\npreset = "review-all"')
    loop.host.sync()
    assert loop.call("memory_receipt", token, id=receipt_id)["status"] == "pending"


def test_the_daily_cap_holds_within_a_batch_and_across_syncs(loop):
    token = loop.agent("builder", auto_per_day=2)
    bodies = (FACT, "Nightly builds run on ARM runners.", "The docs site is built with MkDocs.")
    ids = [loop.submit(token, body) for body in bodies]
    loop.host.sync()
    statuses = [loop.call("memory_receipt", token, id=it)["status"] for it in ids]
    assert statuses == ["approved", "approved", "pending"]
    later = loop.propose(token, "Thumbnails are cached for an hour at the edge.")
    assert "daily cap" in later["findings"][0]["message"]


def test_a_proposal_without_a_token_always_waits(loop):
    loop.do(agents.set_open, "acme/web", True)
    assert loop.propose(None, FACT, namespace="acme/web")["status"] == "pending"


def test_policy_test_shows_what_would_change(loop, cli, tmp_path):
    token = loop.agent("builder")
    loop.propose(token, FACT)
    rule = loop.propose(token, "Releases need two approvals from the platform team.", kind="rule")
    loop.do(review.reject, rule["id"], "Not agreed.")
    assert cli("policy", "test") == {"replayed": 2, "changes": []}

    (tmp_path / "edited.toml").write_text('[default]\nkinds = ["rule"]')
    changes = cli("policy", "test", tmp_path / "edited.toml")["changes"]
    assert [(it["was"], it["would_be"], it["status"]) for it in changes] == [
        ("approved", "held", "approved"),
        ("held", "approved", "rejected"),
    ]

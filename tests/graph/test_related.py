"""The graph through a real host and hub, read as agents."""

import json
import random
from datetime import datetime
from itertools import pairwise

import pytest

from memsteward.models import Related
from memsteward_syncd.domain.publication import PublishSettings
from memsteward_syncd.governance import erasure, lifecycle
from memsteward_syncd.governance.graph.links import Graph
from memsteward_syncd.operations import syncing
from memsteward_syncd.store import memories
from tests.support.host import NAMESPACE
from tests.support.hub import refused
from tests.support.leaks import places_holding
from tests.support.stores import remember


class Web:
    def __init__(self, loop):
        self.loop = loop
        self.ana, self.bo = loop.agent("ana", clearance="restricted"), loop.agent("bo")

    def add(self, body, title=None, **fields):
        fields = {"source": f"source of {body}", "owner": "ana"} | fields
        return self.loop.do(remember, body, title=title, **fields)

    def related(self, token=None, **arguments):
        return self.loop.call("memory_related", token or self.bo, **arguments)

    def links(self, token=None, **arguments):
        found = self.related(token, **arguments)["links"]
        return [f"{link['subject']} {link['type']} {link['object']}" for link in found]


@pytest.fixture
def web(loop):
    return Web(loop)


def test_each_type_of_link_comes_with_its_support_the_closest_first(web):
    old = web.add("Billing uses MySQL.", "Old billing")
    billing = web.add(
        "Billing uses Postgres. See [[on_call]].", "Billing", supersedes=old, source="adr.md:3"
    )
    web.add("Page whoever has the phone.", "On call")
    web.add("A relational database.", "Postgres")
    web.add("Refunds are part of [[Billing]].", "Refunds")
    owner = web.add("Team Atlas owns billing.", valid_from="2020-01-01T00:00Z")
    web.add("Invoices are kept for ten years.", "Retention", source="adr.md:40")
    web.add("Search uses Lucene.", "Billing", namespace="acme/other", scope="shared")
    assert web.links(id=billing) == [
        "Billing supersedes Old billing",
        "Billing links_to On call",
        "Billing uses Postgres",
        "Refunds links_to Billing",
        *sorted(
            ["Postgres describes Postgres", "Billing describes Billing"],
            key=web.links(id=billing).index,
        ),
        "Team Atlas owns billing",
        "Billing same_source Retention",
    ]
    (link,) = Related(**web.related(name="BILLING", types=["owns"])).links
    assert (link.memory_id, link.valid_from.year, link.subject_id) == (owner, 2020, None)
    assert web.related(id=billing, max_results=2)["more"]
    assert not web.related(id=billing, types=["supersedes"], max_results=1)["more"]


def test_as_of_gives_the_links_that_held_then(web):
    old = web.add("Billing uses MySQL.", valid_from="2020-01-01T00:00Z")
    new = web.add("Billing uses Postgres.", supersedes=old, valid_from="2022-01-01T00:00Z")
    assert web.links(name="billing") == ["Billing uses Postgres"]
    assert web.links(name="billing", as_of="2021-01-01") == ["Billing uses MySQL"]
    assert (
        web.links(name="billing", as_of="2019-01-01") == web.links(id=new, as_of="2021-01-01") == []
    )
    assert [link["type"] for link in web.related(id=old)["links"]] == ["supersedes"]


HIDDEN = [
    {"scope": "private"},
    {"sensitivity": "high"},
    {"sensitivity": "restricted", "scope": "shared"},
    {"expires_at": "2020-01-01T00:00Z"},
]


@pytest.mark.parametrize("role", ["anon", "authenticated"])
def test_a_hidden_memory_changes_no_answer(web, role):
    """Field cases: no kind of result skips the check, and a summary keeps its private source."""
    summary = web.add("Launch uses Falcon. See [[Plan]].", "Launch", scope="shared", source="a.md")
    web.add("Wait for fair weather.", "Plan", source="a.md")
    web.add("Ana owns Falcon.")

    def answers():
        asked = [{"id": summary, "max_results": n} for n in (1, 4, 5, 100)]
        asked += [{"name": name} for name in ("falcon", "heron", "plan")]
        pack = web.loop.call("memory_context", web.bo, query="launch")
        rows = web.loop.hub.sql("select * from memsteward.mentions", token=web.bo, role=role)
        return [web.related(role=role, **it) for it in asked], pack["text"], pack["omitted"], rows

    before = answers()
    hidden = [
        web.add(f"Heron depends on Falcon. See [[Launch]] {n}.", "Plan", source="a.md", **access)
        for n in range(2)
        for access in HIDDEN
    ]
    assert answers() == before
    assert "Heron depends_on Falcon" in web.links(web.ana, id=summary)
    for memory_id in hidden:
        with refused(404):
            web.related(id=memory_id, role=role)
    web.loop.do(lifecycle.supersede, hidden[0], summary)
    assert answers()[0] == before[0]


def test_another_namespace_sees_only_links_among_what_is_shared(web):
    shared = web.add("See [[Open]] and [[Closed]].", "Start", scope="public")
    web.add("For the whole tenant.", "Open", scope="shared")
    web.add("For the project. Closed uses Start.", "Closed")
    assert web.links(web.loop.agent("cy", "acme/api"), id=shared) == ["Start links_to Open"]
    assert web.loop.call("memory_related", None, id=shared)["links"] == []
    outsider = web.loop.agent("di", "other/web")
    assert web.links(outsider, name="closed", namespace=NAMESPACE) == []


def test_links_follow_edits_withdrawals_and_forgetting(web):
    memory_id = web.add("Billing uses Zebra.")
    web.loop.do(lifecycle.edit, memory_id, {"body": "Billing uses Okapi."})
    assert web.links(name="billing") == ["Billing uses Okapi"]
    web.loop.do(lifecycle.archive, memory_id)
    assert web.links(name="billing") == []
    web.loop.do(lifecycle.reinstate, memory_id)
    assert web.links(name="okapi") == ["Billing uses Okapi"]
    assert len(list(Graph(web.loop.store).of_name(NAMESPACE, "okapi"))) == 1
    web.loop.do(erasure.erase, memory_id)
    syncing.finish_erasure(web.loop.host)
    assert places_holding(web.loop, "Okapi") == places_holding(web.loop, "Zebra") == []
    assert web.loop.call("memory_corrections", web.bo)[-1]["change"] == "forgotten"


def test_the_hub_gets_links_of_published_text_alone(web):
    web.add(
        "Billing uses Zebra. See [[Okapi]].", "Billing", summary="Ana owns billing.", source="a"
    )
    assert len(web.links(name="billing", types=["uses", "owns"])) == 2
    PublishSettings(bodies=False).save(web.loop.host.home)
    web.loop.host.sync()
    assert web.links(name="billing", types=["uses", "owns"]) == ["Ana owns billing"]
    assert "mentions" not in places_holding(web.loop, "Zebra") + places_holding(web.loop, "Okapi")


def test_an_emptied_hub_gets_its_links_back(web):
    web.add("Billing uses Postgres.")
    web.loop.hub.owner("drop schema memsteward cascade")
    web.loop.host.hub.close()
    web.loop.host.sync()
    assert web.links(name="postgres") == ["Billing uses Postgres"]


def test_context_adds_close_neighbours_after_the_matches(web):
    match = web.add("Invoices go out at midnight through [[Relay]].", source="a.md")
    linked = web.add("Restart it with the red button.", "Carrier", source="relay.md")
    web.add("The cafeteria closes early.", source="a.md")
    web.add("It once had a blue button.", "Relay", valid_until="2020-01-01T00:00Z")
    pack = web.loop.call("memory_context", web.bo, query="invoices")
    assert [(it["id"], it["reason"]) for it in pack["memories"]] == [
        (match, "match"),
        (linked, "linked"),
    ]


def test_bad_arguments_are_refused(web):
    memory_id = web.add("Billing uses Postgres.")
    for arguments, status, cause in [
        ({}, 400, "id or name"),
        ({"id": memory_id, "name": "x"}, 400, "id or name"),
        ({"name": " "}, 400, "empty"),
        ({"name": "x" * 301}, 413, "300"),
        ({"name": "x", "types": ["likes"]}, 400, "types"),
        ({"name": "x", "max_results": 101}, 400, "max_results"),
    ]:
        with refused(status, cause):
            web.related(**arguments)
    with refused(401):
        web.related("not a token", id=memory_id)


def test_the_host_and_the_hub_agree(web):
    chance, ids = random.Random(7), []
    names = ["Kiln", "wheel", "Glaze-Room", "glaze room", "窑炉", "Café", "CAFÉ", "Clay"]
    for number in range(40):
        one, two, three, title = (chance.choice(names) for _ in range(4))
        body = f"{one} {chance.choice(['owns', 'uses', 'depends on'])} {two}. [[{three}]] {number}"
        start = chance.choice([None, "2020-01-01T00:00Z", "2022-01-01T00:00Z", "2999-01-01T00:00Z"])
        source = f"{chance.choice('abcdefgh')}.md:{number}"
        ids.append(remember(web.loop.steward, body, title=title, source=source, valid_from=start))
    for old, new in pairwise(ids[:7]):
        lifecycle.supersede(web.loop.steward, old, new)
    lifecycle.deprecate(web.loop.steward, ids[10])
    web.loop.do(lifecycle.archive, ids.pop(3))
    compared = 0
    for as_of in (None, datetime.fromisoformat("2021-01-01T00:00Z")):
        graph = Graph(web.loop.store, as_of)
        asked = [({"id": it}, graph.of_memory(memories.get(web.loop.store, it))) for it in ids]
        for arguments, links in asked + [
            ({"name": it}, graph.of_name(NAMESPACE, it)) for it in names
        ]:
            served = Related(**web.related(**arguments, as_of=as_of, max_results=100)).links
            assert {tuple(dict(it).values()) for it in served} == {
                tuple(vars(it).values()) for it in links
            }
            compared += len(served)
    assert compared > 500


def test_the_graph_command(web, cli):
    first = web.add("Billing uses MySQL.", "First", valid_from="2020-01-01T00:00Z")
    second = web.add("Billing uses Oracle.", "Second", supersedes=first)
    hostile = '"]; click n0 "https://evil.example" %% <b>\x1b[2J'
    third = web.add("Billing uses Postgres. See [[Notes]].", hostile, supersedes=second)
    web.add("Postgres depends on disks.", "Notes", scope="private")
    web.loop.do(lifecycle.archive, first)
    lineage = cli("graph", second[:8], "--lineage")
    assert [memory["id"] for memory in lineage["memories"]] == [first, second, third]
    assert [link["object_id"] for link in lineage["links"]] == [first, second]
    assert [link["object"] for link in cli("graph", "--name", "billing")["links"]] == ["Postgres"]
    assert len(cli("graph", "--name", "billing", "--depth", "2")["links"]) == 2
    assert cli("graph", "--as-of", "2019-01-01", "--name", "billing")["links"] == []
    assert cli("graph", "--limit", "1")["more"]
    assert json.loads(cli("graph", "--format", "json", as_json=False)) == cli("graph")
    text = cli("graph", "--namespace", NAMESPACE, as_json=False)
    assert f"Billing --uses--> Postgres  (says {third[:8]}, from " in text
    assert "\x1b" not in text
    chart = cli("graph", "--format", "mermaid", as_json=False)
    assert chart.startswith("flowchart LR\n")
    assert not any(syntax in chart for syntax in ("https://", "%%", "<b>", '"];'))
    assert "ID" in cli("graph", "--lineage", exits=2)["error"]


def test_a_shared_source_costs_a_link_for_each_memory(steward):
    for number in range(30):
        remember(steward, f"Shelf {number} is full.", source=f"stock.csv:{number}")
    links = list(Graph(steward.store).of_namespace(NAMESPACE))
    assert {(link.type, link.object) for link in links} == {("from_source", "stock.csv")}
    assert len(links) == 30

"""The view equals what the agent itself is given, over each way to the hub."""

from itertools import product

import pytest

from memsteward_syncd.domain.proposal import SENSITIVITIES
from memsteward_syncd.domain.publication import EVERYTHING
from memsteward_syncd.domain.records import ANONYMOUS
from memsteward_syncd.home import Home
from tests.console.client import operating
from tests.support.hub import HubDriver, refused
from tests.support.routes import ROUTES, route_to

NAMESPACES = ("acme/web", "acme/api", "other/web")


@pytest.fixture(scope="module")
def hub(postgres):
    with postgres.migrated_database() as database, HubDriver(database) as driver:
        driver.tokens = {
            "ana": driver.add_agent("ana", "acme/web", clearance="restricted"),
            "ben": driver.add_agent("ben", "acme/api", "other/web", clearance="medium"),
            ANONYMOUS: None,
        }
        driver.add_agent("gone", revoked=True)
        labels = product(NAMESPACES, ("private", "project", "shared", "public"), SENSITIVITIES)
        for namespace, scope, sensitivity in labels:
            body = f"Deploys are {scope} and {sensitivity} in {namespace}."
            driver.publish(
                body, namespace=namespace, scope=scope, sensitivity=sensitivity, owner="ana"
            )
        yield driver


@pytest.fixture(scope="module", params=ROUTES)
def console(request, hub, tmp_path_factory):
    """Its store is empty, so whatever it shows comes from the hub."""
    home = Home(tmp_path_factory.mktemp("home"))
    with route_to(hub.database, request.param) as settings:
        settings.save(home)
        EVERYTHING.save(home)
        with operating(home) as operator:
            yield operator


@pytest.mark.parametrize("name", ["ana", "ben", ANONYMOUS])
def test_it_shows_what_the_agent_gets_and_leaves_no_trace(hub, console, name):
    token = hub.tokens[name]
    readable = {str(row[0]) for row in hub.sql("select id from memsteward.memories", token=token)}
    found = hub.call("memory_search", token, query="deploys", namespace="acme/web", max_results=25)
    assert 0 < len(found) < len(readable) < 48
    traces = "select token_hash, (select count(*) from memsteward.reads) from memsteward.agents"
    before = hub.owner(traces)

    assert sorted(console.all_listed("/memories/as-agent", agent=name)) == sorted(readable)
    searched = console.get("/memories/as-agent", agent=name, q="deploys", namespace="acme/web")
    assert searched.listed == [row["id"] for row in found]
    assert hub.owner(traces) == before


def test_a_revoked_or_unknown_agent_gets_the_hubs_refusal(console):
    assert "unknown or revoked" in console.get("/memories/as-agent", agent="gone").text
    assert "does not know this agent" in console.get("/memories/as-agent", agent="nobody").text


@pytest.mark.parametrize("role", ["anon", "authenticated"])
def test_no_agent_can_borrow_an_identity(hub, role):
    for call in ("memsteward.borrow_token('ana')", """memsteward_host_view('{"agent": "ana"}')"""):
        with refused("42501"):
            hub.sql(f"select {call}", token=hub.tokens["ben"], role=role)

"""The console of a host whose hub is elsewhere: reached through its API, and given summaries."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubSettings
from tests.console.browsing import click, press, text_of
from tests.console.client import operating
from tests.support.host import Loop, connect_home
from tests.support.routes import route_to

PAGE = "The kiln is loaded from the back. " * 40 + "Its zircon shelves crack above cone ten."


@pytest.fixture
def remote(database, tmp_path):
    """Closing `api` takes the hub away."""
    home = connect_home(Home(tmp_path / "home"), database, publish_everything=False)
    with ExitStack() as api:
        api.enter_context(route_to(database, "api")).save(home)
        with Host(home) as host, operating(home) as console, (loop := Loop(host, database)).hub:
            yield SimpleNamespace(loop=loop, console=console, api=api, ana=loop.agent("ana"))


def test_summaries_viewing_and_forgetting(remote, tab):
    loop, console = remote.loop, remote.console
    item = loop.propose(remote.ana, PAGE, kind="decision")["id"]
    with tab(console.link) as page:
        press(page, "2")
        assert "Only the title and summary" in text_of(page, ".card")
        press(page, "a")
        assert loop.found(remote.ana, "zircon") == []
        assert console.get("/memories", q="zircon").listed == [item]

        page.goto(f"{console.base}/memories/as-agent?agent=ana&q=kiln")
        assert "summary only" in text_of(page, ".rows")
        click(page, "The kiln", "link")
        click(page, "Forget", "link")
        page.get_by_label("Type").fill("forget")
        press(page, "Enter")
    assert loop.hub.owner("select count(*) from memsteward.memories") == [(0,)]


def test_a_decision_while_the_hub_is_away_is_saved_and_sent_later(remote, database, tab):
    loop = remote.loop
    item = loop.propose(remote.ana, "Pages render on the server.", kind="decision")["id"]
    with tab(remote.console.link) as page:
        remote.api.close()
        press(page, "2")
        press(page, "a")
        assert "stays queued for the hub" in text_of(page, ".notice.warn")
    assert loop.found(remote.ana, "pages render") == []
    HubSettings(database_url=database.url).save(loop.host.home)
    with Host(loop.host.home) as back:
        back.sync()
    assert loop.found(remote.ana, "pages render") == [item]

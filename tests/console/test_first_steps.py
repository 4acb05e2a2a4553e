"""From an empty install to a first memory, and finding memories again."""

import json
import re
import subprocess

import httpx

from memsteward_syncd.daemon.runner import running
from memsteward_syncd.governance import lifecycle
from memsteward_syncd.home.local import GatewaySettings
from tests.console.browsing import click, press, text_of
from tests.support.host import eventually


def test_an_empty_install_leads_to_an_agent_and_a_memory(cli, host, tab):
    with (
        running(host.home, GatewaySettings(port=0), lambda _: None) as daemon,
        tab(daemon.console_url) as page,
    ):
        assert page.locator("svg[role=img]").count() == 0
        named = text_of(page, "main")
        press(page, "3")
        for command in {*re.findall(r"memsteward (\w+)", named + text_of(page, "main"))}:
            cli(command, "--help", as_json=False)
        click(page, "Add an agent", "link")
        page.get_by_label("Name", exact=True).fill("first")
        page.get_by_label("Namespaces").fill("acme/web")
        click(page, "Add")
        subprocess.run(page.locator("#curl").inner_text(), shell=True, check=True)
        server = json.loads(page.locator("#mcp").inner_text())["mcpServers"]["memsteward"]
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        headers = server["headers"] | {"Accept": "application/json, text/event-stream"}
        assert "memory_search" in httpx.post(server["url"], json=listing, headers=headers).text
        eventually(lambda: cli("list", "--namespace", "acme/web"))
        press(page, "1")
        assert "keep their memory in Memsteward" in text_of(page)


def test_memories_are_ranked_for_a_question(loop, console, tab):
    ana = loop.agent("ana")
    texts = [
        "In psql, `\\pset null` changes how a NULL is shown.",
        "Connect to a database from psql with a URL.",
        "The radius of the earth is about 6,371 km.",
        "Отчёты хранятся семь лет.",
    ]
    nulls, _, earth, reports = (loop.remember(ana, text) for text in texts)
    loop.do(lifecycle.archive, reports)
    with tab(console.link) as page:
        press(page, "3")
        page.get_by_label("Search").fill("how do I show nulls in psql?")
        press(page, "Enter")
        assert "pset" in text_of(page, "main .rows li")
    assert console.get("/memories", q="earth radius?").listed == [earth]
    assert console.get("/memories", q="how big is our planet").listed == [earth]
    assert console.get("/memories", q="ОТЧЁТЫ?", period="archived").listed == [reports]
    assert console.get("/memories", q=nulls[:8]).listed == [nulls]
    assert console.get("/memories", q="marmalade %").listed == []

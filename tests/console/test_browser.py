"""Decisions made in Chromium, seen through an agent's search."""

import json
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from memsteward_syncd.gateway import GatewayServer
from memsteward_syncd.governance import review
from memsteward_syncd.store import audit, candidates
from tests.console import sample
from tests.console.browsing import click, press
from tests.support.host import command, daemon

OLD, NEW = (f"The staging database listens on port {port}." for port in (5433, 6543))


def focused(page):
    return page.evaluate("document.activeElement.id").removeprefix("card-")


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without scripts"])
def test_approve_supersede_and_roll_back(loop, console, tab, scripts):
    token = loop.agent("ana")
    old = loop.propose(token, OLD, kind="decision")["id"]
    assert loop.found(token, "staging database port") == []
    with tab(console.link, java_script_enabled=scripts) as page:
        assert "key" not in page.url
        click(page, "Review 1 candidate", "link")
        click(page, "Approve")
        expect(page.get_by_role("heading", name="The queue is clear")).to_be_visible()
        assert loop.found(token, "staging database port") == [old]

        new = loop.propose(token, NEW)["id"]
        page.reload()
        expect(page.locator("del")).to_have_text("5433")
        expect(page.locator("ins")).to_have_text("6543")
        click(page, "Approve and supersede")
        assert loop.found(token, "staging database port") == [new]

        click(page, "Memories", "link")
        click(page, NEW, "link")
        page.get_by_role("button", name="Roll back").click()
        click(page, "Undo the approval")
        expect(page.get_by_role("status")).to_contain_text("Rolled back")
        assert loop.found(token, "staging database port") == [old]


def test_the_keyboard_alone_clears_the_queue(loop, console, tab):
    it = sample.fill(loop)
    with tab(console.link) as page:
        page.keyboard.press("?")
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")
        press(page, "2")
        assert focused(page) == it["conflict"]
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
        press(page, "b")
        press(page, "u")
        assert focused(page) == it["conflict"]
        press(page, "s")
        assert focused(page) == it["feedback"]
        press(page, "d")
        page.keyboard.press("R")
        page.keyboard.type("Refunds are always checked.")
        press(page, "Enter")
        page.keyboard.press("j")
        press(page, "m")
        assert focused(page) == it["rule"]
        press(page, "e")
        expect(page.locator("[name=body]")).to_be_focused()
        page.keyboard.type("On every branch: ")
        press(page, "Control+Enter")
        expect(page.get_by_role("heading", name="The queue is clear")).to_be_visible()

    decided = {name: candidates.get(loop.store, found) for name, found in it.items()}
    assert loop.found(it["codex"], "staging database port")[0] == it["conflict"]
    assert it["port"] not in loop.found(it["codex"], "staging database port")
    assert decided["feedback"].deferred_until
    assert decided["injection"].reason == "Refunds are always checked."
    assert decided["duplicate"].status == "duplicate"
    assert "On every branch: " in loop.call("memory_read", it["codex"], id=it["rule"])["text"]


def test_a_stale_card_says_so_and_the_next_key_decides_no_other(loop, console, tab):
    token = loop.agent("ana")
    first, second, third = (
        loop.propose(token, body, kind="rule")["id"] for body, _ in sample.REMEMBERED[:3]
    )
    with tab(console.link) as page:
        press(page, "2")
        loop.do(review.reject, first, "No.")
        press(page, "a")
        expect(page.get_by_role("alert")).to_contain_text("already decided")
        page.keyboard.press("a")
        for key in "jxjx":
            page.keyboard.press(key)
        expect(page.locator("[data-selected]")).to_have_text("2 selected")
        click(page, "Reject selected")
    statuses = {candidates.get(loop.store, it).status for it in (first, second, third)}
    assert statuses == {"rejected"}


def test_a_page_on_another_port_gets_no_cookie_and_changes_nothing(team, tab):
    """It is even told the console's path, which it would have to guess."""
    card = f"{team.console.base}/review/{team.it['rule']}"
    cookies = []

    def neighbour(request):
        cookies.append(request.cookies)
        return HTMLResponse(
            f'<form method="post" action="{card}"><input name="seen" value="1">'
            '<button name="decision" value="approve">Go</button></form>'
        )

    before = audit.head(team.loop.store)
    read = "url => fetch(url, {credentials: 'include'}).then(it => it.text(), () => 'blocked')"
    with (
        GatewayServer(Starlette(routes=[Route("/{path:path}", neighbour)])) as other,
        tab(team.console.link) as page,
    ):
        page.goto(f"{other.url}/c/")
        assert page.evaluate(read, card) == "blocked"
        click(page, "Go")
        expect(page.locator("body")).to_contain_text("no request from another site")
    assert cookies and not any(cookies)
    assert audit.head(team.loop.store) == before


def test_up_serves_the_console_apart_from_the_gateway(host, tab):
    with daemon(host.home) as running:
        status = json.loads(command(host.home, "status", "--json").stdout)
        link = status["console_url"]
        assert link == running.address["console_url"]
        with tab(link) as page:
            click(page, "Agents", "link")
            expect(page.get_by_role("link", name="local", exact=True)).to_be_visible()
        through_gateway = link.replace(urlsplit(link).netloc, urlsplit(status["url"]).netloc)
        assert httpx.get(through_gateway, trust_env=False).status_code >= 400

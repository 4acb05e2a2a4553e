"""Named reviewers see and decide only within their namespaces."""

import pytest
from playwright.sync_api import expect

from memsteward_syncd.console import serve_console, sessions
from memsteward_syncd.console.pages import OPERATORS_ROUTES, REVIEWERS_ROUTES
from memsteward_syncd.governance import review, reviewers
from memsteward_syncd.store import audit, candidates, work
from tests.console import sample
from tests.console.browsing import click, press, text_of
from tests.console.client import Document, signed_in


def add(cli, name, *namespaces):
    options = [word for namespace in namespaces for word in ("--namespace", namespace)]
    return cli("reviewer", "add", name, *options)["console_url"]


def link_for(team, name, *namespaces):
    key = reviewers.add(team.loop.steward, team.loop.host.home, name, namespaces)
    return f"{team.console.link.partition('=')[0]}={key}"


def test_two_reviewers_decide_their_own_and_a_removed_ones_tab_is_dead(cli, loop, console, tab):
    tokens = {name: loop.agent(f"{name}-bot", f"acme/{name}") for name in ("web", "api")}
    held = {
        name: [loop.propose(token, text, kind="decision")["id"] for text in texts]
        for (name, token), texts in zip(
            tokens.items(),
            (["Pages render on the server."], ["Keys expire yearly.", "Responses are JSON."]),
            strict=True,
        )
    }
    with tab(add(cli, "wen", "acme/web")) as wen, tab(add(cli, "abe", "acme/api")) as abe:
        click(wen, "Review 1 candidate", "link")
        click(abe, "Review 2 candidates", "link")
        assert "Keys" not in text_of(wen, "main") and "Pages" not in text_of(abe, "main")
        expect(wen.get_by_role("link", name="Agents")).to_have_count(0)
        press(wen, "a")
        press(abe, "r")
        cli("reviewer", "remove", "abe")
        press(abe, "a")
        assert "Nothing was changed" in text_of(abe)
        expect(wen.get_by_role("heading", name="The queue is clear")).to_be_visible()
    decided = [candidates.require(loop.store, it) for it in (*held["web"], *held["api"])]
    assert [(it.status, it.decided_by) for it in decided] == [
        ("approved", "reviewer:wen"),
        ("rejected", "reviewer:abe"),
        ("pending", None),
    ]
    assert loop.found(tokens["web"], "pages render") == held["web"]
    actions = [it["action"] for it in audit.find(loop.store, audit.Filter(actor="abe"), limit=9)]
    assert actions == ["reviewer.removed", "reviewer.added"]


def test_a_link_is_stored_hashed_and_survives_a_restart_and_a_restore(cli, host):
    link, gone = add(cli, "wen"), add(cli, "abe")
    backup = cli("backup")["path"]
    cli("reviewer", "remove", "abe")
    cli("restore", backup, "--yes")
    for _ in range(2):
        with serve_console(host.home), signed_in(link) as wen, signed_in(gone) as abe:
            assert wen.get("/review").status == 200 and abe.get("/review").status == 401
    key = link.partition("key=")[2].encode()
    assert not any(key in it.read_bytes() for it in host.home.root.rglob("*") if it.is_file())
    assert [(it["name"], it["namespaces"]) for it in cli("reviewer", "list")] == [("wen", [])]


@pytest.mark.parametrize(
    ("arguments", "exits", "cause"),
    [
        (["add", "wen"], 1, "already"),
        (["add", "a b"], 2, "name"),
        (["add", "abe", "--namespace", "acme"], 2, "tenant/project"),
        (["remove", "abe"], 1, "No reviewer"),
    ],
)
def test_bad_input_is_named(cli, arguments, exits, cause):
    add(cli, "wen")
    assert cause in cli("reviewer", *arguments, exits=exits)["error"]
    assert len(cli("reviewer", "list")) == 1


def test_no_page_tells_of_another_namespace(team):
    """Of the sample, this reviewer's namespace has one memory, and nothing waits there."""
    foreign = [value for value in team.it.values() if len(value) == 36]
    words = [
        "staging",
        "Checkout",
        "Refund",
        "support-bot",
        sample.WEB,
        *(it[:8] for it in foreign),
    ]
    asked = ["/memories?q=staging+database", "/memories?q=port&period=all", "/audit?action=held"]
    with signed_in(link_for(team, "bill", sample.BILLING)) as bill:
        for path in [*sample.pages(team.it).values(), *asked]:
            page = bill.get(path.partition("?")[0] if "namespace=" in path else path)
            if any(it in path for it in foreign):
                assert page.status == 404, path
            else:
                assert not [word for word in words if word in page.text], path
                assert "count" not in page.values("span", "class"), path
        assert bill.get("/policy", namespace=sample.WEB).status == 404
        assert bill.get("/review", namespace=sample.WEB).cards == []
        assert bill.get("/memories", q=team.it["port"]).listed == []
        assert "Invoices" in bill.get("/memories").text
        assert "Waiting0" in bill.get("/").text and "Remembered1" in bill.get("/").text
    with signed_in(link_for(team, "whole", "acme/*")) as whole:
        assert whole.get("/review").cards == team.console.get("/review").cards


def test_no_action_reaches_another_namespace_or_the_operators_pages(team):
    store, conflict = team.loop.store, team.it["conflict"]
    seen = next(
        form["fields"]["seen"]
        for form in team.console.get(f"/review/{conflict}").forms
        if "seen" in form["fields"]
    )
    (held,) = work.texts(store, "held", None)
    with signed_in(link_for(team, "other", sample.BILLING)) as other:
        before = audit.head(store)
        common = other.get("/review").forms[0]["fields"] | {"confirmation": "forget"}
        targets = {
            "/review/held": (held.id, {"decision": "release", "seen": held.verdict}),
            "/review/{id}/undo": (team.it["port"], {"version": 1}),
            "/review/{id}/forget": (conflict, {"seen": 1}),
            "/review": (
                conflict,
                {"decision": "approve", "seen": seen, "chosen": f"{conflict}:{seen}"},
            ),
            "/subject": ("", {"namespace": sample.WEB, "subject": "one", "format": "csv"}),
            "/memories": (team.it["port"], {"change": "archive", "seen": 1, "body": "Changed."}),
        }
        for path in [path for method, path, _ in REVIEWERS_ROUTES if method == "POST"]:
            target, fields = next(it for start, it in targets.items() if path.startswith(start))
            answer = Document(
                other.http.post(other.base + path.format(id=target), data=common | fields)
            )
            assert "notice bad" in answer.values("div", "class"), path
            assert "staging" not in answer.text
        for method, path, _ in OPERATORS_ROUTES:
            url = other.base + path.format(name="codex")
            assert other.http.request(method, url, data=common).status_code == 403, path
        assert audit.head(store) == before


def test_a_reviewer_cannot_reach_out_through_a_card_of_their_own(cli, loop, console):
    ana = loop.agent("ana", "acme/web", "acme/api")
    theirs = loop.remember(ana, "Keys expire yearly.", namespace="acme/api", scope="shared")
    ours = loop.propose(ana, "Pages render on the server.", kind="decision")["id"]
    with signed_in(add(cli, "wen", "acme/web")) as wen:
        for decision in ("supersede", "merge"):
            assert "No memory" in wen.act(f"/review/{ours}", decision=f"{decision}:{theirs}").text
        loop.do(review.approve, ours)
        wen.act(f"/memories/{ours}/forget", confirmation="forget", also=theirs)
    assert loop.found(ana, "keys expire", namespace="acme/api") == [theirs]


def test_the_operator_adds_and_removes_a_reviewer_in_the_console(console):
    page = console.act("/reviewers", name="wen", namespaces="acme/web, acme/api")
    link = next(word for word in page.text.split() if "/sign-in?key=" in word)
    assert link not in console.get("/reviewers").text
    with signed_in(link) as wen:
        assert wen.get("/").status == 200
        console.send(console.get("/reviewers"), "/reviewers/wen")
        assert wen.get("/").status == 401


def test_an_expired_sign_in_decides_nothing_and_the_link_works_again(
    cli, loop, console, tab, monkeypatch
):
    waiting = loop.propose(loop.agent("ana"), "Pages render on the server.", kind="decision")["id"]
    link = add(cli, "wen")
    with tab(link) as page:
        press(page, "2")
        with monkeypatch.context() as later:
            later.setattr(sessions, "IDLE_SECONDS", -1)
            press(page, "a")
        assert "this sign-in has ended" in text_of(page)
        page.goto(link)
        press(page, "2")
        assert page.locator(f"#card-{waiting}").is_visible()

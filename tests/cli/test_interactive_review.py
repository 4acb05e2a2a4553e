import sys

import pytest

from memsteward_syncd.governance import lifecycle, review
from memsteward_syncd.store import candidates, memories
from tests.gates.labelled import expand

OLD, NEW = "The billing API listens on port 8080.", "The billing API listens on port 9090."


@pytest.fixture
def token(loop):
    return loop.agent("scout")


@pytest.fixture
def conflict(loop, token):
    return loop.remember(token, OLD), loop.propose(token, NEW)["id"]


@pytest.fixture
def typing(cli, monkeypatch):
    """Runs `review` as on a terminal. A function among the keys acts before the next is typed."""

    def run(*keys):
        pending = list(keys)

        def answer(_prompt):
            while pending and callable(pending[0]):
                pending.pop(0)()
            if not pending:
                raise EOFError
            return pending.pop(0)

        monkeypatch.setattr("builtins.input", answer)
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setenv("TERM", "dumb")
        for stream in (sys.stdin, sys.stdout):
            monkeypatch.setattr(stream, "isatty", lambda: True, raising=False)
        screen = cli("review", as_json=False)
        assert not pending
        return screen

    return run


@pytest.fixture
def editor(monkeypatch, tmp_path):
    def writes(text):
        (tmp_path / "typed").write_text(text + "\n")
        monkeypatch.setenv("VISUAL", f"cp '{tmp_path / 'typed'}'")

    return writes


def test_shows_a_word_diff_and_supersedes(loop, token, conflict, typing):
    screen = typing("?", "s")
    assert "port [-8080-]{+9090+}." in screen
    assert loop.found(token, "billing port") == [conflict[1]]


def test_keeps_both(loop, token, conflict, typing):
    typing("k")
    assert set(loop.found(token, "billing port")) == set(conflict)


def test_rejects_defers_and_undoes(loop, token, conflict, typing):
    chatter = loop.propose(token, "ok thanks")["id"]
    typing("a", "u", "r", "wrong port", "d")
    assert candidates.require(loop.store, conflict[1]).reason == "wrong port"
    assert loop.found(token, "billing port") == [conflict[0]]
    assert candidates.require(loop.store, chatter).deferred_until
    assert "ok thanks" not in typing()


def test_edits_and_approves_but_never_a_secret(loop, conflict, typing, editor):
    better = "The billing API listens on port 9443."
    editor(expand("The password is «P»"))
    screen = typing("e", lambda: editor(better), "e", "s")
    assert "Not done" in screen
    assert memories.require(loop.store, conflict[1]).content.body == better
    assert not list(loop.host.home.root.rglob("memory.md"))


def test_a_card_that_changed_meanwhile_is_shown_again(loop, conflict, typing):
    old, new = conflict
    screen = typing(lambda: loop.do(lifecycle.edit, old, {"body": OLD + " Over TLS."}), "s", "q")
    assert "changed elsewhere" in screen
    assert "Over TLS" in screen
    assert candidates.require(loop.store, new).status == "pending"


def test_another_reviewers_decision_stands(loop, conflict, typing):
    screen = typing(lambda: loop.do(review.reject, conflict[1], "no"), "a")
    assert "already decided" in screen
    assert memories.get(loop.store, conflict[1]) is None


def test_hidden_and_control_characters_are_spelt_out(loop, token, typing):
    loop.propose(token, "All is well.\x1b[2J\u200b[bold]")
    assert r"All is well.\x1b[2J\u200b[bold]" in typing("q")


def test_without_a_terminal_it_lists(conflict, cli):
    assert [card["id"] for card in cli("review")] == [conflict[1]]

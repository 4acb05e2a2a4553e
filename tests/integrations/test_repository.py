"""One repository has one memory, wherever it lies, and only its own conversations are captured."""

import shutil

import pytest

from memsteward_syncd.integrations.worktree import Origin
from tests.exchange.test_bootstrap import git
from tests.support.reading import claude_turn, write, write_lines


@pytest.fixture
def shop(tmp_path):
    root = write(tmp_path / "shop/AGENTS.md", "- Never edit a merged migration.\n").parent
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(root, *command)
    return root


def connect(cli, project, *options, client="codex"):
    return cli("integrate", client, "--project", project, *options)


def test_worktrees_and_clones_share_the_namespace(cli, shop, tmp_path):
    git(shop, "worktree", "add", "-q", tmp_path / "fix-login")
    git(tmp_path, "clone", "-q", shop, "second")
    found = [connect(cli, tmp_path / name) for name in ("fix-login", "shop", "second")]
    assert {it["namespace"] for it in found} == {"local/shop"}
    assert len({it["agent"] for it in found}) == 3
    assert cli("bootstrap", shop, "--approve")["approved"] == 2
    assert cli("bootstrap", tmp_path / "fix-login")["unchanged"] == 2
    assert cli("stats", "--namespace", "local/shop")["memories"]["current"] == 2


def test_a_chosen_namespace_carries_over_but_not_to_a_project_from_the_same_template(
    cli, shop, tmp_path
):
    git(shop, "remote", "add", "origin", "git@forge.example:acme/shop.git")
    connect(cli, shop, "--namespace", "acme/web")
    for folder, repository in (("mine", "Acme/shop"), ("other", "acme/blog")):
        git(tmp_path, "clone", "-q", shop, folder)
        url = f"https://ci:word@forge.example:8443/{repository}"
        git(tmp_path / folder, "remote", "set-url", "origin", url)
    assert connect(cli, tmp_path / "mine")["namespace"] == "acme/web"
    assert connect(cli, tmp_path / "other")["namespace"] == "local/blog"
    assert Origin.read(tmp_path / "mine").remote == "forge.example/acme/shop"


@pytest.mark.parametrize("in_git", [True, False])
def test_a_moved_project_keeps_its_agent(in_git, cli, shop, tmp_path):
    if not in_git:
        shutil.rmtree(shop / ".git")
    before = connect(cli, shop)
    moved = shop.rename(tmp_path / "store")
    assert connect(cli, moved, "--status")["connected"]
    assert connect(cli, moved)["agent"] == before["agent"]
    shop.mkdir()
    newcomer = connect(cli, shop)
    assert all(newcomer[it] != before[it] for it in ("agent", "namespace", "credentials"))
    connect(cli, moved, "--remove")
    assert not (moved / ".codex").exists()


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_capture_follows_the_projects_own_transcripts(client, cli, shop, tmp_path, monkeypatch):
    for variable in ("CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "client"))
    connect(cli, shop, client=client)
    assert connect(cli, shop, "--capture", client=client)["changed"]
    (source,) = cli("source", "list")
    for name, folder in (("stoneware", shop / "src"), ("porcelain", tmp_path / "shop-two")):
        start = {"cwd": str(folder)}
        start = {"type": "session_meta", "payload": start} if client == "codex" else start
        said = claude_turn(f"We decided to use {name} for all mugs.")
        write_lines(tmp_path / source["path"] / f"{name}.jsonl", start, said)
    cli("source", "check")
    (waiting,) = cli("review", "list")
    assert "stoneware" in waiting["body"] and waiting["namespace"] == "local/shop"
    assert not connect(cli, shop, client=client)["changed"]
    connect(cli, shop, "--remove", client=client)
    assert cli("source", "list") == []
    assert (
        "--capture" in cli("integrate", "cursor", "--project", shop, "--capture", exits=2)["error"]
    )

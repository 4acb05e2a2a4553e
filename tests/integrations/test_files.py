"""What `integrate` does to a project's files. The agent is brought along, so no hub is needed."""

import json
import os
import stat
import subprocess
import tomllib
from dataclasses import replace

import pytest

from memsteward._credentials import Credentials
from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations import clients
from memsteward_syncd.integrations.edits import jsonc
from memsteward_syncd.integrations.project import Choices, Integration
from memsteward_syncd.integrations.userfile import UserFile

TOKEN = "token-of-the-test"
SERVERS = (
    '\ufeff// mine\r\n{\r\n\t"mcpServers": {\r\n'
    '\t\t"db": {"env": {"K": "db-key"}}, // keep\r\n\t}\r\n}'
)
GROUPS = (
    '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "lint"}]}], "SessionStart": []}}'
)
LIVED_IN = {
    ".mcp.json": SERVERS,
    ".cursor/mcp.json": SERVERS,
    ".claude/settings.local.json": GROUPS,
    ".codex/hooks.json": GROUPS,
    ".cursor/hooks.json": '{\n    "hooks": { }\n}\n',
    ".codex/config.toml": '\ufeff# mine\r\nmodel = "m"   # why\r\n',
    "AGENTS.md": "# Rules\r\n\r\n用中文回答。",
    "CLAUDE.md": "Be brief.\n\n\n",
}
each_client = pytest.mark.parametrize("client", clients.LAYOUTS)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app").mkdir()
    return tmp_path / "app"


@pytest.fixture
def credentials(tmp_path):
    path = tmp_path / 'it\'s "$(touch pwned)" `x`; 记忆.json'
    write_private(path, Credentials(token=TOKEN).dumps())
    return path


@pytest.fixture
def integration(tmp_path, project, credentials):
    def make(client, **choices):
        chosen = Choices(**{"credentials": credentials} | choices)
        return Integration(Home(tmp_path / "home"), client, project, chosen)

    return make


def fill(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (project / name).chmod(0o640)


def snapshot(folder):
    return {
        str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def read(project, name):
    text = (project / name).read_text("utf-8-sig")
    return tomllib.loads(text) if name.endswith(".toml") else jsonc.load(text)


@each_client
@pytest.mark.parametrize("files", [{}, LIVED_IN, dict.fromkeys(LIVED_IN, "")])
def test_connect_twice_then_remove_restores_every_byte(client, files, project, integration):
    fill(project, files)
    before = snapshot(project)
    assert not integration(client).status().connected

    assert integration(client).connect().changed
    connected = snapshot(project)
    assert integration(client).status().connected
    assert TOKEN not in str(connected)
    assert all(connected[name][0] == mode for name, (mode, _) in before.items())

    assert not integration(client).connect().changed
    assert not integration(client).connect(repair=True).changed
    assert snapshot(project) == connected

    integration(client).disconnect()
    assert snapshot(project) == before
    assert not integration(client).disconnect().changed


def test_each_client_gets_its_own_format(project, integration, credentials):
    for client in clients.LAYOUTS:
        integration(client).connect()
    arguments = ["mcp", "--profile", "core", "--credentials", str(credentials)]

    for name in (".mcp.json", ".cursor/mcp.json"):
        assert (
            json.loads((project / name).read_text())["mcpServers"]["memsteward"]["args"]
            == arguments
        )
    server = read(project, ".codex/config.toml")["mcp_servers"]["memsteward"]
    assert (server["args"], server["required"]) == (arguments, True)
    assert os.access(server["command"], os.X_OK)
    for name in (".claude/settings.local.json", ".codex/hooks.json"):
        hooks = read(project, name)["hooks"]
        assert list(hooks) == ["SessionStart", "UserPromptSubmit", "PreCompact", "Stop"]
        assert hooks["Stop"][0]["hooks"][0].keys() == {"type", "command", "timeout"}
    cursor = read(project, ".cursor/hooks.json")
    assert (cursor["version"], list(cursor["hooks"])) == (1, ["sessionStart", "preCompact", "stop"])
    assert "\n@AGENTS.md\n" in (project / "CLAUDE.md").read_text()


def test_byte_order_mark_line_endings_and_tabs_carry_on(project, integration, tmp_path):
    fill(project, LIVED_IN)
    for client in ("claude-code", "codex"):
        integration(client).connect()
    for name in (".mcp.json", ".codex/config.toml", "AGENTS.md"):
        text = (project / name).read_bytes().decode()
        assert text.startswith(LIVED_IN[name][:20])
        assert "\n" not in text.replace("\r\n", "")
    assert b'// keep\r\n\t\t"memsteward": {\r\n\t\t\t"type"' in (project / ".mcp.json").read_bytes()
    assert "db-key" not in str(snapshot(tmp_path / "home"))


@pytest.mark.parametrize("order", [("codex", "cursor"), ("cursor", "codex")])
@pytest.mark.parametrize("files", [{}, LIVED_IN])
def test_two_clients_share_one_block_until_the_last_leaves(order, files, project, integration):
    fill(project, files)
    before = snapshot(project)
    integration("codex").connect()
    integration("cursor").connect()
    assert (project / "AGENTS.md").read_text().count("## Memory") == 1

    integration(order[0]).disconnect()
    assert integration(order[1]).status().connected
    integration(order[1]).disconnect()
    assert snapshot(project) == before


def test_remove_keeps_what_the_user_wrote_in_between(project, integration):
    integration("claude-code").connect()
    servers = project / ".mcp.json"
    servers.write_text(jsonc.put(servers.read_text(), ["mcpServers", "db"], {"command": "db"}))
    (project / "AGENTS.md").write_text(
        "Above\n\n" + (project / "AGENTS.md").read_text() + "Below\n"
    )

    integration("claude-code").disconnect()

    assert json.loads(servers.read_text()) == {"mcpServers": {"db": {"command": "db"}}}
    assert (project / "AGENTS.md").read_text() == "Above\n\nBelow\n"
    assert sorted(snapshot(project)) == [".mcp.json", "AGENTS.md"]


@pytest.mark.parametrize(
    ("client", "name", "text", "cause"),
    [
        ("claude-code", ".mcp.json", '{"mcpServers": ', "not valid JSON.*line 1"),
        ("claude-code", ".claude/settings.local.json", '{"hooks": {"Stop": {}}}', "not a list"),
        ("claude-code", "CLAUDE.md", "é".encode("latin-1"), "not UTF-8"),
        ("codex", ".codex/config.toml", "a = = 1", "not valid TOML"),
        ("codex", ".codex/config.toml", '[mcp_servers.memsteward]\nurl = "u"', "did not write"),
        ("cursor", ".cursor/hooks.json", "{}".encode("utf-16-le"), "not UTF-8"),
        ("cursor", "AGENTS.md", "<!-- memsteward:end -->", "not one pair"),
    ],
)
def test_an_unusable_file_is_refused_before_anything_changes(
    client, name, text, cause, project, integration, tmp_path
):
    fill(project, {name: text})
    before = snapshot(tmp_path)
    with pytest.raises(HostError, match=f"{name}.*{cause}"):
        integration(client).connect(repair=True)
    assert snapshot(tmp_path) == before


def test_a_dry_run_shows_the_lines_and_writes_nothing(project, integration, tmp_path):
    fill(project, LIVED_IN)
    before = snapshot(tmp_path)
    diffs = "".join(change.diff for change in integration("cursor").connect(dry_run=True).changes)
    assert '+\t\t"memsteward": {' in diffs
    assert "db-key" not in diffs
    assert snapshot(tmp_path) == before


def test_a_failed_write_takes_the_earlier_ones_back(project, integration, monkeypatch):
    fill(project, {".mcp.json": SERVERS})
    before, write = snapshot(project), UserFile.write

    def full_disk(file, text):
        if file.path.name == "CLAUDE.md":
            raise OSError(28, "No space left on device")
        write(file, text)

    monkeypatch.setattr(UserFile, "write", full_disk)
    with pytest.raises(HostError, match="No space"):
        integration("claude-code").connect()
    assert snapshot(project) == before


@each_client
def test_a_moved_installation_needs_repair(client, project, integration, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(clients, "_launcher", lambda: ["/old/memsteward"])
        integration(client).connect()
    for check in integration(client).status().checks:
        assert (check.state == "changed") == check.part.endswith(("server", "hook"))
    with pytest.raises(HostError, match="--repair"):
        integration(client).connect()

    integration(client).connect(repair=True)

    assert integration(client).status().connected
    assert "/old/" not in str(snapshot(project))
    integration(client).disconnect()
    assert snapshot(project) == {}


def test_options_are_remembered_and_can_change(project, integration):
    integration("cursor", profile="tasks").connect()
    assert not integration("cursor", credentials=None).connect().changed

    integration("cursor", profile="read-only").connect()
    assert list(read(project, ".cursor/hooks.json")["hooks"]) == ["sessionStart"]
    assert "read-only" in read(project, ".cursor/mcp.json")["mcpServers"]["memsteward"]["args"]

    integration("cursor", hooks=False).connect()
    assert not (project / ".cursor/hooks.json").exists()
    assert integration("cursor").status().connected


def test_paths_reach_the_hook_as_text(project, integration, credentials, tmp_path, monkeypatch):
    launcher = tmp_path / "a b'c\"$HOME memsteward"
    launcher.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 2\n')
    launcher.chmod(0o700)
    monkeypatch.setattr(clients, "_launcher", lambda: [str(launcher)])
    integration("cursor").connect()

    command = read(project, ".cursor/hooks.json")["hooks"]["stop"][0]["command"]
    done = subprocess.run(["sh", "-c", command], cwd=project, capture_output=True, text=True)

    assert done.stdout.splitlines()[-2:] == ["--credentials", str(credentials)]
    assert not (project / "pwned").exists()
    assert done.returncode == 1, "2 would tell the client to keep the agent going"


def test_a_path_that_a_client_would_expand_is_refused(integration, credentials):
    odd = credentials.rename(credentials.with_name("${HOME}.json"))
    with pytest.raises(HostError, match="take as text"):
        integration("cursor", credentials=odd).connect()


def test_credentials_that_git_would_track_are_refused(project, integration, credentials):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    inside = credentials.rename(project / "agent.json")
    with pytest.raises(HostError, match="git would track"):
        integration("codex", credentials=inside).connect()
    (project / ".gitignore").write_text("agent.json\n")
    assert integration("codex", credentials=inside).connect().changed


@pytest.mark.parametrize("kind", ["symlink", "hardlink", "import"])
def test_claude_gets_no_import_where_it_reads_agents_md_already(kind, project, integration):
    fill(project, {"AGENTS.md": "Rules\n"})
    claude = project / "CLAUDE.md"
    if kind == "import":
        claude.write_text("@AGENTS.md\n")
    else:
        getattr(claude, f"{kind}_to")(project / "AGENTS.md")
    before = snapshot(project)

    integration("claude-code").connect()

    assert claude.read_text() in ("@AGENTS.md\n", (project / "AGENTS.md").read_text())
    assert "@AGENTS.md" not in (project / "AGENTS.md").read_text()
    integration("claude-code").disconnect()
    assert snapshot(project) == before


def test_a_link_is_followed_but_not_out_of_the_project_to_a_script(project, integration, tmp_path):
    fill(tmp_path, {"rules.md": "Rules\n", ".profile": "true\n"})
    (project / "AGENTS.md").symlink_to(tmp_path / ".profile")
    with pytest.raises(HostError, match="links out of the project"):
        integration("codex").connect()

    (project / "AGENTS.md").unlink()
    (project / "AGENTS.md").symlink_to(tmp_path / "rules.md")
    integration("codex").connect()
    assert stat.S_ISLNK((project / "AGENTS.md").lstat().st_mode)
    assert "## Memory" in (tmp_path / "rules.md").read_text()


def test_codex_users_hear_when_it_will_not_read_the_block(project, integration):
    fill(project, {"AGENTS.override.md": "Other rules\n"})
    assert "AGENTS.override.md" in integration("codex").connect().notes[0]


@each_client
def test_a_project_of_the_last_release_is_upgraded(client, project, integration, monkeypatch):
    layout = clients.LAYOUTS[client]
    released = {moment: layout.events[moment] for moment in ("start", "stop")}
    with monkeypatch.context() as earlier:
        earlier.setitem(clients.LAYOUTS, client, replace(layout, events=released))
        earlier.setattr(clients, "_WAITS_FOR_TOOLS", {"codex": {"startup_timeout_sec": 90}})
        integration(client).connect()
    assert not integration(client).status().connected

    integration(client).connect(repair=True)

    assert integration(client).status().connected
    assert set(read(project, layout.hooks)["hooks"]) == set(layout.events.values())
    if client == "codex":
        server = read(project, layout.servers)["mcp_servers"]["memsteward"]
        assert (server["required"], server["startup_timeout_sec"]) == (True, 90)
    integration(client).disconnect()
    assert not list(project.iterdir())

"""What each client reads, and where: its MCP entry, its hooks and its instructions."""

import shlex
import sys
import sysconfig
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations.edits import Edit
from memsteward_syncd.integrations.edits.hooks import Hook
from memsteward_syncd.integrations.edits.markdown import Block, imports
from memsteward_syncd.integrations.edits.servers import JsonServer, TomlServer
from memsteward_syncd.integrations.record import Connection
from memsteward_syncd.integrations.userfile import UserFile

HOOK_TIMEOUT_SECONDS = 20
_CODEX_INSTRUCTIONS_LIMIT = 32 * 1024
# Without these, a client starts its first turn before the server is up, and without our tools.
_WAITS_FOR_TOOLS: dict[str, dict[str, object]] = {
    "claude-code": {"alwaysLoad": True},
    "codex": {"required": True, "startup_timeout_sec": 30},
}
_EVENTS = {
    "start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "compact": "PreCompact",
    "stop": "Stop",
}


@dataclass(frozen=True)
class Layout:
    servers: str
    hooks: str
    # The client's name for each moment at which it can run one of our hooks.
    events: dict[str, str]
    last_step: str


LAYOUTS = {
    # The hooks name paths of this machine, so they go into the settings that are not shared.
    "claude-code": Layout(
        ".mcp.json",
        ".claude/settings.local.json",
        _EVENTS,
        "Start Claude Code in this folder and approve the memsteward server when it asks.",
    ),
    "codex": Layout(
        ".codex/config.toml",
        ".codex/hooks.json",
        _EVENTS,
        "Start Codex in this folder, trust the project, and trust the hooks under /hooks.",
    ),
    "cursor": Layout(
        ".cursor/mcp.json",
        ".cursor/hooks.json",
        {"start": "sessionStart", "compact": "preCompact", "stop": "stop"},
        "Open this folder in Cursor and enable the memsteward server in its MCP settings.",
    ),
}


@dataclass(frozen=True)
class Part:
    name: str
    file: str
    edit: Edit
    wanted: bool = True


def parts_of(client: str, connection: Connection, project: Path) -> list[Part]:
    """Everything that `integrate` may write for a client, with what these options leave out."""
    layout = LAYOUTS[client]
    launcher, credentials = _launcher(), connection.credentials
    for path in (launcher[0], credentials):
        if "${" in path or not path.isprintable():
            raise HostError(
                f"The path {path!r} has '${{' or a control character, which a client would not "
                "take as text. Move it."
            )
    arguments = [*launcher[1:], "mcp", "--profile", connection.profile]
    entry = {"command": launcher[0], "args": [*arguments, "--credentials", credentials]}
    waits = _WAITS_FOR_TOOLS.get(client, {})
    typed = {"type": "stdio", **entry}
    server = TomlServer(entry, waits) if client == "codex" else JsonServer(typed, waits)

    def hook(moment: str, event: str) -> Part:
        writes = moment in ("compact", "stop")
        wanted = connection.hooks and not (writes and connection.profile == "read-only")
        words = [*launcher, "hook", moment, "--client", client, "--credentials", credentials]
        # Exit code 2, which a usage error has, would tell the client to keep the agent going.
        command = f"{shlex.join(words)} || exit 1"
        edit = Hook(event, command, HOOK_TIMEOUT_SECONDS, grouped=client != "cursor")
        return Part(f"{moment} hook", layout.hooks, edit, wanted)

    instructions = files(__package__).joinpath("instructions.md").read_text("utf-8")
    parts = [
        Part("MCP server", layout.servers, server),
        *(hook(moment, event) for moment, event in layout.events.items()),
        Part("instructions", "AGENTS.md", Block(client, instructions)),
    ]
    return parts + (_claude_import(project) if client == "claude-code" else [])


def warnings_for(client: str, project: Path) -> list[str]:
    """Reasons why the client would not read the block."""
    if client != "codex":
        return []
    if (project / "AGENTS.override.md").exists():
        return ["Codex reads AGENTS.override.md instead of AGENTS.md: copy the block into it."]
    instructions = project / "AGENTS.md"
    if instructions.exists() and instructions.stat().st_size > _CODEX_INSTRUCTIONS_LIMIT:
        return [
            "Codex reads 32 KiB of AGENTS.md: move the block up or raise project_doc_max_bytes."
        ]
    return []


def _claude_import(project: Path) -> list[Part]:
    """Claude Code skips AGENTS.md wherever it finds a CLAUDE.md, and in older releases always."""
    claude, agents = project / "CLAUDE.md", project / "AGENTS.md"
    if claude.resolve() == agents.resolve() or (
        claude.exists() and agents.exists() and claude.samefile(agents)
    ):
        return []
    file = UserFile.read(project, "CLAUDE.md")
    with file.naming_faults():
        wanted = not imports(file.text or "", "AGENTS.md")
    return [Part("import of AGENTS.md", "CLAUDE.md", Block("claude-code", "@AGENTS.md"), wanted)]


def _launcher() -> list[str]:
    """An absolute command: a client started from the desktop has no virtual environment's PATH."""
    script = Path(sysconfig.get_path("scripts")) / "memsteward"
    # -P keeps the project's own modules from shadowing ours.
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "memsteward_syncd"]

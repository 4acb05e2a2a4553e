"""Has the daemon follow the transcripts that a client writes for one project."""

import os
from pathlib import Path

from memsteward_syncd.exchange.capture import sources
from memsteward_syncd.exchange.capture.transcripts import claude_folder_name
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.integrations.record import Connection
from memsteward_syncd.store import sources as stored


def transcript_folder(client: str, project: Path) -> Path:
    if client == "codex":
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "sessions"
    settings = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return settings / "projects" / claude_folder_name(project)


def follow(steward: Steward, client: str, project: Path, connection: Connection) -> Path | None:
    """Adds or removes the source, as the connection says. Returns a newly followed folder."""
    name = f"{client}-{Path(connection.credentials).stem[-12:]}"
    known = next((source for source in stored.every(steward.store) if source.name == name), None)
    if known and connection.capture and known.project == str(project):
        return None
    if known:
        sources.remove(steward, name)
    if not connection.capture:
        return None
    folder = transcript_folder(client, project)
    # The client makes it only with the project's first conversation.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    namespace = str(connection.namespace)
    sources.add(steward, folder, namespace, kind="transcripts", name=name, project=str(project))
    return folder

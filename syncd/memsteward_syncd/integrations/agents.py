"""The agent behind a connected client, and the file that holds its token."""

from contextlib import closing
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from memsteward.errors import ConfigurationError
from memsteward.hosting import Credentials
from memsteward_syncd.domain.records import Agent
from memsteward_syncd.governance import agents
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError, UsageError
from memsteward_syncd.integrations.record import Connection, private_folder
from memsteward_syncd.integrations.worktree import is_tracked
from memsteward_syncd.store import agents as stored
from memsteward_syncd.store.database import Store

Action = Literal["create", "renew", "revoke"]
State = Literal["ok", "missing", "revoked", "no valid token"]


def read_credentials(path: Path) -> Credentials:
    try:
        return Credentials.read(path)
    except ConfigurationError as error:
        raise HostError(str(error)) from None


def state_of(home: Home, connection: Connection) -> State:
    """From this machine's files alone, so that it can be asked while the hub is down."""
    try:
        token = read_credentials(Path(connection.credentials)).token
    except HostError:
        token = None
    if connection.agent is None:
        return "ok" if token else "no valid token"
    agent = _look_up(home, connection.agent)
    if agent is None:
        return "missing"
    if agent.revoked_at:
        return "revoked"
    return "ok" if token and agents.hash_token(token) == agent.token_hash else "no valid token"


def needed_action(home: Home, connection: Connection, ours: bool, may_renew: bool) -> Action | None:
    path = Path(connection.credentials)
    if connection.agent is None:
        read_credentials(path)
        return None
    try:
        Agent(name=connection.agent, token_hash="", grants=(connection.namespace or "",))
    except ValidationError as error:
        raise UsageError(f"Agent {describe_invalid(error)}.") from None
    state = state_of(home, connection)
    if state == "ok":
        return None
    if state != "missing" and not ours:
        raise HostError(f"Another agent is named {connection.agent}. Choose a name with --agent.")
    if state != "missing" and not may_renew:
        fault = "is revoked" if state == "revoked" else f"has no valid token in {path}"
        raise HostError(f"The agent {connection.agent} {fault}. --repair gives it a new token.")
    if is_tracked(path):
        raise HostError(f"git tracks {path}, where the token would go. Untrack it first.")
    return "create" if state == "missing" else "renew"


def issue_token(steward: Steward, home: Home, connection: Connection) -> None:
    """Create or revive the agent. One that cannot be given its token stays as it was."""
    name, namespace = str(connection.agent), str(connection.namespace)
    with steward.store.transaction():
        if agent := stored.get(steward.store, name):
            token = agents.rotate(steward, name, reinstate=True)
            if namespace not in agent.grants:
                agents.update(steward, name, grants=(namespace,))
        else:
            token = agents.add(steward, name, [namespace])
        private_folder(home)
        credentials = Credentials(token=token, home=str(home.root))
        write_private(Path(connection.credentials), credentials.dumps())


def revoke(steward: Steward, connection: Connection) -> None:
    if connection.agent and stored.get(steward.store, connection.agent):
        agents.revoke(steward, connection.agent)
    Path(connection.credentials).unlink(missing_ok=True)


def _look_up(home: Home, name: str) -> Agent | None:
    if not home.store.exists():
        return None
    with closing(Store(home.store)) as store:
        return stored.get(store, name)

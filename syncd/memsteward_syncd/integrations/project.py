"""Connects a client in one project, reports on it, and disconnects it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from memsteward_syncd.governance.policy_file import choose_for_new
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError, UsageError
from memsteward_syncd.integrations import agents
from memsteward_syncd.integrations.clients import LAYOUTS, Part, parts_of, warnings_for
from memsteward_syncd.integrations.plan import Change, apply_changes, plan_changes, state_of
from memsteward_syncd.integrations.record import (
    FOLDER,
    Connection,
    IntegrationSettings,
    Profile,
    Record,
    namespace_of,
    project_key,
)
from memsteward_syncd.integrations.worktree import Origin, would_be_tracked
from memsteward_syncd.store.agents import get_namespace


@dataclass(frozen=True)
class Choices:
    """None keeps what an earlier run chose, or takes the default."""

    agent: str | None = None
    namespace: str | None = None
    profile: Profile | None = None
    hooks: bool | None = None
    credentials: Path | None = None
    capture: bool | None = None


class FileChange(BaseModel):
    file: str
    action: str
    diff: str


class Outcome(BaseModel):
    client: str
    project: Path
    dry_run: bool
    changed: bool
    agent: str | None
    agent_action: agents.Action | None
    namespace: str | None
    credentials: str | None
    changes: list[FileChange]
    notes: list[str]


class Check(BaseModel):
    part: str
    file: str | None
    state: str


class Status(BaseModel):
    client: str
    project: Path
    connected: bool
    agent: str | None
    namespace: str | None
    checks: list[Check]
    notes: list[str]


@dataclass(frozen=True)
class Integration:
    home: Home
    client: str
    project: Path
    choices: Choices = field(default_factory=Choices)

    def connect(self, *, repair: bool = False, dry_run: bool = False) -> Outcome:
        # Once without the lock, which would create the home: a refusal leaves nothing behind.
        outcome = self._connect(repair, dry_run=True)
        if dry_run:
            return outcome
        with FileLock(self.home.lock("integrate"), mode=0o600):
            return self._connect(repair, dry_run=False)

    def disconnect(self, *, dry_run: bool = False) -> Outcome:
        outcome = self._disconnect(dry_run=True)
        if dry_run or not (outcome.changed or outcome.credentials):
            return outcome.model_copy(update={"dry_run": dry_run})
        with FileLock(self.home.lock("integrate"), mode=0o600):
            return self._disconnect(dry_run=False)

    def status(self) -> Status:
        record = self._record()
        known = record.clients.get(self.client)
        checks = [
            Check(part=part.name, file=part.file, state=state_of(part, self.project))
            for part in self._parts(known or self._choose(record))
            if part.wanted
        ]
        state = agents.state_of(self.home, known) if known else "missing"
        checks.append(Check(part="agent", file=known.credentials if known else None, state=state))
        return Status(
            client=self.client,
            project=self.project,
            connected=all(check.state == "ok" for check in checks),
            agent=known.agent if known else None,
            namespace=known.namespace if known else None,
            checks=checks,
            notes=warnings_for(self.client, self.project),
        )

    def _connect(self, repair: bool, dry_run: bool) -> Outcome:
        record = self._record()
        known, connection = record.clients.get(self.client), self._choose(record)
        parts = self._parts(connection)
        if not repair:
            self._refuse_overwriting(parts, self._parts(known or connection))
        changes = plan_changes(
            record,
            add=[part for part in parts if part.wanted],
            remove=[part for part in parts if not part.wanted],
        )
        earlier = known or record.removed.get(self.client)
        ours = earlier is not None and earlier.agent == connection.agent
        action = agents.needed_action(self.home, connection, ours, may_renew=repair or not known)
        record.clients[self.client], record.origin = connection, self._origin
        record.removed.pop(self.client, None)
        notes = []
        if not dry_run:
            with self._steward(connection) as steward:
                # Saved first: should a later step fail, the next run knows the agent as its own.
                self._save(record)
                if steward and action:
                    notes += _choose_preset(steward, self.home, str(connection.namespace))
                    agents.issue_token(steward, self.home, connection)
                apply_changes(record, changes)
                record.save(self.home)
                if steward:
                    notes += self._follow(steward, connection)
                if steward and action == "create":
                    notes += self._show_in_vault(steward, str(connection.namespace))
        notes += warnings_for(self.client, self.project)
        if changes and not dry_run:
            notes.append(LAYOUTS[self.client].last_step)
        outcome = self._outcome(connection, action, changes, dry_run, notes)
        outcome.changed |= connection.capture != bool(known and known.capture)
        return outcome

    def _disconnect(self, dry_run: bool) -> Outcome:
        record = self._record()
        known = record.clients.get(self.client)
        changes = plan_changes(record, add=[], remove=self._parts(known or self._choose(record)))
        action: agents.Action | None = "revoke" if known and known.agent else None
        if not dry_run:
            with self._steward(known) as steward:
                apply_changes(record, changes)
                if known:
                    if steward:
                        agents.revoke(steward, known)
                        self._follow(steward, known.model_copy(update={"capture": False}))
                    record.removed[self.client] = record.clients.pop(self.client)
                    self._save(record)
        return self._outcome(known, action, changes, dry_run, [])

    @cached_property
    def _origin(self) -> Origin:
        return Origin.read(self.project)

    def _record(self) -> Record:
        record = Record.load(self.home, self.project)
        if not record.connections() and (earlier := self._moved_here()):
            return earlier.model_copy(update={"project": record.project})
        return record

    def _save(self, record: Record) -> None:
        record.save(self.home)
        if earlier := self._moved_here():
            earlier.delete(self.home)

    def _moved_here(self) -> Record | None:
        """The record of a folder that is gone, whose token the files in this one still name."""
        for record in Record.load_all(self.home):
            for client, connection in record.clients.items():
                servers = self.project / LAYOUTS[client].servers
                gone = not Path(record.project).exists() and servers.is_file()
                if gone and os.fsencode(Path(connection.credentials).name) in servers.read_bytes():
                    return record
        return None

    def _follow(self, steward: Steward, connection: Connection) -> list[str]:
        from memsteward_syncd.integrations.capture import follow

        folder = follow(steward, self.client, self.project, connection)
        return [f"This project's conversations in {folder} are followed."] if folder else []

    @contextmanager
    def _steward(self, connection: Connection | None) -> Iterator[Steward | None]:
        """The hub hears of the agent last, so that the files are done even if it is down."""
        if connection is None or connection.agent is None:
            yield None
            return
        from memsteward_syncd.host import Host
        from memsteward_syncd.operations.setup import set_up

        with Host(self.home) as host:
            set_up(host)
            yield host.steward
            try:
                host.flush()
            except HostError as error:
                raise HostError(
                    f"The files are done, but the agent's change stays queued for the hub. {error}"
                ) from None

    def _show_in_vault(self, steward: Steward, namespace: str) -> list[str]:
        vault = IntegrationSettings.load(self.home).vault
        if vault is None:
            return []
        if not vault.is_dir():
            return [f"The vault {vault} is gone, so {namespace} gets no notes."]
        from memsteward_syncd.integrations.vault import show_in_vault

        try:
            return [f"Its memories appear in {show_in_vault(steward, vault, namespace)}."]
        except (HostError, OSError) as error:
            return [f"The vault does not show {namespace}: {error}"]

    def _refuse_overwriting(self, parts: list[Part], as_last_written: list[Part]) -> None:
        for part, earlier in zip(parts, as_last_written, strict=True):
            if state_of(part, self.project) == state_of(earlier, self.project) == "changed":
                raise HostError(
                    f"In {self.project / part.file}, Memsteward's {part.name} is not as this "
                    "installation writes it. Nothing was changed; --repair rewrites it, and "
                    "with --dry-run shows how."
                )

    def _choose(self, record: Record) -> Connection:
        choices, known = self.choices, record.clients.get(self.client)
        earlier = known or record.removed.get(self.client)
        if choices.credentials:
            if choices.agent or choices.namespace:
                raise UsageError("--credentials names the agent; drop --agent and --namespace.")
            chosen = Connection(credentials=_brought(choices.credentials))
        elif earlier and (known or earlier.agent) and _agrees(earlier, choices):
            chosen = earlier
        else:
            chosen = self._new_connection(record)
        if known and known.agent and chosen is not known:
            raise HostError(
                f"{self.client} is connected here as {known.agent} in {known.namespace}. "
                "To change that, --remove it first."
            )
        hooks = choices.hooks if choices.hooks is not None else not known or known.hooks
        profile = choices.profile or (known.profile if known else "core")
        capture = bool(known and known.capture) if choices.capture is None else choices.capture
        if capture and (self.client == "cursor" or chosen.agent is None):
            raise UsageError("--capture works on the host, for claude-code and codex.")
        return chosen.model_copy(update={"profile": profile, "hooks": hooks, "capture": capture})

    def _new_connection(self, record: Record) -> Connection:
        related = [it.project for it in Record.of_repository(self.home, self._origin)]
        label = self._label(self._origin.name, {record.project, *related})
        namespace = self.choices.namespace
        if namespace is None and IntegrationSettings.load(self.home).memory == "own":
            namespace = f"local/{label}-{self.client}"
        shared = (other.namespace for other in record.clients.values() if other.namespace)
        namespace = namespace or next(shared, None) or namespace_of(self.home, self._origin)
        # Each worktree has its own agent, and so its own checkpoint.
        own_label = self._label(self.project.name, {record.project})
        # A project that moved away from this path kept its file.
        others = [it for it in Record.load_all(self.home) if it.project != record.project]
        kept = {it.credentials for other in others for it in other.connections()}
        key = project_key(record.project)
        while (path := str(self.home.root / FOLDER / f"{self.client}-{key}.json")) in kept:
            key = project_key(key)
        return Connection(
            credentials=path,
            agent=self.choices.agent or f"{self.client}-{own_label}",
            namespace=namespace or f"local/{label}",
        )

    def _label(self, name: str, ours: set[str]) -> str:
        """The name, set apart where a project other than `ours` has taken it."""
        label = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-")
        taken = {"local/default"} | {
            name
            for record in Record.load_all(self.home)
            if record.project not in ours
            for connection in record.connections()
            for name in (connection.agent, connection.namespace)
        }
        names = {f"local/{label}"}
        names |= {name for to in LAYOUTS for name in (f"{to}-{label}", f"local/{label}-{to}")}
        if label and not names & taken:
            return label
        return f"{label or 'project'}-{project_key(str(self.project))[:6]}"

    def _parts(self, connection: Connection) -> list[Part]:
        return parts_of(self.client, connection, self.project)

    def _outcome(
        self,
        connection: Connection | None,
        action: agents.Action | None,
        changes: list[Change],
        dry_run: bool,
        notes: list[str],
    ) -> Outcome:
        return Outcome(
            client=self.client,
            project=self.project,
            dry_run=dry_run,
            changed=bool(changes or action),
            agent=connection.agent if connection else None,
            agent_action=action,
            namespace=connection.namespace if connection else None,
            credentials=connection.credentials if connection else None,
            changes=[FileChange(file=c.name, action=c.action, diff=c.diff()) for c in changes],
            notes=notes,
        )


def _choose_preset(steward: Steward, home: Home, namespace: str) -> list[str]:
    is_new = get_namespace(steward.store, namespace) is None
    return [told] if is_new and (told := choose_for_new(home, namespace, "team")) else []


def _agrees(connection: Connection, choices: Choices) -> bool:
    same_agent = choices.agent in (None, connection.agent)
    return same_agent and choices.namespace in (None, connection.namespace)


def _brought(path: Path) -> str:
    path = path.expanduser().resolve()
    agents.read_credentials(path)
    if would_be_tracked(path):
        raise HostError(f"{path} holds a token, and git would track it. Move it or ignore it.")
    return str(path)

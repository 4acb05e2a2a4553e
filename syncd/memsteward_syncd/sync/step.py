"""The pull, govern, push step. It can be killed anywhere, and run by any process of the host."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from filelock import FileLock, Timeout

from memsteward_syncd.domain.limits import ReadLimits
from memsteward_syncd.governance import denials, rechecking
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import Home, clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.hub.transports import Transport
from memsteward_syncd.store import audit, outbox
from memsteward_syncd.sync import health, pull, push, working_state
from memsteward_syncd.sync.link import Link, pushed_seq
from memsteward_syncd.sync.vectors import Ahead

_NO_LIMIT = 2**63 - 1
_READ_BATCHES = 200


@dataclass
class Moved:
    pulled: int = 0
    pushed: int = 0
    reads: int = 0
    working_state: int = 0
    stuck: list[outbox.Stuck] = field(default_factory=list)


class Step:
    """The lock is given up between batches, so that an operator's change never waits long."""

    def __init__(
        self,
        steward: Steward,
        hub: Transport,
        home: Home,
        ahead: Ahead,
        interrupted: Callable[[], bool] = lambda: False,
    ) -> None:
        self._steward = steward
        self._store = steward.store
        self._hub = hub
        self._home = home
        self._ahead = ahead
        self._lock = FileLock(home.lock("sync"), mode=0o600)
        self._deciding = FileLock(home.lock("deciding"), mode=0o600)
        self._interrupted = interrupted
        self._started = clock.now()
        self._moved = Moved()

    def sync(self, *, thorough: bool, observe: pull.Observe | None = None) -> Moved:
        """Drain what waits now.

        `thorough` also retries what was set aside and finishes re-embedding; the daemon does a
        little of that at each poll instead.
        """
        with health.noting_failure(self._store):
            self._sync(thorough, observe)
        health.note_success(self._store)
        return self._result()

    def _sync(self, thorough: bool, observe: pull.Observe | None) -> None:
        if thorough:
            outbox.retry_now(self._store)
        denials.catch_up(self._store)
        rechecking.catch_up(self._steward)
        lease, began, more = str(uuid.uuid4()), None, True
        while more and not self._interrupted():
            with self.turn() as link:
                if began is None:
                    began = link.hello["now"]
                    self._follow_limits(link)
                    # Before the candidates: one that echoes what was served confirms nothing.
                    self._mirror(link, _READ_BATCHES if thorough else 4)
                self._exchange(link)
            more = bool(link.hello["inbox"]) and self._pull(lease, began, thorough, observe)
            self._drain()
        newest = outbox.newest_version(self._store)
        self._backfill()
        while thorough and self._due(outbox.BACKFILL, newest, 1) and not self._interrupted():
            self._backfill()

    def _backfill(self) -> None:
        due = self._due(outbox.BACKFILL, _NO_LIMIT, push.ROWS_PER_CALL)
        if (due or self._ahead.made) and self._ahead.advance(self._steward, due) and due:
            with self.turn() as link:
                self._push(link, outbox.BACKFILL, self._ahead)

    def flush(self) -> Moved:
        """Push the changes made so far, unless another process does. What fails stays queued."""
        rechecking.catch_up(self._steward)
        newest, seq = outbox.newest_version(self._store), audit.head(self._store).seq
        while True:
            try:
                with health.noting_failure(self._store):
                    with self.turn(timeout=0.1) as link:
                        self._exchange(link)
                    self._drain()
                break
            except Timeout:
                if not self._due(outbox.CHANGES, newest, 1) and pushed_seq(self._store) >= seq:
                    break
        return self._result()

    def mirror_reads(self) -> None:
        with self.turn() as link:
            self._mirror(link, _READ_BATCHES)

    @contextmanager
    def turn(self, timeout: float = -1) -> Iterator[Link]:
        """Hold the sync lock, with a fenced link to the hub."""
        with self._lock.acquire(timeout=timeout, poll_interval=0.005):
            link = Link(self._store, self._hub)
            push.follow_settings(self._steward, link)
            yield link

    def _mirror(self, link: Link, batches: int) -> None:
        for _ in range(batches if link.hello["unmirrored_reads"] else 0):
            mirrored = pull.mirror_reads(link)
            self._moved.reads += mirrored
            if mirrored < pull.READS_PER_CLAIM or self._interrupted():
                break

    def _pull(self, lease: str, began: str, thorough: bool, observe: pull.Observe | None) -> bool:
        """Govern one batch, and say whether rows from before the step began may be left.

        The sync lock is free meanwhile, so that no operator's change waits for the gates.
        """
        self._steward.policy()
        with self._deciding:
            with self.turn() as link:
                # The daemon also takes newer rows, which must not wait for a flood to drain.
                claimed = pull.claim(link, lease=lease, before=began if thorough else None)
            self._moved.pulled += pull.govern(self._steward, claimed, observe, retry=thorough)
        start = datetime.fromisoformat(began)
        return any(
            thorough or datetime.fromisoformat(row["submitted_at"]) <= start for row in claimed
        )

    def _follow_limits(self, link: Link) -> None:
        # Health reports a fault in the settings, and the hub keeps the limits that it has.
        with suppress(HostError):
            limits = ReadLimits.load(self._home).model_dump()
            if limits != link.hello["read_limits"]:
                link.call("set_limits", limits=limits)

    def _exchange(self, link: Link) -> None:
        # Agents go first, since handoffs and tasks refer to them.
        self._push(link, outbox.CHANGES)
        self._moved.working_state += working_state.sync(
            self._steward, lambda name, request: link.call(name, **request), link.hello
        )
        link.apply()

    def _drain(self) -> None:
        newest = outbox.newest_version(self._store)
        while self._due(outbox.CHANGES, newest, 1) and not self._interrupted():
            with self.turn() as link:
                self._push(link, outbox.CHANGES)

    def _push(self, link: Link, priority: int, ahead: Ahead | None = None) -> None:
        # Newer rows are taken too: a revocation must not queue behind a long import.
        if entries := self._due(priority, _NO_LIMIT, push.ROWS_PER_CALL):
            self._moved.pushed += push.push(self._steward, link, entries, ahead)
        else:
            link.apply()

    def _due(self, priority: int, newest: int, limit: int) -> list[outbox.Entry]:
        return outbox.due(
            self._store, up_to_version=newest, priority=priority, at=self._started, limit=limit
        )

    def _result(self) -> Moved:
        self._moved.stuck = outbox.stuck(self._store)
        return self._moved

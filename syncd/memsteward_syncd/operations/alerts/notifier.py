"""Works out what the webhook has not been told yet.

Nothing is queued: a message is made from how things stand at each try. So a late one is never
stale, and never has a title that was erased meanwhile.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from filelock import FileLock, Timeout

from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import health
from memsteward_syncd.operations.alerts import delivery
from memsteward_syncd.operations.alerts.settings import Event, Receiver, WebhookSettings
from memsteward_syncd.operations.report import files
from memsteward_syncd.store import candidates, counts

_TOLD = "webhook_told"
_TITLES = 5
_BETWEEN_REMINDERS = timedelta(hours=1)


@dataclass(frozen=True)
class _News:
    # What the webhook knows of this event once it has the message.
    state: Any
    lines: list[str]
    data: dict[str, Any]
    about: list[str] = field(default_factory=list)


class Notifier:
    def __init__(self, host: Host, problems: Callable[[], health.Problems] | None = None) -> None:
        self._host, self._store = host, host.store
        self._problems = problems or (lambda: health.problems(host))
        # What the store could not take, since a full disk is news too.
        self._unsaved: dict[str, Any] | None = None

    def notify(self) -> None:
        """Raises HostError at the first message that is not taken. The next call tries again."""
        receiver = Receiver.load(self._host.home)
        if receiver.url is None:
            return self._save(health.WEBHOOK_FAILING, None)
        with suppress(Timeout), FileLock(self._host.home.lock("webhook"), mode=0o600, timeout=0):
            try:
                self._tell(receiver)
            except HostError:
                since = self._store.meta(health.WEBHOOK_FAILING) or clock.stamp()
                self._save(health.WEBHOOK_FAILING, since)
                raise
        return self._save(health.WEBHOOK_FAILING, None)

    def _tell(self, receiver: Receiver) -> None:
        settings = self._settings()
        told = self._unsaved or json.loads(self._store.meta(_TOLD) or "{}")
        sources: dict[Event, Callable[[Any], _News | None]] = {
            "health": self._health,
            "overdue": lambda known: self._overdue(known, settings),
            "report": self._report,
        }
        for event, source in sources.items():
            if event not in settings.events or not (news := source(told.get(event))):
                continue
            titles = self._titles(news.about) if settings.titles else []
            lines = [*news.lines, *(f"• {title}" for title in titles)]
            number = told.get("sent", {}).get(event, 0) + 1
            name = self._store.keyed_hash("webhook", event, str(number), repr(news.lines))
            delivery.send(receiver, delivery.Message(f"msg_{name}", event, lines, news.data))
            told = told | {event: news.state, "sent": told.get("sent", {}) | {event: number}}
            self._unsaved = told
            with suppress(sqlite3.OperationalError):
                self._store.set_meta(_TOLD, json.dumps(told))
                self._unsaved = None

    def _settings(self) -> WebhookSettings:
        """A broken settings file is a change of health, and has to be told."""
        try:
            return WebhookSettings.load(self._host.home)
        except HostError:
            return WebhookSettings(events=("health",))

    def _health(self, known: list[str] | None) -> _News | None:
        # The checks' names alone: a cause may name a note's file.
        failing = sorted(self._problems().keys() - {"webhook"})
        if failing == (known or []):
            return None
        line = (
            f"Memsteward is not healthy: {', '.join(failing)}. Run memsteward status on the host."
        )
        data = {"healthy": not failing, "failing": failing}
        return _News(failing, [line if failing else "Memsteward is healthy again."], data)

    def _overdue(self, known: list[str] | None, settings: WebhookSettings) -> _News | None:
        """Told when an item joins the overdue ones, and not more than once an hour."""
        now = clock.now()
        overdue = counts.overdue(self._store, now - timedelta(hours=settings.overdue_hours))
        newest = max((row[2] for row in overdue), default="")
        told_newest, told_at = known or ("", None)
        if not overdue or newest <= told_newest <= clock.stamp(now):
            return None
        if told_at and timedelta(0) <= now - datetime.fromisoformat(told_at) < _BETWEEN_REMINDERS:
            return None
        waiting = {namespace: total for namespace, total, _ in overdue}
        places = ", ".join(f"{name} ({total})" for name, total in list(waiting.items())[:10])
        line = (
            f"Memsteward: {sum(waiting.values())} waiting for review for over "
            f"{settings.overdue_hours:g} hours, in {places}."
        )
        oldest = candidates.waiting(
            self._store, candidates.Filter(include_deferred=False), limit=_TITLES
        )
        about = [it.id for it in oldest if clock.stamp(it.submitted_at) <= newest]
        return _News([newest, clock.stamp(now)], [line], {"waiting": waiting}, about)

    def _report(self, known: str | None) -> _News | None:
        day = files.latest(self._host.home)
        if day is None or str(day) == known:
            return None
        report = files.load(self._host.home, day)
        data = report.counts.model_dump() | report.model_dump(
            include={"waiting", "held_work", "conflict_count", "stale_count"}
        )
        lines = [
            f"Memsteward's report for {day}",
            "Remembered {remembered}, rejected {rejected}, withdrawn {withdrawn}.".format(**data),
            "Waiting for review {waiting}, in conflict {conflict_count}, held work {held_work}, "
            "stale {stale_count}.".format(**data),
        ]
        return _News(str(day), lines, data | {"day": str(day)}, [it.id for it in report.decisions])

    def _titles(self, candidate_ids: Iterable[str]) -> list[str]:
        """A channel's readers are unknown, so it gets only what a whole project may read."""
        found = (candidates.get(self._store, it) for it in candidate_ids)
        return [
            title_of(it.content)[:120]
            for it in found
            if it
            and it.status == "pending"
            and it.content
            and it.content.sensitivity == "low"
            and it.content.scope != "private"
            and not it.content.subject
            and not any(finding.gate == "personal_data" for finding in it.findings)
        ][:_TITLES]

    def _save(self, key: str, value: str | None) -> None:
        with suppress(sqlite3.OperationalError):
            self._store.set_meta(key, value)

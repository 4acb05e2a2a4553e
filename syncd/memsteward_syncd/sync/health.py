"""Whether work is flowing, from what the store remembers of past syncs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import outbox
from memsteward_syncd.store.database import Store

_OVERDUE = timedelta(minutes=15)
# An idle daemon polls often, and should not write to the disk each time.
_NOTE_EVERY = timedelta(seconds=30)


@dataclass(frozen=True)
class Stuck:
    kind: str
    id: str
    error: str


def stuck(store: Store) -> list[Stuck]:
    pushes = (Stuck(row["kind"], row["key"], row["error"]) for row in store.all("outbox.stuck"))
    pulls = (Stuck("inbox", row["id"], row["error"]) for row in store.all("inbox.faults"))
    return [*pushes, *pulls]


def describe(rows: list[Stuck]) -> list[str]:
    """One line for each cause, with the first row that it stops."""
    counts = Counter((row.kind, row.error) for row in rows)
    first = {(row.kind, row.error): row.id for row in reversed(rows)}
    return [
        f"{count} {kind} row(s) set aside, first {first[kind, error]}: {error}"
        for (kind, error), count in counts.items()
    ]


def last_sync(store: Store) -> datetime | None:
    noted = store.meta("last_sync")
    return datetime.fromisoformat(noted) if noted else None


def note_success(store: Store) -> None:
    store.set_meta("sync_error", None)
    last = last_sync(store)
    if last is None or abs(clock.now() - last) > _NOTE_EVERY:
        store.set_meta("last_sync", clock.stamp())


@contextmanager
def noting_failure(store: Store) -> Iterator[None]:
    try:
        yield
    except HostError as error:
        store.set_meta("sync_error", str(error))
        raise


def outbox_size(store: Store) -> int:
    return int(store.value("outbox.totals", priority=outbox.CHANGES))


def problems(store: Store, inbox: int = 0) -> list[str]:
    """Empty when all is well. `inbox` is the hub's count of unpulled rows."""
    found = describe(stuck(store))
    overdue = clock.now() - _OVERDUE
    last = last_sync(store)
    oldest = store.all("outbox.totals", priority=outbox.CHANGES)[0]["oldest"]
    if (error := store.meta("sync_error")) and (inbox or oldest):
        found.append(f"The last sync failed: {error}")
    elif inbox and last and last < overdue:
        found.append("Proposals wait, and nothing has synced for 15 minutes. Run `memsteward up`.")
    elif oldest and oldest < clock.stamp(overdue) and not found:
        found.append("Changes have waited for the hub for 15 minutes. Run `memsteward sync`.")
    return found

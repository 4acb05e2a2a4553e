"""Whether work is flowing, from what the store remembers of past syncs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import outbox
from memsteward_syncd.store.database import Store

_OVERDUE = timedelta(minutes=15)
# An idle daemon polls often, and should not write to the disk each time.
_NOTE_EVERY = timedelta(seconds=30)


def describe(rows: list[outbox.Stuck]) -> list[str]:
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


def problems(store: Store, is_waiting: bool = False) -> list[str]:
    """Empty when all is well. `is_waiting` says that the hub has unpulled rows."""
    found = describe(outbox.stuck(store))
    overdue = clock.now() - _OVERDUE
    last = last_sync(store)
    oldest = outbox.oldest(store, outbox.CHANGES)
    if (error := store.meta("sync_error")) and (is_waiting or oldest):
        found.append(f"The last sync failed: {error}")
    elif is_waiting and last and last < overdue:
        found.append("Proposals wait, and nothing has synced for 15 minutes. Run `memsteward up`.")
    elif oldest and oldest < clock.stamp(overdue) and not found:
        found.append("Changes have waited for the hub for 15 minutes. Run `memsteward sync`.")
    return found

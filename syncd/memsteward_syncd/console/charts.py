"""The numbers behind the charts. Templates draw them as SVG, which needs no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from memsteward_syncd.console.rendering import local
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.home import clock
from memsteward_syncd.store import candidates, counts
from memsteward_syncd.store.database import Store

_DAYS = 14
# Of a timeline's width, in percent.
_OPEN_END = 12
_THINNEST = 1


@dataclass(frozen=True)
class Day:
    date: date
    proposed: int
    automatic: int
    reviewed: int
    # At its end.
    backlog: int


@dataclass(frozen=True)
class Window:
    memory: Memory
    start: datetime
    end: datetime | None
    left: float
    width: float


@dataclass(frozen=True)
class Timeline:
    windows: list[Window]
    now: float


def flow(store: Store) -> list[Day]:
    """Oldest first, by the host's calendar."""
    today, days = local(clock.now()).date(), []
    # Today has no end, because the hub's clock may be ahead of the host's.
    until = datetime.max.replace(tzinfo=UTC)
    with store.transaction(write=False):
        backlog = candidates.count_waiting(store)
        for day in (today - timedelta(days=ago) for ago in range(_DAYS)):
            since = datetime.combine(day, time()).astimezone()
            proposed, automatic, reviewed = counts.flow(store, since, until)
            days.append(Day(day, proposed, automatic, reviewed, max(backlog, 0)))
            backlog += automatic + reviewed - proposed
            until = since
    return days[::-1]


def daily_totals(days: Sequence[Day], series: Sequence[str]) -> list[int]:
    return [sum(getattr(day, name) for name in series) for day in days]


def timeline(line: Sequence[Memory]) -> Timeline:
    """When each memory was valid, on one scale that also holds the present."""
    now = clock.now()
    spans = [_validity(memory) for memory in line]
    moments = [now, *(moment for span in spans for moment in span if moment)]
    first = min(moments)
    length = (max(moments) - first) or timedelta(seconds=1)

    def place(moment: datetime) -> float:
        return round((moment - first) / length * (100 - _OPEN_END), 2)

    windows = []
    for memory, (start, end) in zip(line, spans, strict=True):
        width = (place(end) if end else 100) - place(start)
        windows.append(Window(memory, start, end, place(start), round(max(width, _THINNEST), 2)))
    return Timeline(windows, place(now))


def _validity(memory: Memory) -> tuple[datetime, datetime | None]:
    content = memory.content
    archived_at = memory.at if memory.status == "archived" else None
    end = min(filter(None, (content.valid_until, content.expires_at, archived_at)), default=None)
    start = content.valid_from or memory.created_at
    return min(start, end or start), end

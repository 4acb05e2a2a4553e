"""Totals of candidates, for statistics, charts and the daily report."""

from datetime import datetime

from memsteward_syncd.store.database import Row, Store
from memsteward_syncd.store.query import query


@query
def candidates(store: Store) -> list[tuple[str, str, int]]: ...
@query
def findings(store: Store, namespace: str | None) -> dict[str, int]: ...
@query
def flow(store: Store, since: datetime, until: datetime) -> tuple[int, int, int]: ...
@query
def outcomes(store: Store, since: datetime, until: datetime) -> Row: ...

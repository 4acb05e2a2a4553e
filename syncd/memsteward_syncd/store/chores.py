"""Why each job last failed, for as long as it does."""

from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@query
def failures(store: Store) -> dict[str, str]: ...


def note(store: Store, job: str, error: str | None) -> None:
    store.set_meta(f"job_error:{job}", error)

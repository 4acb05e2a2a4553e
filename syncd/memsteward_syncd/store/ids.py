"""Finding an id from its first characters, as an operator types it."""

import re
from collections.abc import Callable

from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store.database import Store

_PREFIX = re.compile(r"[0-9a-f-]{6,36}")


def complete(store: Store, starting: Callable[[Store, str], list[str]], given: str) -> str | None:
    prefix = given.strip().lower()
    matches = starting(store, prefix) if _PREFIX.fullmatch(prefix) else []
    if len(matches) > 1:
        raise NotFoundError(f"More than one id starts with {prefix}. Give more of it.")
    return matches[0] if matches else None

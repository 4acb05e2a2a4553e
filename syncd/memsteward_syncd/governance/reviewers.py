"""Named sign-ins to the console, each for some namespaces.

They are kept beside the store, not in it, so that restoring a backup brings no removed one back.
"""

import hmac
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from pydantic import BaseModel, TypeAdapter, ValidationError

from memsteward_syncd.domain.proposal import NAME_PATTERN
from memsteward_syncd.governance.agents import hash_token
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import Home, clock, write_private
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError, NotFoundError, UsageError
from memsteward_syncd.store import audit

_FILE = "reviewers.json"


class Reviewer(BaseModel):
    name: str
    # Namespaces, or `tenant/*`. None of them means all.
    namespaces: tuple[str, ...]
    key_hash: str
    added_at: datetime

    def covers(self, namespace: str) -> bool:
        tenant = f"{namespace.partition('/')[0]}/*"
        return not self.namespaces or namespace in self.namespaces or tenant in self.namespaces


_LIST = TypeAdapter(list[Reviewer])


def every(home: Home) -> list[Reviewer]:
    path = home.root / _FILE
    try:
        return _LIST.validate_json(path.read_bytes()) if path.exists() else []
    except ValidationError as error:
        raise HostError(f"{path} is damaged: {describe_invalid(error)}") from None


def with_key(home: Home, key: str) -> Reviewer | None:
    wanted = hash_token(key.encode("utf-8", "replace").decode())
    return next((it for it in every(home) if hmac.compare_digest(it.key_hash, wanted)), None)


def add(steward: Steward, home: Home, name: str, namespaces: Sequence[str]) -> str:
    """Returns the sign-in key, which is not kept."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise UsageError("A reviewer's name is 1 to 64 letters, digits, '.', '_' or '-'.")
    for namespace in namespaces:
        if not re.fullmatch(rf"{NAME_PATTERN}/({NAME_PATTERN}|\*)", namespace):
            raise UsageError(f"{namespace!r} is not a namespace. Write tenant/project or tenant/*.")
    key, chosen = secrets.token_urlsafe(), tuple(dict.fromkeys(namespaces))
    with _changing(steward, home) as known:
        if any(it.name == name for it in known):
            raise HostError(f"{name} is a reviewer already. For a new link, remove and add them.")
        known.append(
            Reviewer(name=name, namespaces=chosen, key_hash=hash_token(key), added_at=clock.now())
        )
        audit.record(steward.store, "reviewer.added", steward.actor, reviewer=name, grants=chosen)
    return key


def remove(steward: Steward, home: Home, name: str) -> None:
    with _changing(steward, home) as known:
        if all(it.name != name for it in known):
            raise NotFoundError(f"No reviewer is named {name!r}. See `memsteward reviewer list`.")
        known[:] = [it for it in known if it.name != name]
        audit.record(steward.store, "reviewer.removed", steward.actor, reviewer=name)


@contextmanager
def _changing(steward: Steward, home: Home) -> Iterator[list[Reviewer]]:
    """The store's write lock serves for the file too."""
    with steward.store.transaction():
        yield (known := every(home))
        write_private(home.root / _FILE, _LIST.dump_json(known, indent=2).decode() + "\n")

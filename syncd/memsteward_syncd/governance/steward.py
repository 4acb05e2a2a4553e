"""What every governance operation works with."""

import getpass
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memsteward_syncd.domain.publication import PublishSettings
from memsteward_syncd.governance.policy import Policy
from memsteward_syncd.store.database import Store

if TYPE_CHECKING:
    from memsteward_syncd.gates.judges import Judge
    from memsteward_syncd.models.embedding import Embedder


@dataclass(frozen=True)
class Steward:
    """Settings are fetched on use, so that a running daemon follows the operator's edits."""

    store: Store
    policy: Callable[[], Policy]
    publishing: Callable[[], PublishSettings]
    embedder: Callable[[], "Embedder"]
    judge: Callable[[], "Judge"]
    # Named in the audit chain for what a person decides.
    actor: str


def operator_name(role: str = "operator") -> str:
    try:
        return f"{role}:{getpass.getuser()}"
    except (KeyError, OSError):
        return role

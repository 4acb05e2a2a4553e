"""One host, assembled from its home: the store, the settings, the embedder and the hub."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from memsteward_syncd.domain.publication import EVERYTHING, PublishSettings
from memsteward_syncd.governance.policy import Policy
from memsteward_syncd.governance.steward import Steward, operator_name
from memsteward_syncd.home import Home
from memsteward_syncd.hub.connection import HubConnection
from memsteward_syncd.store.database import Store
from memsteward_syncd.sync.step import Moved, Step
from memsteward_syncd.sync.vectors import Ahead

if TYPE_CHECKING:
    from memsteward_syncd.gates.judges import Judge
    from memsteward_syncd.models.embedding import Embedder


class Host:
    """For one thread at a time. Any number of them, in any process, may share a home."""

    def __init__(
        self,
        home: Home,
        *,
        hub: HubConnection | None = None,
        embedder: "Embedder | None" = None,
        actor: str | None = None,
    ) -> None:
        self.home = home.create()
        self.hub = hub or HubConnection(home)
        self.store = Store(home.store)
        self.ahead = Ahead()
        self.steward = Steward(
            store=self.store,
            policy=lambda: Policy.load(home.policy),
            publishing=self.publishing,
            embedder=lambda: embedder or configured_embedder(home),
            judge=lambda: configured_judge(home),
            actor=actor or operator_name(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.hub.close()
        self.store.close()

    @property
    def embedder(self) -> "Embedder":
        return self.steward.embedder()

    def publishing(self) -> PublishSettings:
        if self.hub.settings.kind == "embedded":
            return EVERYTHING
        return PublishSettings.load(self.home)

    def step(self, interrupted: Callable[[], bool] = lambda: False) -> Step:
        return Step(self.steward, self.hub, self.home, self.ahead, interrupted)

    def sync(
        self, *, thorough: bool = True, interrupted: Callable[[], bool] = lambda: False
    ) -> Moved:
        """`operations.syncing` also observes conversations, and finishes erasures."""
        return self.step(interrupted).sync(thorough=thorough)

    def flush(self) -> Moved:
        return self.step().flush()


def configured_embedder(home: Home) -> "Embedder":
    """One loaded model for the process, until the operator chooses another."""
    from memsteward_syncd.models.embedding.settings import EmbeddingKey, EmbeddingSettings

    return _embedder_for(home, EmbeddingSettings.load(home), EmbeddingKey.load(home))


@lru_cache(maxsize=1)
def _embedder_for(home: Home, *_settings: object) -> "Embedder":
    from memsteward_syncd.models.embedding import load_embedder

    return load_embedder(home)


def configured_judge(home: Home) -> "Judge":
    from memsteward_syncd.gates.judges import choose_judge
    from memsteward_syncd.models.judging.settings import JudgeSettings

    return choose_judge(JudgeSettings.load(home))

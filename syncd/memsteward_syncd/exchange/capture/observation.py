"""Something worth remembering, and the turns that say it."""

from dataclasses import dataclass

from memsteward_syncd.exchange.capture.cues import ObservedKind
from memsteward_syncd.exchange.capture.transcripts import Turn


@dataclass(frozen=True)
class Observation:
    kind: ObservedKind
    text: str
    # From 1 to 5, the most worth keeping.
    priority: int
    # For advice, the last of them is the user's acceptance.
    turns: tuple[Turn, ...]
    reversed_by: Turn | None = None

    @property
    def layer(self) -> str:
        return "L2" if self.kind == "commitment" else "L3"

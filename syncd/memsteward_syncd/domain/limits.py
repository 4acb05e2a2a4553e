"""How many reads a caller may have under way. The hub enforces it, and a gateway queues by it."""

from typing import Annotated, ClassVar

from pydantic import Field

from memsteward_syncd.domain.proposal import AgentName
from memsteward_syncd.home.config import Section

_Places = Annotated[int, Field(ge=1, le=1_000)]


class ReadLimits(Section):
    table: ClassVar[str] = "limits"

    reads_at_once: _Places = 4
    # For all callers without a token together.
    tokenless_reads_at_once: _Places = 4
    # Agents that differ from `reads_at_once`.
    agents: dict[AgentName, _Places] = Field(default_factory=dict)

    def of(self, agent: str | None) -> int:
        return self.agents.get(agent, self.reads_at_once) if agent else self.tokenless_reads_at_once

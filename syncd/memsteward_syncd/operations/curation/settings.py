"""How often curation runs, and what it counts as old."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from memsteward_syncd.home.config import Section

Days = Annotated[int, Field(ge=0, le=36_500)]


class CurationSettings(Section):
    table = "curation"

    enabled: bool = True
    every_hours: int = Field(default=24, ge=1, le=8_760)
    # At most this many merges, and as many archivings, wait at a time.
    open_items: int = Field(default=20, ge=0, le=1_000_000)
    # 0 turns either off.
    unused_days: Days = 90
    read_log_days: Days = Field(default_factory=lambda given: max(90, given.get("unused_days", 0)))

    @model_validator(mode="after")
    def _use_can_be_told(self) -> Self:
        if 0 < self.read_log_days < self.unused_days:
            raise ValueError("unused_days must not exceed read_log_days, which shows what was used")
        return self

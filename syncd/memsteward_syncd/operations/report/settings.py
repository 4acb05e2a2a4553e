"""When the daily report is written, and in which language."""

import re
from datetime import tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from memsteward_syncd.home.config import Section

Language = Literal["en", "zh-Hans", "zh-Hant"]


class ReportSettings(Section):
    table = "report"

    enabled: bool = True
    language: Language = "en"
    time: str = "08:00"
    # An IANA name such as Asia/Taipei. Without one, the machine's zone applies.
    timezone: str | None = None
    decisions: int = Field(default=5, ge=1, le=100)
    keep_days: int = Field(default=90, ge=1, le=36_500)

    @field_validator("time", mode="before")
    @classmethod
    def _hours_and_minutes(cls, given: object) -> str:
        if found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", str(given)):
            return f"{found[1]:0>2}:{found[2]}"
        raise ValueError("must be a time of day from 00:00 to 23:59")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return ZoneInfo(name).key if name else None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("must be a time zone's IANA name, such as Asia/Taipei") from None

    def zone(self) -> tzinfo | None:
        """None stands for the machine's zone, as it does in `datetime`."""
        return ZoneInfo(self.timezone) if self.timezone else None

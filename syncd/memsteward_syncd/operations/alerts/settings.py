"""Where the webhook goes, and what it tells."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from memsteward_syncd.home.config import Section

Event = Literal["report", "overdue", "health"]


class WebhookSettings(Section):
    table: ClassVar[str] = "webhook"

    events: tuple[Event, ...] = ("report", "overdue", "health")
    overdue_hours: Annotated[float, Field(gt=0, le=100_000)] = 24
    # Whether a message may have the titles of waiting candidates, up to low sensitivity.
    titles: bool = False


class Receiver(Section):
    """Whoever has a chat service's webhook URL can post there, so it is a credential."""

    table: ClassVar[str] = "webhook"
    secret: ClassVar[bool] = True

    url: Annotated[str, Field(pattern=r"^https?://[^\s/]\S*$")] | None = Field(None, repr=False)
    signing_secret: Annotated[str, Field(pattern=r"^whsec_([A-Za-z0-9+/]{4})+$")] | None = Field(
        None, repr=False
    )

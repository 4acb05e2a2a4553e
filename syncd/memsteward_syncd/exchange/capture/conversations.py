"""What a conversation that came through `memory_observe` proposes."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

from memsteward_syncd.exchange.capture.endpoint import Endpoint
from memsteward_syncd.exchange.capture.observation import Observation
from memsteward_syncd.exchange.capture.observe import observe_messages
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError

log = logging.getLogger(__name__)

MOST_PROPOSALS = 50
_PAUSE_SECONDS = 60
_failed_at: dict[Home, float] = {}


def proposals_in(
    messages: Sequence[Mapping[str, object]], home: Home, *, by_rules: bool = False
) -> list[dict[str, Any]]:
    """In the order in which it was said, so that a later fact can replace an earlier one."""
    found = None if by_rules else _ask_model(messages, home)
    found = observe_messages(messages) if found is None else found
    kept = {it.text for it in sorted(found, key=lambda it: -it.priority)[:MOST_PROPOSALS]}
    return [
        {"body": it.text, "kind": it.kind, "layer": it.layer} for it in found if it.text in kept
    ]


def _ask_model(messages: Sequence[Mapping[str, object]], home: Home) -> list[Observation] | None:
    """None leaves it to the rules: a transcript must not stay in the hub until a model is back."""
    if home in _failed_at and time.monotonic() - _failed_at[home] < _PAUSE_SECONDS:
        return None
    try:
        endpoint = Endpoint.chosen(home)
        return observe_messages(messages, endpoint) if endpoint else None
    except HostError as error:
        log.warning("Observing by rules for a minute: %s", error)
        _failed_at[home] = time.monotonic()
        return None

"""The daemon's own view of its health, for callers that may ask as often as they like."""

import threading
import time
from collections.abc import Callable

from memsteward_syncd.host import Host
from memsteward_syncd.operations import health

_FRESH_SECONDS = 1
_PATIENCE_SECONDS = 5


class Watch:
    def __init__(self, host: Host, pulse: Callable[[], list[str]]) -> None:
        self._host, self.pulse = host, pulse
        self._lock = threading.Lock()
        self._problems: health.Problems = {}
        self._seen_at = float("-inf")
        self._reported = set(health.CHECKS)

    def problems(self) -> health.Problems:
        if not self._lock.acquire(timeout=_PATIENCE_SECONDS):
            return {"hub": ["Checking the hub takes too long."]}
        try:
            if time.monotonic() - self._seen_at > _FRESH_SECONDS:
                self._problems = health.problems(self._host, self.pulse)
                self._seen_at = time.monotonic()
            return self._problems
        finally:
            self._lock.release()

    def is_healthy(self) -> bool:
        return not self.problems()

    def lasting_problems(self) -> health.Problems:
        """Those that the call before found too, so that one failed poll alerts nobody."""
        found, earlier = self.problems(), self._reported
        self._reported = set(found)
        return {name: found[name] for name in found.keys() & earlier}

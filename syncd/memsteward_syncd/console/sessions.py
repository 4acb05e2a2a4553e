"""Who is signed in. A restart signs everyone out, and only reviewers' links work again."""

import hmac
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from memsteward_syncd.governance import reviewers
from memsteward_syncd.governance.reviewers import Reviewer
from memsteward_syncd.home import Home
from memsteward_syncd.store.work import WorkEvent

IDLE_SECONDS = 12 * 3600
_MOST_SESSIONS = 200
_UNDO_DEPTH = 50


@dataclass(frozen=True)
class Notice:
    text: str
    tone: Literal["good", "warn", "bad"] = "good"
    undoable: bool = False


@dataclass
class Session:
    # None for the operator.
    reviewer: Reviewer | None
    id: str = field(default_factory=secrets.token_urlsafe, repr=False)
    csrf: str = field(default_factory=secrets.token_urlsafe, repr=False)
    used_at: float = field(default_factory=time.time)
    # Shown on the next page.
    notices: list[Notice] = field(default_factory=list)
    # Tokens and sign-in links by the path of the page that shows them, once.
    shown_once: dict[str, str] = field(default_factory=dict, repr=False)
    # The reason that was typed for a refused decision, by candidate id or "bulk".
    reasons: dict[str, str] = field(default_factory=dict)
    # Oldest first: the version that each decision left its candidates at, or the work it released.
    decisions: deque[dict[str, int] | WorkEvent] = field(
        default_factory=lambda: deque(maxlen=_UNDO_DEPTH)
    )


class Sessions:
    """For the event loop's thread alone.

    A browser sends a cookie to every port of its host, where any local program may listen. So the
    pages live under a random path and the cookie is confined to it: another server would have to
    know the path to be sent the cookie. The path alone opens nothing.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self.key = secrets.token_urlsafe()
        place = secrets.token_hex(8)
        self.base = f"/c/{place}"
        self.cookie = f"memsteward_{place}"
        self._open: dict[str, Session] = {}

    def sign_in(self, key: str) -> Session | None:
        reviewer = None
        if not matches(key, self.key) and not (reviewer := reviewers.with_key(self._home, key)):
            return None
        session = Session(reviewer)
        self._open[session.id] = session
        # Each has their own allowance, so that nobody can sign another out.
        own = [other for other in self._open.values() if other.reviewer == reviewer]
        if len(own) > _MOST_SESSIONS:
            self.sign_out(min(own, key=lambda other: other.used_at))
        return session

    def find(self, session_id: str | None) -> Session | None:
        session = self._open.get(session_id or "")
        if session is None or time.time() - session.used_at > IDLE_SECONDS:
            return None
        if session.reviewer and session.reviewer not in reviewers.every(self._home):
            self.sign_out(session)
            return None
        session.used_at = time.time()
        return session

    def sign_out(self, session: Session) -> None:
        self._open.pop(session.id, None)


def matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), secret.encode())

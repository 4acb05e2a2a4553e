"""Walks through the waiting candidates, most pressing first. Each decision is saved at once."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from rich.console import Console
from rich.text import Text

from memsteward_syncd.cli.operating import publish
from memsteward_syncd.cli.output import note, say
from memsteward_syncd.cli.reviewing.display import show
from memsteward_syncd.cli.reviewing.editor import edit_text
from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance import review, screening
from memsteward_syncd.governance.cards import Card, card
from memsteward_syncd.governance.ranking import counterpart
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.store import candidates

Choices = dict[str, tuple[str, Callable[[], object]]]


@dataclass
class _Draft:
    """The reviewer's edits of the card at hand."""

    accepted: dict[str, str] = field(default_factory=dict)
    # Also what the gates refused, so that the editor opens on it again.
    typed: dict[str, str] = field(default_factory=dict)


class Session:
    def __init__(self, host: Host, chosen: candidates.Filter) -> None:
        self.host, self.steward = host, host.steward
        self.console = Console(highlight=False)
        self.queue = deque(candidates.ranked(host.store, chosen))
        self.decided: list[tuple[str, str]] = []
        self.draft = _Draft()

    def run(self) -> None:
        try:
            while self.queue:
                candidate = candidates.require(self.host.store, self.queue[0])
                if candidate.status == "pending":
                    self._ask(candidate)
                else:
                    self._next()
        except (EOFError, KeyboardInterrupt):
            say()
        tally = Counter(outcome for _, outcome in self.decided)
        done = "".join(f"{count} {outcome}, " for outcome, count in tally.items())
        say(f"{done}{candidates.count_waiting(self.host.store)} waiting.")

    def _ask(self, candidate: Candidate) -> None:
        seen, shown = card(self.steward, candidate).seen, self._preview(candidate)
        self.console.print()
        self.console.rule(Text(f"{candidate.id}  ({len(self.queue)} left)"), align="left")
        other = counterpart(shown)
        show(self.console, shown, [other] if other else [], whole=False)
        choices = self._choices(shown, seen)
        keys = (
            Text.assemble((key, "bold cyan"), f":{label}") for key, (label, _) in choices.items()
        )
        self.console.print(Text("  ").join(keys))
        while (key := input("> ").strip().lower()) not in choices:
            say(f"Type one of {', '.join(choices)}, then Enter.")
        try:
            choices[key][1]()
        except HostError as error:
            note(f"Not done: {error}")

    def _preview(self, candidate: Candidate) -> Card:
        if candidate.content and self.draft.accepted:
            content = screening.edited(
                candidate.content, self.draft.accepted, accept_findings=False
            )
            findings = tuple(it.model_copy(update={"start": None}) for it in candidate.findings)
            candidate = candidate.model_copy(update={"content": content, "findings": findings})
        return card(self.steward, candidate)

    def _choices(self, shown: Card, seen: str) -> Choices:
        candidate, other = shown.candidate, counterpart(shown)

        def deciding(
            outcome: str, decide: Callable[..., object], **options: Any
        ) -> Callable[[], None]:
            return partial(self._decide, outcome, partial(decide, seen=seen, **options))

        approving = partial(deciding, "approved", review.approve, edits=self.draft.accepted)
        choices: Choices = {"a": ("approve", approving())}
        if candidate.action == "add" and isinstance(other, Memory) and other.status == "active":
            choices["s"] = ("supersede", approving(supersede=other.id))
            choices["k"] = ("keep-both", approving(keep_both=True))
            if any(finding.gate == "duplicate" for finding in candidate.findings):
                choices["m"] = ("merge", deciding("merged", review.merge, into=other.id))
        if content := shown.candidate.content:
            choices["e"] = ("edit", partial(self._edit, content, "body", content.body))
            choices["t"] = ("title", partial(self._edit, content, "title", title_of(content)))
            choices["y"] = ("summary", partial(self._edit, content, "summary", summary_of(content)))
        tomorrow = clock.now() + timedelta(days=1)
        choices["r"] = ("reject", deciding("rejected", _reject))
        choices["d"] = ("defer", deciding("deferred", review.defer, until=tomorrow))
        choices["n"] = ("next", self._next)
        choices["v"] = ("view-all", partial(self._view, shown))
        if self.decided:
            choices["u"] = ("undo", self._undo)
        return choices | {"q": ("quit", self.queue.clear)}

    def _decide(self, outcome: str, decide: Callable[..., object]) -> None:
        decide(self.steward, self.queue[0])
        self.decided.append((self.queue[0], outcome))
        self._next()
        say(f"{outcome.capitalize()}.")
        self._publish()

    def _undo(self) -> None:
        candidate_id, _ = self.decided.pop()
        review.undo(self.steward, candidate_id)
        self.queue.appendleft(candidate_id)
        self.draft = _Draft()
        self._publish()

    def _edit(self, content: Proposal, name: str, text: str) -> None:
        typed = edit_text(self.host.home, self.draft.typed.get(name, text))
        self.draft.typed[name] = typed
        if typed != text:
            screening.edited(content, {name: typed}, accept_findings=False)
            self.draft.accepted[name] = typed
            say("Edited. Approve it to keep the edit.")

    def _view(self, shown: Card) -> None:
        others = [it for it in shown.related if it.content != shown.content]
        show(self.console, shown, others, whole=True)
        input("Enter returns to the card. ")

    def _next(self) -> None:
        self.queue.popleft()
        self.draft = _Draft()

    def _publish(self) -> None:
        try:
            publish(self.host)
        except HostError as error:
            note(f"Warning: {error}")


def _reject(steward: Steward, candidate_id: str, *, seen: str) -> None:
    reason = input("Reason, which the proposer sees: ").strip() or "Declined."
    review.reject(steward, candidate_id, reason, seen=seen)

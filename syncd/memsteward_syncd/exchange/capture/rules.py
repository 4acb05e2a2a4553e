"""The default observer: it picks sentences by their wording, and sends nothing anywhere."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memsteward_syncd.exchange.capture.cues import ObservedKind, judge
from memsteward_syncd.exchange.capture.transcripts import Turn
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.text.sentences import split_sentences

_CODE_OR_QUOTE = re.compile(
    r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*[>|][^\n]*", re.DOTALL | re.MULTILINE
)
# A long line that stops in mid-sentence was wrapped.
_WRAP = re.compile(r"\n(?<=[^\n]{59}[^\s.!?:]\n)[ \t]*(?=[a-z])")
_LEADING_MARK = re.compile(r"^\s*(?:[-*+#]+|\d+[.)])\s+")
# Such a sentence means little without the one before it.
_REFERS_BACK = re.compile(r"(?i)(?:so,? |and )?(?:it|this|that|they|the (?:fix|workaround))\b")
_QUOTED_LIMIT = 400


@dataclass(frozen=True)
class Observation:
    kind: ObservedKind
    text: str
    # From 1 to 5, the most worth keeping.
    priority: int
    turns: tuple[Turn, ...]


def sentences(line: str) -> list[str]:
    return split_sentences(_LEADING_MARK.sub("", line))


def observe_by_rules(turns: Iterable[Turn]) -> Iterator[Observation]:
    for turn in turns:
        # Most turns hold nothing, and looking for secrets costs more than looking for cues.
        if next(_observations(turn, turn.text), None):
            yield from _observations(turn, redact_secrets(turn.text))


def _observations(turn: Turn, text: str) -> Iterator[Observation]:
    for line in _WRAP.sub(" ", _CODE_OR_QUOTE.sub("", text)).split("\n"):
        held, before = None, ""
        for sentence in sentences(line):
            judged = judge(sentence, by_user=turn.role == "user")
            continues = _REFERS_BACK.match(sentence) and len(before) < _QUOTED_LIMIT
            if held and continues and judged and judged[0] == held.kind:
                before = f"{before} {sentence}"
                held = Observation(held.kind, before, max(held.priority, judged[1]), (turn,))
                continue
            context = f"{before} " if continues and not held else ""
            if held:
                yield held
            before = f"{context}{sentence}".strip() if judged else sentence
            held = Observation(judged[0], before, judged[1], (turn,)) if judged else None
        if held:
            yield held

"""The checkpoints that hooks save: after a turn, and before a conversation is compacted."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from memsteward_syncd.integrations.worktree import WorkTree

_SAID_CHARACTERS = 1_000
_FILES_NAMED = 15
_LAST_LINES = 1_000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Checkpoint:
    working_on: str
    notes: str | None
    key: str


def after_turn(folder: Path, answer: str) -> Checkpoint | None:
    tree, answer = WorkTree.read(folder), _harmless(answer)
    if tree is None and not answer:
        return None
    # The key is the work tree's state, so the hub keeps the turn that last changed something:
    # a question asked in between does not replace it.
    return Checkpoint(
        f"The last turn ended with: {answer}" if answer else "A turn ended.",
        _describe(tree),
        f"stop-hook-{_digest(tree.fingerprint if tree else answer)}",
    )


def before_compaction(folder: Path, transcript: Path) -> Checkpoint | None:
    tree, said = WorkTree.read(folder), _last_said(transcript)
    told = [
        f"{label}: {text}"
        for role, label in (("user", "The user last asked"), ("assistant", "The agent last said"))
        if (text := _harmless(said.get(role, "")))
    ]
    if tree is None and not told:
        return None
    text = "\n".join(["The conversation was compacted.", *told])
    state = tree.fingerprint if tree else ""
    return Checkpoint(text, _describe(tree), f"compact-hook-{_digest(text + state)}")


def _last_said(transcript: Path) -> dict[str, str]:
    from memsteward_syncd.exchange.capture.transcripts import Turn, measure, read_transcript

    if not transcript.is_file():
        return {}
    _, lines = measure(transcript)
    heard = read_transcript(transcript, "", range(lines - _LAST_LINES, lines + 2))
    return {turn.role: turn.text for turn in heard if isinstance(turn, Turn)}


def _describe(tree: WorkTree | None) -> str | None:
    if tree is None:
        return None
    place = f"On {tree.branch or 'a detached head'} at {tree.commit or 'no commit yet'}."
    names = ", ".join(name[-120:] for name in tree.changed[:_FILES_NAMED])
    more = len(tree.changed) - _FILES_NAMED
    state = f"Uncommitted: {names}" if names else "Nothing is uncommitted"
    return _harmless(f"{place} {state}{f' and {more} more' if more > 0 else ''}.", 2_500) or None


def _harmless(text: str, characters: int = _SAID_CHARACTERS) -> str:
    """Nobody chose to share this text, so it stays here if a gate has anything against it."""
    from memsteward_syncd.gates import inspect_text

    # More than is sent, so that a secret across the cut is still seen whole.
    text = _UNSTORABLE.sub("\ufffd", text.strip()[: characters + 1_500])
    if inspect_text(text, "notes"):
        return ""
    return f"{text[:characters]} [cut]" if len(text) > characters else text


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

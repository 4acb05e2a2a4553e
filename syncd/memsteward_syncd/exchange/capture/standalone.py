"""Whether a coding agent's words would mean something to a reader who never saw the session."""

import re

from memsteward_syncd.exchange.capture.cues import any_of, has_substance, plainly
from memsteward_syncd.text.sentences import split_sentences

_FILLER = re.compile(r"(?i)^\W*?(?:(?:ah|oh|ok|okay|good|so|but|and|also|however)\b[ ,—–-]+)+(.)")
# Line numbers are stale after the next edit.
_LINE_NUMBERS = re.compile(r"(?i) \((?:at |on )?lines? [\d, –-]+\)|(?<=\.\w\w):[\d,-]+(?=[`)])")
_CODE = re.compile(r"`[^`]*`|\"[^\"]*\"")
_LEANS_ON_THE_SESSION = any_of(
    r"^(?:it|they|both|th(?:is|at|ese|ose)|there|currently|otherwise|instead,)\b",
    r"^(?:the (?:\w+ )?)?fix\b(?! for)",
    r"\b(?:lines?|step|tasks?|session|hypothesis|issue|item|bug) #?\d|(?<!\w)#\d|\(\d\)",
    r"^i (?:think the (?:issue|problem)|need)\b",
    r"\b(?:my|i wrote|let me|this (?:pr|branch)|above|below)\b",
    r"\bthe (?:current|original|old) (?:approach|bug|error|code|one)\b",
    r"\b(?:issue|problem|bug) is (?:\w+ )?(?:in|on|at)\b[^—:-]*$",
    r"\b(?:is|are|was|were) (?:\w+ )?(?:fine|correct|wrong|unused)\W*$",
)


def standalone(text: str, least_terms: int = 4) -> str | None:
    """The text as far as it stands on its own, or None if its first sentence does not."""
    text = _FILLER.sub(lambda found: found[1].upper(), _LINE_NUMBERS.sub("", text))
    first, *rest = split_sentences(_CODE.sub("x", plainly(text))) or [""]
    if rest and rest[-1].endswith(":"):
        text = text[: text.rfind(". ") + 1]
    whole = not text.endswith(":") and has_substance(text, least_terms)
    return text if whole and not _LEANS_ON_THE_SESSION.search(first) else None

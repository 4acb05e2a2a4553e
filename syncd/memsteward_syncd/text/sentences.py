"""Where sentences end, in any script."""

import re
from collections.abc import Iterator

_END = (
    r"[.!?](?<!\b[a-z].)(?<!\b(?:Mr|Ms|Dr|vs|St).)(?<!\b(?:Mrs|etc).)[\"')*]{0,3}\s|[。！？]"
    # Folding makes a full-width mark plain. A line that goes on in small letters was wrapped.
    r"|[!?](?<=[^\x00-\x7f].)|\n(?![a-z])"
)
_SENTENCE_END, _CLAUSE_END = re.compile(_END), re.compile(f"{_END}|[;；]")


def sentence_spans(
    text: str, *, clauses: bool = False, longest: int | None = None
) -> Iterator[tuple[int, int]]:
    """Spans that cover the text. `clauses` also cuts at semicolons, `longest` wherever it must."""
    ends = (_CLAUSE_END if clauses else _SENTENCE_END).finditer(text)
    begin, step = 0, longest or len(text) or 1
    for stop in [*(found.end() for found in ends), len(text)]:
        for start in range(begin, stop, step):
            yield start, min(start + step, stop)
        begin = stop


def split_sentences(text: str, *, clauses: bool = False) -> list[str]:
    """Each sentence on one line."""
    pieces = (text[start:end].split() for start, end in sentence_spans(text, clauses=clauses))
    return [" ".join(words) for words in pieces if words]

"""The title and summary of a memory whose proposer gave none."""

import re

from memsteward_syncd.domain.proposal import SUMMARY_LIMIT, Proposal
from memsteward_syncd.text.front_matter import split_front_matter
from memsteward_syncd.text.sentences import sentence_spans

_DERIVED_TITLE_LIMIT = 120
_HEADING_MARK = re.compile(r"^#{1,6}\s+")


def title_of(content: Proposal) -> str:
    if content.title:
        return content.title
    first_line = _prose(content.body).split("\n", 1)[0]
    return _shorten(" ".join(_HEADING_MARK.sub("", first_line).split()), _DERIVED_TITLE_LIMIT)


def summary_of(content: Proposal) -> str:
    """The proposer's summary, else the body if it fits, else the body's opening."""
    if content.summary:
        return content.summary
    if len(content.body) <= SUMMARY_LIMIT:
        return _prose(content.body)
    return _shorten(_prose(content.body), SUMMARY_LIMIT)


def _prose(body: str) -> str:
    return split_front_matter(body)[1].strip() or body.strip()


def _shorten(text: str, limit: int) -> str:
    """Cut at a sentence's or else a word's end in the second half, and show that it was cut."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    ends = [
        end
        for start, end in sentence_spans(head)
        # A line's end alone is no place to stop.
        if limit // 2 < end < len(head) and not head[start:end].rstrip()[-1:].strip(".!?。！？")
    ]
    cut = ends[-1] if ends else head.rfind(" ", limit // 2)
    return f"{head[:cut] if cut > 0 else head}".rstrip() + "…"

"""Search hits as a model reads them: what each says, when, and the id to ask further with."""

import json
import re
from typing import Any

# For ten hits or fewer. Each further one adds a tenth.
SEARCH_CHARACTERS = 2_400
_SHORTEST_TEXT = 90
_LONGEST_TEXT = 600
_FLAGS = ("contested", "unreviewed", "summary_only")
_STATEMENT_START = re.compile(r"^|(?<=[.!?:] )|(?<=[。！？])")


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def brief_hits(hits: list[dict[str, Any]], query: str) -> str:
    """Every hit gets a line's worth, and the best ones get the room that is left."""
    rows = [_row(hit, query, _SHORTEST_TEXT) for hit in hits]
    room = SEARCH_CHARACTERS * max(10, len(hits)) // 10 - len(as_json({"results": rows}))
    for place, hit in enumerate(hits):
        # Halved, so that the first hit does not take it all.
        longer = _row(hit, query, min(_LONGEST_TEXT, _SHORTEST_TEXT + room // 2))
        if 0 < (growth := len(as_json(longer)) - len(as_json(rows[place]))) <= room:
            rows[place], room = longer, room - growth
    return as_json({"results": rows})


def _row(hit: dict[str, Any], query: str, characters: int) -> dict[str, Any]:
    passage = hit.get("passage") or {}
    text = " ".join((passage.get("text") or hit["summary"]).split())
    shown = _excerpt(text, query, characters)
    row = {"id": hit["id"], "date": (hit.get("created_at") or hit["updated_at"])[:10]}
    if hit["title"].rstrip(".…")[:30] not in shown:
        row["title"] = _excerpt(hit["title"], "", 40)
    row["text"] = shown
    if passage.get("from_line", 1) > 1:
        row["from_line"] = passage["from_line"]
    return row | {flag: True for flag in _FLAGS if hit.get(flag)}


def _excerpt(text: str, query: str, characters: int) -> str:
    """It starts with the earliest sentence from which it shows the most of the query's words."""
    if len(text) <= characters:
        return text
    words = set(re.findall(r"\w{4,}", query.casefold()[:500]))
    start = max(
        (found.start() for found in _STATEMENT_START.finditer(text)),
        key=lambda at: sum(word in text[at : at + characters].casefold() for word in words),
    )
    end = start + characters
    return f"{'…' * (start > 0)}{text[start:end].rstrip()}{'…' * (end < len(text))}"

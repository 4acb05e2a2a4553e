"""`memories.json` in a claude.ai export: one memory for each paragraph of its summaries."""

import re
from collections.abc import Iterator
from typing import Any

from memsteward_syncd.domain.proposal import TITLE_LIMIT
from memsteward_syncd.exchange.parsing.fields import build_record
from memsteward_syncd.exchange.readers.base import Format, Input, attempt, within
from memsteward_syncd.exchange.records import Item, Place, UnreadableError

_HEADING = re.compile(r"(?:#+ (.+)|[*_]+([^*_\n]+)[*_]+:?)[ \t]*(?:\n|$)")


def _paragraphs(summary: object) -> Iterator[dict[str, Any]]:
    if not isinstance(summary, str | None):
        raise UnreadableError("a summary in Claude's memories.json must be text")
    title = None
    for paragraph in re.split(r"\n\s*\n", (summary or "").strip()):
        while heading := _HEADING.match(paragraph):
            title, paragraph = (heading[1] or heading[2])[:TITLE_LIMIT], paragraph[heading.end() :]
        if paragraph.strip("-*_ \n"):
            yield {"id": paragraph, "title": title, "body": paragraph}


def _read(given: Input) -> Iterator[Item]:
    for value in given.json.records():
        account, place = value.parse_object(), Place(given.name, value.line)
        projects = account.get("project_memories") or {}
        if not isinstance(projects, dict):
            raise UnreadableError("project_memories: must be an object", value.line)
        convert = within(given, build_record, account)
        for project, summary in {None: account.get("conversations_memory"), **projects}.items():
            for values in _paragraphs(summary):
                values |= {"source": f"Claude {given.name}", "namespace": project}
                yield attempt(convert, values.copy, place)


def _detect(given: Input) -> bool:
    return given.records_have("conversations_memory") or given.records_have("project_memories")


CLAUDE_MEMORIES = Format("claude-memories", _detect, _read, lambda _: True)

"""What one memory's text says about names. Links arise where two memories' names meet."""

import re
from itertools import islice
from typing import NamedTuple

from memsteward_syncd.governance.graph.names import linked_names, name_key, names_of
from memsteward_syncd.governance.graph.statements import find_statements
from memsteward_syncd.text.markdown import outside_code

# For one memory, of wiki-links and of statements each.
MENTION_LIMIT = 200

# A place in a file: "a.py:12", "a.py#L3-L9", "a.md, lines 4-7", and a commit after it.
_PLACE = re.compile(
    r"(\.\w{1,12})(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?|,? lines? \d+(?:[-–]\d+)?)?"
    r"(?: ?@ ?[0-9a-f]{7,40}| at [0-9a-f]{7,40}| \([^()]*\)|, conversation \d+)?$"
)


class Mention(NamedTuple):
    """`named` and `source` give the memory's name and source. Only a statement has a subject."""

    type: str
    subject: str | None
    object: str

    @property
    def key(self) -> str:
        # Paths and URLs are not names: their case and punctuation count.
        return self.object if self.type == "source" else name_key(self.object)


def find_mentions(title: str, text: str, source: str, *, titled: bool) -> list[Mention]:
    """Give it only text that the graph's reader may see."""
    found = [Mention("named", None, name) for name in names_of(title, source, titled=titled)]
    if cited := _PLACE.sub(r"\1", source.strip()):
        found.append(Mention("source", None, cited))
    if "[[" in text:
        names = linked_names(outside_code(text))[:MENTION_LIMIT]
        found += (Mention("links_to", None, name) for name in names)
    statements = dict.fromkeys(find_statements(outside_code(text, keep_inline=True)))
    return found + [Mention(*statement) for statement in islice(statements, MENTION_LIMIT)]

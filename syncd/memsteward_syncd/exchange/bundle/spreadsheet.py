"""The current memories as CSV, in which no cell is a formula."""

import csv
import re
from collections import Counter
from pathlib import Path

from memsteward_syncd.exchange.bundle.writing import private_file, without_content
from memsteward_syncd.store import memories
from memsteward_syncd.store.database import Store

_COLUMNS = (
    *("id", "namespace", "title", "summary", "body", "source", "kind", "layer", "tags", "scope"),
    *("sensitivity", "allowed_agents", "owner", "valid_from", "valid_until", "expires_at"),
    *("thread", "thread_index", "revision", "created_at", "updated_at"),
    # In other people's tables, and so to `import`, a column named subject is a title.
    "end_user",
)
_FORMULA = re.compile(r"""[\s"\x00-\x1f\u200b-\u200f\ufeff]*[=+\-@＝＋－＠]|[\t\r\n]""")
# Where the list separator is not the comma, a spreadsheet ignores the quotes, and starts a cell
# after each semicolon, tab or line break. A list item is spared unless it could call something.
_INNER_CELL = re.compile(r'(?<=[;\t\r\n])[ "]*+(?:[=@]|([+\-]))([^;\t\r\n]*)')


def write_csv(
    store: Store,
    path: Path,
    namespace: str | None,
    *,
    include_content: bool,
    subject: str | None = None,
) -> Counter[str]:
    """Returns the number of rows for each namespace."""
    columns = [name for name in _COLUMNS if include_content or name != "body"]
    counts: Counter[str] = Counter()
    # Without the byte-order mark, Excel reads the file in the system's code page.
    with private_file(store, path, "utf-8-sig") as file, store.transaction(write=False):
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(columns)
        for memory in memories.in_order(store, namespace, subject):
            if memory.period() == "current":
                values = memory.as_json()
                if not include_content:
                    values |= dict.fromkeys(dict(memory.content)) | without_content(store, memory)
                values["end_user"] = memory.content.subject
                writer.writerow(as_cell(values[name]) for name in columns)
                counts[memory.namespace] += 1
    return counts


def as_cell(value: object) -> str:
    text = ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
    text = _INNER_CELL.sub(_guarded, text)
    return f"'{text}" if _FORMULA.match(text) else text


def _guarded(found: re.Match[str]) -> str:
    harmless = found[1] and not re.search(r"[(|!]", found[2])
    return found[0] if harmless else f"'{found[0]}"

"""The formats that `import` reads, and how one is recognised."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memsteward_syncd.exchange.parsing.dates import DateOrder
from memsteward_syncd.exchange.readers.agent_memory import AGENT_MEMORY
from memsteward_syncd.exchange.readers.base import Format, Input
from memsteward_syncd.exchange.readers.bundle import BUNDLE
from memsteward_syncd.exchange.readers.claude_memories import CLAUDE_MEMORIES
from memsteward_syncd.exchange.readers.letta import LETTA
from memsteward_syncd.exchange.readers.mcp_memory import MCP_MEMORY
from memsteward_syncd.exchange.readers.mem0 import MEM0
from memsteward_syncd.exchange.readers.memory_unlocked import MEMORY_UNLOCKED
from memsteward_syncd.exchange.readers.notes import CLAWVAULT, MARKDOWN
from memsteward_syncd.exchange.readers.plain import JSON
from memsteward_syncd.exchange.readers.table import CSV
from memsteward_syncd.exchange.readers.vault import VAULT, VAULT_SNAPSHOTS
from memsteward_syncd.exchange.records import Failure, Item, Place, Skipped, UnreadableError
from memsteward_syncd.home.errors import HostError, UsageError

# The first that recognises the input reads it, so the most general come last.
FORMATS: tuple[Format, ...] = (
    BUNDLE,
    CLAWVAULT,
    MARKDOWN,
    VAULT,
    LETTA,
    CSV,
    VAULT_SNAPSHOTS,
    MEMORY_UNLOCKED,
    AGENT_MEMORY,
    MCP_MEMORY,
    CLAUDE_MEMORIES,
    MEM0,
    JSON,
)

# A folder that holds one of these files is that tool's store.
_STORE_FILES = {
    "vault.db": VAULT,
    "memory.db": MEMORY_UNLOCKED,
    "memories.jsonl": MEMORY_UNLOCKED,
    "export.json": MEMORY_UNLOCKED,
    ".agent-memory/state.json": AGENT_MEMORY,
    "state.json": AGENT_MEMORY,
}


@dataclass(frozen=True)
class Reading:
    """An input with its format. It can be read more than once."""

    input: Input
    format: Format
    # Whether the input was picked out of the folder that the operator named.
    found_in_folder: bool = False

    def items(self) -> Iterator[Item]:
        if self.found_in_folder:
            reason = "not read; import another file by itself, or notes with --format markdown"
            yield Skipped(Place(f"everything but {self.input.name}"), reason)
        try:
            yield from self.format.read(self.input)
        except UnreadableError as error:
            yield Failure(Place(self.input.name, error.line), str(error))


def open_reading(
    path: Path,
    format_name: str | None = None,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
) -> Reading:
    formats = [known for known in FORMATS if format_name in (None, known.name)]
    if not formats:
        raise UsageError(f"--format must be one of {_format_names()}.")
    _require_text_encoding(encoding)
    given = Input(path.expanduser().resolve(), encoding, date_order)
    if not given.path.is_file() and not given.path.is_dir():
        what = "is not a regular file or a folder" if given.path.exists() else "does not exist"
        raise HostError(f"{path} {what}.")
    try:
        if reading := _store_in(given, formats):
            return reading
        if format_name:
            return Reading(given, formats[0])
        if found := next((known for known in formats if known.detect(given)), None):
            return Reading(given, found)
    except UnreadableError as error:
        raise HostError(f"{path}: {error}") from None
    raise HostError(f"{path} is in no format that can be imported: {_format_names()}.")


def _store_in(folder: Input, formats: list[Format]) -> Reading | None:
    for name, known in _STORE_FILES.items():
        inside = Input(folder.path / name, folder.encoding, folder.date_order)
        regular = inside.path.is_file() and not inside.path.is_symlink()
        if known in formats and regular and known.detect(inside):
            return Reading(inside, known, found_in_folder=True)
    return None


def _require_text_encoding(encoding: str | None) -> None:
    try:
        b"a".decode(codecs.lookup(encoding or "utf-8").name, "ignore")
    except (LookupError, UnicodeError):
        raise UsageError(f"--encoding {encoding} is unknown; try cp1252 or gb18030.") from None


def _format_names() -> str:
    return ", ".join(sorted(known.name for known in FORMATS))

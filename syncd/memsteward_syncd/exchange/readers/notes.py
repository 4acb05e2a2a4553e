"""Folders of Markdown notes: plain ones, Obsidian vaults and ClawVault."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memsteward_syncd.domain.proposal import BODY_LIMIT, TAG_COUNT_LIMIT, TAG_LIMIT
from memsteward_syncd.exchange.parsing.copies import folder_of_copies, is_copy
from memsteward_syncd.exchange.parsing.folders import display_name, tool_folder, walk
from memsteward_syncd.exchange.parsing.front_matter import FRONT_MATTER_LIMIT
from memsteward_syncd.exchange.parsing.json_stream import Value
from memsteward_syncd.exchange.parsing.rule_files import is_rule_file, rule_files_in
from memsteward_syncd.exchange.parsing.text import (
    detect_encoding,
    encoding_notices,
    open_text,
    read_text,
)
from memsteward_syncd.exchange.projection.markup import find_mark
from memsteward_syncd.exchange.readers.base import Format, Input
from memsteward_syncd.exchange.readers.note import read_note
from memsteward_syncd.exchange.records import Failure, Item, Place, Record, Skipped, UnreadableError

NOTE_SUFFIXES = (".md", ".markdown", ".mdown", ".mdx", ".mdc")

_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".db")
_TEMPLATE_FOLDERS = ("templates", "_templates", "template", "模板")
_TEMPLATE_SETTINGS = {
    "templates.json": "folder",
    "plugins/templater-obsidian/data.json": "templates_folder",
}
_CLAWVAULT_CATEGORIES = ("facts", "decisions", "lessons", "preferences", "projects", "people")
_CLAWVAULT_RAW = ("ledger", "transcripts")


def is_note(path: Path) -> bool:
    return path.name.lower().endswith(NOTE_SUFFIXES)


def _configured_templates(root: Path) -> set[Path]:
    folders = set()
    for name, setting in _TEMPLATE_SETTINGS.items():
        if (file := root / ".obsidian" / name).is_file():
            with suppress(OSError, UnreadableError):
                text = read_text(file, detect_encoding(file), FRONT_MATTER_LIMIT)
                folders.add(root / str(Value(1, text).peek_object().get(setting, "")).strip("/"))
    return folders


def _folder_filter(
    root: Path, raw_folders: tuple[str, ...], rules: list[Path]
) -> Callable[[Path], str | None]:
    templates = _configured_templates(root)

    def skip_folder(path: Path) -> str | None:
        if path.name.lower() in _TEMPLATE_FOLDERS or path in templates:
            return "templates"
        if path.parent == root and path.name in raw_folders:
            return "raw transcripts and logs; `memsteward observe` reads transcripts"
        if (path / "vault.db").exists():
            # Its Markdown copies do not say what was archived or superseded.
            return "a vault-for-llm store; import it by itself"
        if any(path in rule.parents for rule in rules):
            return tool_folder(path) and "a tool's folder, of which only the rules are read"
        return tool_folder(path) or folder_of_copies(path, root)

    return skip_folder


def note_files(root: Path, raw_folders: tuple[str, ...] = ()) -> Iterator[Path | Skipped | Failure]:
    """The notes below a folder, then the agents' rule files that are hidden or linked."""
    if not root.is_dir():
        yield root
        return
    rules = list(rule_files_in(root))
    read, linked = set(), {str(rule) for rule in rules if rule.is_symlink()}
    for found in walk(root, _folder_filter(root, raw_folders, rules)):
        if isinstance(found, Path) and (reason := _not_a_note(found, root)):
            yield Skipped(Place(display_name(found, root)), reason)
        elif isinstance(found, Path):
            read.add(found.resolve())
            yield found
        elif found.key not in linked:
            yield found
    for rule in rules:
        if rule.resolve() not in read:
            read.add(rule.resolve())
            yield rule


def _not_a_note(path: Path, root: Path) -> str | None:
    if is_rule_file(display_name(path, root)):
        return None
    if path.suffix.lower() in _DATA_SUFFIXES:
        return "not a Markdown note; import it by itself"
    if not is_note(path) or path.name.endswith(".excalidraw.md"):
        return "not a Markdown note"
    # ClawVault drops all but Latin letters from a file's name, which can leave ".md".
    if path.name.startswith(".") and path.name.lower() not in NOTE_SUFFIXES:
        return "a hidden file"
    return "a backup or conflicting copy" if is_copy(path) else None


def _note(given: Input, path: Path) -> Item:
    name, key = display_name(path, given.path), str(path)
    try:
        encoding = detect_encoding(path, given.encoding, legacy=True)
        with open_text(path, encoding) as file:
            if find_mark(file.read(FRONT_MATTER_LIMIT)):
                return Skipped(Place(name), "part of a projection, which reads its edits itself")
        text = read_text(path, encoding, BODY_LIMIT)
        guessed = encoding_notices(text, encoding, given.encoding)
        record = read_note(text, name, given.date_order)
    except UnreadableError as error:
        return Failure(Place(name, error.line or 1), str(error), key)
    except OSError as error:
        return Failure(Place(name), error.strerror or str(error), key)
    if record is None:
        return Skipped(Place(name), "an empty note", key)
    replaces = tuple(_note_key(path, target) for target in record.replaces)
    return replace(record, key=key, replaces=replaces, notices=record.notices + guessed)


def _note_key(beside: Path, target: str) -> str:
    """The key of the note beside this one that `supersedes` names; else the name as given."""
    with suppress(OSError, ValueError):
        for name in (target, f"{target}.md"):
            if (beside.parent / name).is_file():
                return str((beside.parent / name).resolve())
    return target


def _read_markdown(given: Input) -> Iterator[Item]:
    for found in note_files(given.path):
        yield _note(given, found) if isinstance(found, Path) else found


def _read_clawvault(given: Input) -> Iterator[Item]:
    for found in note_files(given.path, _CLAWVAULT_RAW):
        item = _note(given, found) if isinstance(found, Path) else found
        yield _in_category(item) if isinstance(item, Record) else item


def _in_category(record: Record) -> Item:
    proposal, folders = record.proposal, record.place.file.split("/")[:-1]
    if proposal is None or not folders:
        return record
    if record.place.file == "inbox/welcome.md" and "`clawvault " in proposal.body:
        return Skipped(record.place, "ClawVault's own welcome note", record.key)
    if {"archive", "_archive"} & set(folders):
        record = replace(record, state="archived")
    tags = tuple(dict.fromkeys([*proposal.tags, folders[0][:TAG_LIMIT]]))[:TAG_COUNT_LIMIT]
    layer = "L2" if folders[0] == "handoffs" else proposal.layer
    return replace(record, proposal=proposal.model_copy(update={"tags": tags, "layer": layer}))


def _is_clawvault(given: Input) -> bool:
    if not given.path.is_dir():
        return False
    if (given.path / ".clawvault.json").is_file():
        return True
    # A copy often lacks that hidden file, but only ClawVault writes `memoryType`.
    for category in _CLAWVAULT_CATEGORIES:
        for path in (given.path / category).glob("*.md"):
            with suppress(OSError, UnreadableError):
                if path.is_file() and not path.is_symlink():
                    if "\nmemoryType:" in read_text(path, detect_encoding(path), BODY_LIMIT):
                        return True
                    break
    return False


def _is_folder(given: Input) -> bool:
    return given.path.is_dir()


def _is_markdown(given: Input) -> bool:
    return given.path.is_dir() or is_note(given.path) or is_rule_file(given.name)


CLAWVAULT = Format("clawvault", _is_clawvault, _read_clawvault, _is_folder, keys_are_global=True)
MARKDOWN = Format("markdown", _is_markdown, _read_markdown, _is_folder, keys_are_global=True)

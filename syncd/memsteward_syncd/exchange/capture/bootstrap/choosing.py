"""Which of a repository's files are read, and as what."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from memsteward_syncd.exchange.capture.bootstrap.repository import Repository
from memsteward_syncd.exchange.capture.bootstrap.sections import without_comments
from memsteward_syncd.exchange.parsing.rule_files import is_rule_file
from memsteward_syncd.exchange.records import UnreadableError

DECISION_FOLDERS = {"adr", "adrs", "decisions", "decision-records", "architecture-decisions"}
MEMORY_BANKS = {"memory-bank", "memory_bank", "cline_docs"}

_DOC_FOLDERS = {"doc", "docs", "documentation", *DECISION_FOLDERS, *MEMORY_BANKS}
_FOREIGN_FOLDERS = {
    *("node_modules", "vendor", "third_party", "fixtures", "testdata", "templates", "examples"),
    *("i18n", "locales", "translations", "versioned_docs", "generated"),
}
_NOT_ADVICE = re.compile(r"change|history|licen[sc]e|code.of.conduct|release.?notes|.*template")
_LANGUAGE = r"[a-z]{2}(?:[-_][a-z]{2,4})?"
_LANGUAGE_FOLDER = re.compile(rf"(?i)(?<![^/]){_LANGUAGE}/")
_LANGUAGE_SUFFIX = re.compile(rf"(?i)[._-]{_LANGUAGE}(?=\.md$)")
_GENERATED = re.compile(
    r"(?im)^\W*(?:this (?:file|page|document) (?:is|was|has been) |code )?(?:auto(?:matically)?\W?"
    r"generated|generated (?:by|from|automatically))\b|<!--[^>]*\bdo not edit"
)
_INCLUDED = re.compile(r"(?<!\S)@([\w./-]+\.md)\b")
_NAMED = re.compile(r"[\w./-]+\.md\b")
# A rule file this short only says where the rules are.
_POINTER_CHARACTERS = 400


def rule_files(repository: Repository) -> list[str]:
    """Those for the whole repository come first. A file that links lead to is listed once."""
    named = sorted(
        (name for name in repository.files if is_rule_file(name) and not _is_foreign(name)),
        key=lambda name: (name.count("/"), name),
    )
    found: dict[str, str] = {}
    for name in named:
        for each in (name, *_pointed_to(repository, name)):
            found.setdefault(repository.target(each), each)
    return list(found.values())


def documents(repository: Repository, rules: list[str]) -> list[str]:
    left_out = _translations(repository.files) | set(map(repository.target, rules))
    return [
        name
        for name in repository.files
        if _is_document(name) and name not in left_out and repository.target(name) == name
    ]


def is_generated(text: str) -> bool:
    return _GENERATED.search(text[:500]) is not None


def _pointed_to(repository: Repository, name: str) -> Iterator[str]:
    # Reading the file for its rules reports the fault.
    with suppress(UnreadableError, OSError):
        text = without_comments(repository.text(name)).strip()
        for path in (_NAMED if len(text) <= _POINTER_CHARACTERS else _INCLUDED).findall(text):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
            if target in repository.files and not target.lower().startswith("readme"):
                yield target


def _is_foreign(name: str) -> bool:
    return bool(_FOREIGN_FOLDERS.intersection(name.lower().split("/")[:-1]))


def _is_document(name: str) -> bool:
    path = PurePosixPath(name.lower())
    if path.suffix != ".md" or _is_foreign(name) or _NOT_ADVICE.match(path.name):
        return False
    return len(path.parts) == 1 or bool(_DOC_FOLDERS.intersection(path.parts[:-1]))


def _translations(files: list[str]) -> set[str]:
    """What repeats another file's name with a language added, and folders that mostly do."""
    pages = {name for name in files if name.lower().endswith(".md")}
    found = {name for name in pages if name != _LANGUAGE_SUFFIX.sub("", name) in pages}
    balance = Counter[str]()
    for name in pages:
        for part in _LANGUAGE_FOLDER.finditer(name):
            originals = {name[: part.start()] + it + name[part.end() :] for it in ("", "en/")}
            is_copy = part[0] != "en/" and not originals.isdisjoint(pages)
            balance[name[: part.end()]] += 1 if is_copy else -1
    folders = tuple(folder for folder, surplus in balance.items() if surplus > 0)
    return found | {name for name in pages if name.startswith(folders)}

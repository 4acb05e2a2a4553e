"""The names that a memory answers to, and the names that it links to."""

import re
import unicodedata

from memsteward_syncd.text.markdown import wiki_links

NAME_LIMIT = 120
# A wiki-link leads to at most this many memories of its name: the last changed.
NAMESAKES = 5

_SEPARATORS = re.compile(r"[ \t\n\r_-]+")
_NOTE_SUFFIX = r"\.(?:md|markdown|mdown|mdx)"
_NOTE_SOURCE = re.compile(rf"(.+?){_NOTE_SUFFIX}(?: \(.*\))?", re.IGNORECASE)
_AROUND_TARGET = re.compile(rf"^(?:\.{{0,2}}/)+|{_NOTE_SUFFIX}$", re.IGNORECASE)
_FOLDERS_NAMED = 2


def name_key(name: str) -> str:
    """Equal for spellings of one name. The hub's `memsteward.name_key` does the same."""
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", name).lower()).strip(" ")


def names_of(title: str, source: str, *, titled: bool) -> list[str]:
    """A note also answers to its file's name, with or without the folders before it.

    A note always has a title of its own; a fact that merely cites a file seldom does.
    """
    names = [title]
    if titled and (note := _NOTE_SOURCE.fullmatch(source)):
        parts = note[1].split("/")[-1 - _FOLDERS_NAMED :]
        names += ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
    return _distinct(names)


def linked_names(prose: str) -> list[str]:
    """`prose` is text without its code."""
    return _distinct([_AROUND_TARGET.sub("", target) for target in wiki_links(prose)])


def _distinct(names: list[str]) -> list[str]:
    by_key: dict[str, str] = {}
    for name in names:
        if len(name) <= NAME_LIMIT and (key := name_key(name)):
            by_key.setdefault(key, " ".join(name.split()))
    return list(by_key.values())

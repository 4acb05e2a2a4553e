"""`import --exclude` and `import --redact`: what is done to a feed before it is surveyed."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pydantic import ValidationError

from memsteward_syncd.domain.fields import fields_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.exchange.importing.feed import Feed
from memsteward_syncd.exchange.records import Item, Record, Skipped
from memsteward_syncd.gates import redact_secrets


def sifted(feed: Feed, exclude: Sequence[str], redact: bool) -> Feed:
    def sift(item: Item) -> Item:
        if not isinstance(item, Skipped) and _is_excluded(item.place.file, exclude):
            # With its key, what an earlier import made of it stays.
            return Skipped(item.place, "left out by --exclude", item.key)
        return _redacted(item) if redact and isinstance(item, Record) else item

    return replace(feed, items=lambda: map(sift, feed.items())) if exclude or redact else feed


def _is_excluded(file: str, patterns: Sequence[str]) -> bool:
    """A pattern may name the file or a folder that it is in, at any depth."""
    parts = PurePosixPath(file).parts
    paths = [
        "/".join(parts[start:end])
        for start in range(len(parts))
        for end in range(start + 1, len(parts) + 1)
    ]
    globs = [it.removeprefix("./").removeprefix("**/").strip("/") for it in patterns]
    globs += [it.replace("/**/", "/") for it in globs]
    return any(fnmatchcase(path, glob) for path in paths for glob in globs)


def _redacted(record: Record) -> Record:
    if (content := record.proposal) is None:
        return record
    texts = {name: text for name in fields_of("text") if (text := getattr(content, name))}
    masked = {name: redact_secrets(text) for name, text in texts.items()}
    tags = tuple(map(redact_secrets, content.tags))
    if (masked, tags) == (texts, content.tags):
        return record
    notice = f"{record.place}: a secret was replaced by [redacted]. Rotate it if it is real."
    try:
        content = Proposal.model_validate(dict(content) | masked | {"tags": tags})
    except ValidationError:
        # The mask made a field too long. The gate rejects it as it is.
        return record
    return replace(record, proposal=content, notices=(*record.notices, notice))

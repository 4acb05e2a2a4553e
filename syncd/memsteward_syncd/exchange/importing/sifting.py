"""What the options of `import` do to a feed before it is surveyed."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pydantic import ValidationError

from memsteward_syncd.domain.fields import fields_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.exchange.importing.feed import Feed
from memsteward_syncd.exchange.readers.bundle import BUNDLE
from memsteward_syncd.exchange.records import Failure, Item, Record, Skipped
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import UsageError

_NOBODYS = "Some records name no user. They are general memory, which every user may read."


def sifted(feed: Feed, exclude: Sequence[str], redact: bool, users: bool = False) -> Feed:
    def sift(item: Item) -> Item:
        if not isinstance(item, Skipped) and _is_excluded(item.place.file, exclude):
            # With its key, what an earlier import made of it stays.
            return Skipped(item.place, "left out by --exclude", item.key)
        item = _redacted(item) if redact and isinstance(item, Record) else item
        return _given_to_its_user(item) if users and isinstance(item, Record) else item

    if users and feed.format == BUNDLE.name:
        raise UsageError("A bundle names its subjects itself. Leave out --users-as-subjects.")
    return replace(feed, items=lambda: map(sift, feed.items()))


def _given_to_its_user(record: Record) -> Record | Failure:
    """Readers turn a record's user id into the tag `user:ID`."""
    content = record.proposal
    named = [tag for tag in content.tags if tag.startswith("user:")] if content else []
    if content is None or not named:
        return replace(record, notices=(*record.notices, _NOBODYS)) if content else record
    if len(named) > 1:
        return Failure(record.place, "it names more than one user", record.key)
    changes = {
        "subject": named[0].removeprefix("user:"),
        "tags": [tag for tag in content.tags if tag not in named],
        "scope": "private" if content.scope == "private" else "project",
    }
    try:
        return replace(record, proposal=Proposal.model_validate(dict(content) | changes))
    except ValidationError as error:
        return Failure(record.place, describe_invalid(error), record.key)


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

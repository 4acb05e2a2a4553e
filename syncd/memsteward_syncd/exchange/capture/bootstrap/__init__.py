"""What a repository says about itself, as records that cite a path and a commit."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from memsteward_syncd.exchange.capture.bootstrap import choosing, documents, layout
from memsteward_syncd.exchange.capture.bootstrap.repository import Extract, Repository
from memsteward_syncd.exchange.importing.feed import Feed
from memsteward_syncd.exchange.parsing.fields import build_record
from memsteward_syncd.exchange.readers.base import attempt
from memsteward_syncd.exchange.records import Failure, Item, Place, Record, Skipped, UnreadableError
from memsteward_syncd.home.errors import HostError

Extractor = Callable[[Repository, str], Iterator[Extract]]

FILE_CANDIDATES = 60
FILE_NOTES = 12


def repository_feed(root: Path, name: str, main_folder: Path) -> Feed:
    """Every worktree continues the import of the first, which lies in `main_folder`."""
    items = list(read_repository(root, name))
    return Feed(
        items.copy,
        "repository",
        str(main_folder),
        "bootstrap",
        lists_everything=True,
        compared_by_body=True,
    )


def read_repository(root: Path, called: str | None = None) -> Iterator[Item]:
    if not root.is_dir():
        raise HostError(f"{root} is not a folder.")
    repository = Repository(root, called or root.name)
    if not repository.files:
        raise HostError(f"{root} holds no files.")
    work: list[tuple[Extractor, str]] = [(layout.project_map, layout.map_source(repository))]
    work += [(layout.commands, name) for name in repository.files if name in layout.MANIFESTS]
    rule_files = choosing.rule_files(repository)
    work += [(documents.rules, name) for name in rule_files]
    work += [(documents.advice, name) for name in choosing.documents(repository, rule_files)]
    said: set[str] = set()
    for extractor, name in work:
        try:
            yield from _items(repository, name, list(extractor(repository, name)), said)
        except UnreadableError as error:
            yield Failure(Place(name, error.line), str(error))
        except OSError as error:
            yield Failure(Place(name), error.strerror or str(error))


def _items(
    repository: Repository, name: str, extracts: list[Extract], said: set[str]
) -> Iterator[Item]:
    """Repositories keep a copy of their rules for each tool. `said` holds what came before."""
    new = {" ".join(it.body.split()): it for it in extracts}
    kept = [extract for words, extract in new.items() if words not in said]
    said.update(new)
    # Descriptions are the first to go: some rule files have a whole manual pasted in.
    surplus = [it for it in kept if it.tag == "notes"][FILE_NOTES:]
    best = sorted((it for it in kept if it not in surplus), key=lambda it: it.layer)
    del best[FILE_CANDIDATES:]
    names = Counter[str]()
    for extract in filter(best.__contains__, kept):
        # A file may use one heading twice.
        identity = extract.identity or extract.body
        names[identity] += 1
        again = f" {names[identity]}" if names[identity] > 1 else ""
        yield _item(repository, extract, identity + again)
    if left := len(kept) - len(best):
        yield Skipped(Place(name), f"{left} more sections; `memsteward import` takes a whole file")


def _item(repository: Repository, extract: Extract, identity: str) -> Item:
    first, last = extract.lines or (None, None)
    lines = "" if first is None else f":{first}" if first == last else f":{first}-{last}"
    values = {
        "id": f"{extract.file} {identity}",
        "title": extract.title,
        "body": extract.body,
        "source": f"{extract.file}{lines} ({repository.version(extract.file)})",
        "kind": extract.kind,
        "layer": extract.layer,
        "tags": [extract.tag],
        "status": extract.state,
    }
    item = attempt(build_record, values.copy, Place(extract.file, first))
    return replace(item, cites=repository.root / extract.file) if isinstance(item, Record) else item

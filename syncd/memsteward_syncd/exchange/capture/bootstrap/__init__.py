"""What a repository says about itself, as records that cite a path and a commit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from memsteward_syncd.exchange.capture.bootstrap import documents, layout
from memsteward_syncd.exchange.capture.bootstrap.repository import Extract, Repository
from memsteward_syncd.exchange.importing.feed import Feed
from memsteward_syncd.exchange.parsing.fields import build_record
from memsteward_syncd.exchange.readers.base import attempt
from memsteward_syncd.exchange.records import Failure, Item, Place, Record, UnreadableError
from memsteward_syncd.home.errors import HostError

Extractor = Callable[[Repository, str], Iterator[Extract]]


def repository_feed(root: Path) -> Feed:
    items = list(read_repository(root))
    return Feed(
        items.copy,
        "repository",
        str(root),
        "bootstrap",
        lists_everything=True,
        compared_by_body=True,
    )


def read_repository(root: Path) -> Iterator[Item]:
    if not root.is_dir():
        raise HostError(f"{root} is not a folder.")
    repository = Repository(root)
    if not repository.files:
        raise HostError(f"{root} holds no files.")
    work: list[tuple[Extractor, str]] = [(layout.project_map, layout.map_source(repository))]
    work += [(layout.commands, name) for name in repository.files if name in layout.MANIFESTS]
    work += [(documents.advice, name) for name in repository.files if documents.is_document(name)]
    for extractor, name in work:
        try:
            yield from [_item(repository, extract) for extract in extractor(repository, name)]
        except UnreadableError as error:
            yield Failure(Place(name, error.line), str(error))
        except OSError as error:
            yield Failure(Place(name), error.strerror or str(error))


def _item(repository: Repository, extract: Extract) -> Item:
    first, last = extract.lines or (None, None)
    lines = "" if first is None else f":{first}" if first == last else f":{first}-{last}"
    values = {
        "id": f"{extract.file} {extract.identity or extract.body}",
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

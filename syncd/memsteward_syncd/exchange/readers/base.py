"""What a reader is given, and what it must provide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from memsteward_syncd.exchange.parsing.database import is_database, open_database
from memsteward_syncd.exchange.parsing.dates import DateOrder
from memsteward_syncd.exchange.parsing.folders import display_name
from memsteward_syncd.exchange.parsing.json_file import LINE_SUFFIXES, JsonFile
from memsteward_syncd.exchange.parsing.restrictions import restricted
from memsteward_syncd.exchange.parsing.text import detect_encoding, open_text, require_decoded
from memsteward_syncd.exchange.records import Failure, Item, Place, Record, UnreadableError

Convert = Callable[[dict[str, Any], Place], Item]


@dataclass
class Input:
    """A file or folder to import. What detection learns about it is kept for the reader."""

    path: Path
    encoding: str | None = None
    date_order: DateOrder | None = None

    @cached_property
    def name(self) -> str:
        return display_name(self.path, self.path)

    @cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def tables(self) -> set[str]:
        """Empty unless it is a SQLite file."""
        if not self.path.is_file() or not is_database(self.path):
            return set()
        with open_database(self.path) as database:
            return database.tables

    @cached_property
    def json(self) -> JsonFile:
        return JsonFile.survey(self.path, detect_encoding(self.path, self.encoding))

    @cached_property
    def is_json(self) -> bool:
        if not self.path.is_file() or self.tables:
            return False
        if self.suffix in (".json", *LINE_SUFFIXES):
            return True
        with open_text(self.path, detect_encoding(self.path, self.encoding)) as file:
            return file.read(4096).lstrip().startswith(("{", "["))

    def records_have(self, *names: str) -> bool:
        """Whether one of the first JSON records has all these members."""
        return self.is_json and any(record.keys() >= set(names) for record in self.json.sample)


@dataclass(frozen=True)
class Format:
    name: str
    detect: Callable[[Input], bool]
    read: Callable[[Input], Iterator[Item]]
    # Whether a record that is no longer there was deleted, and so proposes archiving.
    lists_everything: Callable[[Input], bool] = lambda _: False
    # Whether its keys are absolute paths, the same from whichever folder they are read.
    keys_are_global: bool = False


def attempt(convert: Convert, values: Callable[[], dict[str, Any]], place: Place) -> Item:
    """One record, or why not. This is what keeps a bad record from stopping the rest."""
    try:
        return convert(values(), place)
    except UnreadableError as error:
        return Failure(Place(place.file, error.line or place.line, place.row), str(error))


def within(given: Input, convert: Convert, *around: dict[str, Any]) -> Convert:
    """What the file's wrapping object restricts, or an object `around` the record, holds too."""
    wrappers = (given.json.header, *around) if given.json.record_lists else around
    pairs = [pair for wrapper in wrappers for pair in wrapper.items()]

    def restricting(values: dict[str, Any], place: Place) -> Item:
        item = convert(values, place)
        return restricted(item, pairs) if isinstance(item, Record) else item

    return restricting


def convert_json(given: Input, convert: Convert) -> Iterator[Item]:
    paged, convert = given.json.page_notices(), within(given, convert)
    for value in given.json.records():
        item = attempt(convert, value.parse_object, Place(given.name, value.line))
        if paged and isinstance(item, Record):
            item = replace(item, notices=item.notices + paged)
        yield item


def convert_row(given: Input, table: str, row: dict[str, Any], convert: Convert) -> Item:
    def decoded() -> dict[str, Any]:
        require_decoded("".join(value for value in row.values() if isinstance(value, str)))
        return row

    return attempt(convert, decoded, Place(given.name, row=f"{table} {str(row.get('id'))[:80]}"))


def pick(values: dict[str, Any], same: str, **renamed: str) -> dict[str, Any]:
    """The fields that keep their name (separated by spaces), and those that get one of ours."""
    names = {name: name for name in same.split()} | renamed
    return {ours: values.get(theirs) for ours, theirs in names.items()}

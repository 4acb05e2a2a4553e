"""CSV and its relatives, as spreadsheets save them."""

import csv
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from memsteward_syncd.exchange.parsing.dates import DateOrder, evident_order
from memsteward_syncd.exchange.parsing.fields import (
    DATE_FIELDS,
    body_among,
    field_named,
    names_a_body,
)
from memsteward_syncd.exchange.parsing.text import (
    RECORD_LIMIT,
    TOO_LONG,
    detect_encoding,
    encoding_notices,
    numbered_lines,
    open_text,
    require_decoded,
)
from memsteward_syncd.exchange.readers.base import Format, Input
from memsteward_syncd.exchange.readers.plain import plain_record
from memsteward_syncd.exchange.records import Failure, Item, Place, Skipped, UnreadableError

HEADER_SEARCH_LINES = 50

Line = tuple[int, str | None]
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]


def _find_header(given: Input, encoding: str) -> _Header | None:
    """The line and separator that give the most known column names, a body among them."""
    best, best_score = None, 0.0
    with open_text(given.path, encoding) as file:
        for number, line in islice(numbered_lines(file), HEADER_SEARCH_LINES):
            for separator in _SEPARATORS:
                text = (line or "")[:100_000]
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
                names = [cell.strip() for cell in cells]
                score = _header_score(names)
                # Under a header without a text, a row's kind "fact" would pass for that column.
                known = sum(bool(field_named(name)) for name in names)
                if not score and known > max(len(names) / 2, 1):
                    return best
                if score > best_score:
                    best, best_score = _Header(number, separator, names), score
            # One known name alone may be a title, such as "Memory".
            if best_score > 1:
                break
    return best


def _header_score(names: list[str]) -> float:
    body = body_among(names)
    if body is None:
        return 0
    others = {field_named(name) for name in names if name != body} - {None, "body"}
    # "Notes" may as well be the sheet's title, so a later line with a surer name wins.
    return len(others) + (1 if names_a_body(body) else 0.5 if len(names) == 1 else 0.75)


class _Feed:
    """Hands lines to the CSV parser, and takes back those that a stray quote swallowed."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._returned: deque[Line] = deque()
        self._length = 0
        self.row: list[Line] = []

    def start_row(self) -> None:
        self.row, self._length = [], 0

    def keep_only_first_line(self) -> None:
        self._returned.extendleft(reversed(self.row[1:]))

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        number, text = self._returned.popleft() if self._returned else next(self._lines)
        self.row.append((number, text))
        self._length += len(text or "")
        if text is None or self._length > RECORD_LIMIT:
            raise UnreadableError(TOO_LONG)
        return text


def _rows(lines: Iterator[Line], separator: str) -> Iterator[tuple[int, list[str] | str]]:
    """Each row's first line, with its cells or with what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    feed = _Feed(lines)
    while True:
        feed.start_row()
        try:
            cells = next(csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except (csv.Error, UnreadableError) as error:
            feed.keep_only_first_line()
            quote = 'a quoted cell is not closed, or has a quote inside that is not doubled ("")'
            yield feed.row[0][0], quote if isinstance(error, csv.Error) else str(error)
        else:
            yield feed.row[0][0], cells


def _date_order(given: Input, header: _Header, encoding: str) -> DateOrder | None:
    """A spreadsheet writes all its dates one way, so one that is plain settles the others."""
    columns = [place for place, name in enumerate(header.names) if field_named(name) in DATE_FIELDS]
    if given.date_order or not columns:
        return given.date_order
    with open_text(given.path, encoding) as file:
        rows = _rows(islice(numbered_lines(file), header.line, None), header.separator)
        orders = {
            evident_order(cells[place])
            for _, cells in rows
            for place in columns
            if isinstance(cells, list) and place < len(cells)
        } - {None}
    return orders.pop() if len(orders) == 1 else None


def _row_item(given: Input, header: _Header, cells: list[str], place: Place, encoding: str) -> Item:
    cells = [cell.strip() for cell in cells]
    if [cell.lower() for cell in cells] == [name.lower() for name in header.names]:
        return Skipped(place, "the header again")
    try:
        require_decoded("".join(cells))
        notices = encoding_notices(" ".join(cells), encoding, given.encoding)
        if any(cells[len(header.names) :]):
            raise UnreadableError(
                f"the row has {len(cells)} cells and the header {len(header.names)}; "
                f"put quotes around a cell that holds {header.separator!r}"
            )
        named = zip_longest(header.names, cells, fillvalue="")
        record = plain_record(given, ((name or "without a name", v) for name, v in named), place)
    except UnreadableError as error:
        return Failure(place, str(error))
    return replace(record, notices=record.notices + notices)


def _read(given: Input) -> Iterator[Item]:
    encoding = detect_encoding(given.path, given.encoding, legacy=True)
    header = _find_header(given, encoding)
    with open_text(given.path, encoding) as file:
        lines = numbered_lines(file)
        if header is None:
            if any(text is None or text.strip() for _, text in lines):
                raise UnreadableError(
                    f"none of the first {HEADER_SEARCH_LINES} lines is a header with a column "
                    "named body, content, text, memory, note, fact, notes or description",
                    line=1,
                )
            return
        given = replace(given, date_order=_date_order(given, header, encoding))
        for number, text in islice(lines, header.line):
            if number < header.line and (text or "").strip(f'{_SEPARATORS}" \n'):
                yield Skipped(Place(given.name, number), "above the header")
        for number, cells in _rows(lines, header.separator):
            if isinstance(cells, str):
                yield Failure(Place(given.name, number), cells)
            elif any(cell.strip(" \t\n\xa0\x1a`") for cell in cells):
                yield _row_item(given, header, cells, Place(given.name, number), encoding)


def _detect(given: Input) -> bool:
    if not given.path.is_file() or given.tables:
        return False
    if given.suffix in (".csv", ".tsv", ".tab"):
        return True
    if given.is_json:
        return False
    header = _find_header(given, detect_encoding(given.path, given.encoding, legacy=True))
    return header is not None and len(header.names) > 1


CSV = Format("csv", _detect, _read)

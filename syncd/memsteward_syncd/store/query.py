"""Makes a typed function of a statement in `queries/`, from a signature alone.

The module names the file, and the function the statement, less any leading underscore. Arguments
are the statement's parameters; a record or dataclass stands for its fields. The return type says
how rows are read: all (`list`), as they come (`Iterator`), by their first column (`dict`), or the
first one. A write that returns `int` or `bool` gives the number of rows that it changed. Every
statement is also given `:view`, the namespaces of `Store.viewing`.
"""

import inspect
import json
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from datetime import datetime
from functools import cache, wraps
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel

from memsteward_syncd.home import clock
from memsteward_syncd.store.database import Row, Store, statements

Declared = TypeVar("Declared", bound=Callable[..., Any])

_JSON_COLUMNS = frozenset(
    {"content", "past", "findings", "fields", "grants", "scopes", "detail", "marks"}
)


def query(declared: Declared) -> Declared:
    signature = inspect.signature(declared)
    _, *taken = signature.parameters.values()
    names = [it.name for it in taken]
    defaults = {it.name: it.default for it in taken if it.default is not it.empty}
    file, name = declared.__module__.rpartition(".")[2], declared.__name__.lstrip("_")

    @wraps(declared)
    def run(store: Store, /, *values: Any, **named: Any) -> Any:
        given = dict(zip(names, values, strict=False)) | named
        parameters = _parameters({"view": store.view} | defaults | given)
        cursor = store.connection.execute(statements(file)[name], parameters)
        return _result(cursor, signature.return_annotation)

    return cast(Declared, run)


def _parameters(arguments: dict[str, Any]) -> dict[str, Any]:
    spread: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, BaseModel):
            spread |= value.model_dump(mode="json")
        else:
            spread |= vars(value) if is_dataclass(value) else {name: value}
    for name, value in spread.items():
        if isinstance(value, datetime):
            spread[name] = clock.stamp(value)
        elif isinstance(value, list | tuple | dict):
            spread[name] = json.dumps(value, ensure_ascii=False)
    return spread


def _result(cursor: sqlite3.Cursor, wanted: Any) -> Any:
    if cursor.description is None:
        return wanted and wanted(cursor.rowcount)
    container = get_origin(wanted)
    if container in (list, Iterator):
        rows = map(_reader(get_args(wanted)[0]), cursor)
        return list(rows) if container is list else rows
    if container is dict and wanted != Row:
        return {row[0]: row[1] for row in cursor}
    found = cursor.fetchall()
    return bool(found) if wanted is bool else _reader(wanted)(found[0]) if found else None


@cache
def _reader(kind: Any) -> Callable[[sqlite3.Row], Any]:
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if kind in (str, int):
        return lambda row: row[0]
    if get_origin(kind) is tuple:
        return tuple
    if kind is sqlite3.Row:
        return lambda row: row
    return _parsed if kind == Row else lambda row: kind(**_parsed(row))


def _parsed(row: sqlite3.Row) -> Row:
    values = dict(row)
    for name in _JSON_COLUMNS.intersection(values):
        values[name] = values[name] and json.loads(values[name])
    return values

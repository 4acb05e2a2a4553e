"""Turns named values, from a JSON object, a table row or front matter, into a record."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, get_args

from pydantic import ValidationError

from memsteward.models import Kind
from memsteward_syncd.domain.fields import fields_of
from memsteward_syncd.domain.proposal import NAME_PATTERN, Proposal
from memsteward_syncd.exchange.parsing.dates import DateOrder, parse_date
from memsteward_syncd.exchange.records import Place, Record, State, UnreadableError
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.text.markdown import wiki_links

# Each field's spellings, the most trusted first. Case, spaces, '_' and '-' do not count.
_SPELLINGS = {
    "body": "body content text memory note fact 内容 內容 正文",
    "source": "source sourceref url 来源 來源",
    "title": "title name subject 标题 標題",
    "summary": "summary description",
    "kind": "kind memorytype type",
    "layer": "layer",
    "tags": "tags tag labels categories keywords 标签 標籤",
    "scope": "scope visibility",
    "sensitivity": "sensitivity",
    "allowed_agents": "allowedagents",
    "supersedes": "supersedes supersedesid",
    "valid_from": "validfrom",
    "valid_until": "validuntil validto",
    "expires_at": "expiresat expires expiry expirationdate",
    "thread": "thread",
    "thread_index": "threadindex",
    "subject": "enduser",
    "id": "id idempotencykey",
    "namespace": "namespace",
    "status": "status state",
    "active": "active isactive",
    "archived": "archived isarchived archivedat",
    "rejected": "rejected isrejected rejectedat",
    "superseded": "superseded issuperseded supersededby supersededat",
    "deleted": "deleted isdeleted deletedat forgotten isforgotten forgottenat trashed istrashed",
    "private": "private isprivate",
    "owner": "owneragent",
    "created_at": "createdat created date timestamp",
    "updated_at": "updatedat updated modified",
}
_FIELDS = {
    spelling: (field, rank)
    for field, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
}
# Where no name gives the body, the first of these does.
_ALSO_A_BODY = (
    "notes description details detail comment comments memories facts observation statement "
    "lesson decision entry message summary beschreibung notiz notizen inhalt descripción notas "
    "texte texto 备注 備註 描述 笔记 筆記"
)
# Ignoring a misspelling of one of these would show a memory to more agents, or for longer.
_GUARDED = ("scope", "sensitivity", "allowedagents", "expiresat", "validuntil", "namespace")

_STATE_WORDS: dict[State, str] = {
    "current": "active current approved accepted promoted published",
    "waiting": "candidate pending proposed submitted waiting needsreview",
    "rejected": "rejected blocked declined",
    "archived": "archived deprecated inactive paused expired withdrawn",
    "superseded": "superseded replaced",
    "forgotten": "forgotten deleted",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}
_STATE_FLAGS: dict[str, State] = {
    "deleted": "forgotten",
    "rejected": "rejected",
    "superseded": "superseded",
    "archived": "archived",
}
# A spreadsheet writes FALSE in its user's language.
_FALSE = re.compile("0+|f|false|n|no|off|falsch|faux|falso|onwaar|falskt?|fałsz|ложь|否|假")
_KINDS: dict[str, Kind] = {
    **{kind + plural: kind for kind in get_args(Kind) for plural in ("", "s")},
    "people": "person",
    "relationship": "person",
    "convention": "rule",
    "gotcha": "lesson",
    "task": "commitment",
    "tasks": "commitment",
}

DATE_FIELDS = (*fields_of("time"), "created_at", "updated_at")
_NOTHING = ("", "null", "none", "n/a", "na", "nan", "#n/a", "-", "~", "\\n")
_FREE_TEXT = (*fields_of("text"), "id", "subject")


def squeeze(name: object) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)[:200])).lower()


def field_named(name: str) -> str | None:
    return _look_up(name)[0] or None


def names_a_body(name: str) -> bool:
    return field_named(name) == "body"


def body_among(names: Iterable[str]) -> str | None:
    """The name under which a record with these names has its text."""
    spelled = {squeeze(name): name for name in names}
    ranked = f"{_SPELLINGS['body']} {_ALSO_A_BODY}".split()
    return next((spelled[spelling] for spelling in ranked if spelling in spelled), None)


def kind_named(word: object) -> Kind | None:
    return _KINDS.get(squeeze(word))


def state_named(word: object) -> State | None:
    return "superseded" if squeeze(word).startswith("superseded") else _STATES.get(squeeze(word))


def is_blank(field: str, value: object) -> bool:
    if isinstance(value, str):
        word = value.strip().lower()
        endless = word == "never" and field in ("valid_until", "expires_at")
        return not word if field in _FREE_TEXT else endless or word in _NOTHING
    # pandas has NaN for an empty cell.
    return value is None or value == [] or (isinstance(value, float) and math.isnan(value))


def choose_fields(given: Iterable[tuple[str, Any]]) -> tuple[dict[str, tuple[str, Any]], list[str]]:
    """For each field the name and value that give it, and then the names that give none."""
    chosen: dict[str, tuple[str, Any]] = {}
    unused = []
    for (field, _), name, value in sorted(
        ((_look_up(name), name, value) for name, value in given), key=lambda entry: entry[0]
    ):
        if is_blank(field, value):
            continue
        if not field:
            _refuse_misspelling(name)
            unused.append(name)
        elif field not in chosen:
            chosen[field] = name, value
        elif chosen[field][1] != value:
            if squeeze(chosen[field][0]) == squeeze(name):
                raise UnreadableError(f"{field} is given twice, with different values", field=field)
            unused.append(name)
    return chosen, unused


@lru_cache(maxsize=1024)
def _look_up(name: str) -> tuple[str, int]:
    return _FIELDS.get(squeeze(name), ("", 0))


@lru_cache(maxsize=1024)
def _refuse_misspelling(name: str) -> None:
    if close := get_close_matches(squeeze(name)[:40], _GUARDED, n=1, cutoff=0.85):
        raise UnreadableError(f"unknown field {name[:40]}; is it {_FIELDS[close[0]][0]}?")


def as_list(field: str, value: object) -> list[str]:
    """A list, however it was written: as one, as JSON in a cell, or with separators."""
    if is_blank(field, value):
        return []
    if isinstance(value, str):
        value = _split(value.strip())
    entries = value if isinstance(value, list) else [value]
    texts = (_as_text(field, entry).strip() for entry in entries if entry is not None)
    return list(dict.fromkeys(text for text in texts if text))


def _split(text: str) -> object:
    # Postgres writes an array in braces.
    if text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(text) or []
        return [part.strip(" '\"[]") for part in text[1:-1].split(",")]
    return re.split(r"[,;|\n，、]", text)


def _as_text(field: str, value: object) -> str:
    if isinstance(value, bool | list | dict | bytes):
        raise UnreadableError(f"{field}: must be text", field=field)
    return str(value)


def read_date(field: str, value: object, order: DateOrder | None) -> datetime:
    try:
        return parse_date(value, order)
    except UnreadableError as error:
        raise UnreadableError(f"{field}: {error}", field=field) from None


def build_record(given: dict[str, Any], place: Place, order: DateOrder | None = None) -> Record:
    """A record from values under this module's own field names."""
    values = {field: value for field, value in given.items() if not is_blank(field, value)}
    for field in values.keys() & DATE_FIELDS:
        values[field] = read_date(field, values[field], order)
    if _is_set(values.get("private", False)):
        values["scope"] = "private"
    proposal = _proposal(values)
    state, notices = _state(values)
    owner = _as_text("owner_agent", values["owner"]).strip() if "owner" in values else None
    if owner and not re.fullmatch(NAME_PATTERN, owner):
        raise UnreadableError("owner_agent: must be 1 to 64 letters, digits, '.', '_' or '-'")
    project = _as_text("namespace", values.get("namespace", "")).strip()
    return Record(
        proposal,
        key=_key(values, proposal),
        place=place,
        state=state,
        project=project or None,
        owner=owner,
        replaces=tuple(as_list("supersedes", values.get("supersedes"))),
        created_at=values.get("created_at"),
        updated_at=values.get("updated_at"),
        links=wiki_links(proposal.body),
        notices=notices,
    )


def _key(values: dict[str, Any], proposal: Proposal) -> str:
    if "id" in values:
        return _as_text("id", values["id"]).strip()
    # Without an id a record is known by its content, so rows may be added, removed or sorted.
    return proposal.model_dump_json(exclude_defaults=True)


def _proposal(values: dict[str, Any]) -> Proposal:
    arguments = {field: values[field] for field in values.keys() & Proposal.model_fields.keys()}
    arguments.pop("supersedes", None)
    for field in arguments.keys() & {*_FREE_TEXT, "kind", "layer", "scope", "sensitivity"}:
        arguments[field] = _as_text(field, arguments[field])
    for field in arguments.keys() & {"kind", "scope", "sensitivity"}:
        arguments[field] = squeeze(arguments[field])
    for field in arguments.keys() & {"tags", "allowed_agents"}:
        arguments[field] = as_list(field, arguments[field])
    if "layer" in arguments:
        arguments["layer"] = squeeze(arguments["layer"]).upper()
    if "body" not in arguments:
        raise UnreadableError("body: is missing or empty")
    try:
        return Proposal.model_validate(arguments)
    except ValidationError as error:
        where = error.errors()[0]["loc"]
        raise UnreadableError(
            describe_invalid(error), field=str(where[0]) if where else ""
        ) from None


def _is_set(flag: object) -> bool:
    """A date, a successor's id or a tick sets a flag as well as `true` does."""
    return not _FALSE.fullmatch(squeeze(flag))


def _state(values: dict[str, Any]) -> tuple[State, tuple[str, ...]]:
    for flag, flagged in _STATE_FLAGS.items():
        if _is_set(values.get(flag, False)):
            return flagged, ()
    state = state_named(values.get("status", "current"))
    if state == "current" and not _is_set(values.get("active", True)):
        return "archived", ()
    if state:
        return state, ()
    return "waiting", ("A record whose status is not a known one waits for review.",)

"""vault-for-llm: its `vault.db`, and its snapshot bundles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from memsteward_syncd.domain.proposal import SUMMARY_LIMIT
from memsteward_syncd.exchange.parsing.database import open_database
from memsteward_syncd.exchange.parsing.fields import as_list, build_record, kind_named, squeeze
from memsteward_syncd.exchange.readers.base import Format, Input, convert_json, convert_row, pick
from memsteward_syncd.exchange.records import Item, Place, Record, UnreadableError
from memsteward_syncd.exchange.scratch import Scratch

_SHARED = (
    "title layer scope sensitivity allowed_agents status expires_at valid_from valid_until "
    "created_at updated_at"
)
_SUMMARY_ONLY = (
    "This bundle was exported without bodies, so each memory's summary stands in for its body."
)


def _fields(row: dict[str, Any], body: str) -> dict[str, Any]:
    values = pick(row, _SHARED, body=body, owner="owner_agent", supersedes="supersedes_id")
    category = row.get("category")
    values["kind"] = kind_named(row.get("memory_type")) or kind_named(category)
    values["tags"] = as_list("tags", row.get("tags"))
    if squeeze(category) != "general":
        values["tags"] += as_list("category", category)
    # Vault writes its summaries itself, and for a short memory just repeats the title.
    if len(str(values["body"])) > SUMMARY_LIMIT >= len(str(row.get("summary"))):
        values["summary"] = row.get("summary")
    return values


def _candidate_source(row: dict[str, Any]) -> str:
    return str(row.get("source_ref") or row.get("source") or "")


def _read_database(given: Input) -> Iterator[Item]:
    def memory(row: dict[str, Any], place: Place) -> Record:
        # The row's own `source` is only the name of the copy that Vault keeps in raw/.
        source = sources.get(str(row.get("id"))) or row.get("source") or given.name
        return build_record(
            _fields(row, "content_raw") | {"id": row.get("id"), "source": source}, place
        )

    def candidate(row: dict[str, Any], place: Place) -> Record:
        values = _fields(row, "content") | {"source": _candidate_source(row) or given.name}
        record = build_record(values | {"id": row.get("id")}, place)
        # Only a row of `knowledge` is current, whatever a candidate says of itself.
        return replace(record, state="waiting") if record.state == "current" else record

    with open_database(given.path) as database, Scratch() as sources:
        for row in database.rows("memory_candidates"):
            if row.get("promoted_knowledge_id"):
                sources.put(str(row["promoted_knowledge_id"]), _candidate_source(row))
        for row in database.rows("knowledge"):
            yield convert_row(given, "knowledge", row, memory)
        for row in database.rows("memory_candidates"):
            if not row.get("promoted_knowledge_id") and row.get("status") != "promoted":
                yield convert_row(given, "memory_candidates", row, candidate)


def _snapshot(given: Input, row: dict[str, Any], place: Place) -> Record:
    whole = bool(row.get("content"))
    values = _fields(row, "content" if whole else "summary")
    source = f"vault-for-llm {row.get('memory_key') or given.name}"
    values |= {
        "id": row.get("memory_key"),
        "source": source if whole else f"{source} (summary only)",
        "created_at": row.get("reviewed_at"),
        # A snapshot's `updated_at` is the time of the export.
        "updated_at": None,
    }
    record = build_record(values, place)
    return record if whole else replace(record, notices=(*record.notices, _SUMMARY_ONLY))


def _read_snapshots(given: Input) -> Iterator[Item]:
    if given.json.header.get("bundle_version", 1) not in (1, "1"):
        raise UnreadableError("only version 1 of vault-for-llm's snapshot bundle can be read")
    yield from convert_json(given, partial(_snapshot, given))


def _is_bundle(given: Input) -> bool:
    return given.is_json and (
        given.json.header.get("bundle_type") == "vault_reviewed_snapshot_bundle"
        or given.records_have("memory_key", "local_knowledge_id")
    )


VAULT = Format("vault", lambda given: "knowledge" in given.tables, _read_database, lambda _: True)
VAULT_SNAPSHOTS = Format("vault-snapshots", _is_bundle, _read_snapshots)

"""Where a file says more than once who may read a record, the strictest saying holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from memsteward_syncd.domain.proposal import SENSITIVITIES
from memsteward_syncd.domain.publication import SCOPES
from memsteward_syncd.exchange.parsing.fields import build_record, field_named, is_blank, squeeze
from memsteward_syncd.exchange.records import Record

Pairs = Iterable[tuple[str, Any]]

RESTRICTING = ("allowed_agents", "scope", "private", "sensitivity")


def restricted(record: Record, pairs: Pairs) -> Record:
    """Nothing among `pairs`, or under their `metadata`, widens the record. Its key stays."""
    if (own := record.proposal) is None:
        return record
    # The agents first, while it still shows whether the record itself named its readers.
    for field, value in sorted(_restrictions(pairs), key=lambda it: RESTRICTING.index(it[0])):
        said = build_record({"body": "x", "source": "x", field: value}, record.place).proposal
        assert said
        change: dict[str, Any] = {}
        if field == "sensitivity":
            change[field] = max(own.sensitivity, said.sensitivity, key=SENSITIVITIES.index)
        elif field == "allowed_agents":
            named = own.allowed_agents or own.scope == "private" or own.sensitivity == "restricted"
            kept = (it for it in said.allowed_agents if not named or it in own.allowed_agents)
            change[field] = tuple(kept)
        elif field == "scope" or said.scope == "private":
            change["scope"] = min(own.scope, said.scope, key=SCOPES.index)
        own = own.model_copy(update=change)
    return record if own == record.proposal else replace(record, proposal=own)


def _restrictions(pairs: Pairs) -> Iterator[tuple[str, Any]]:
    for name, value in pairs:
        if isinstance(value, dict) and squeeze(name) == "metadata":
            yield from _restrictions(value.items())
        elif (field := field_named(name)) in RESTRICTING and not is_blank(field, value):
            yield field, value

"""The store's records in the shape that the hub takes."""

from itertools import pairwise
from typing import Any

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.publication import PublishSettings, within_readers
from memsteward_syncd.domain.records import ANONYMOUS, Memory, Revision
from memsteward_syncd.governance.denials import UNTOLD_RULES
from memsteward_syncd.governance.graph.mentions import Mention, find_mentions
from memsteward_syncd.store import agents, candidates, memories, requests, served, tombstones
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.outbox import Entry
from memsteward_syncd.text.passages import split_passages

Document = dict[str, Any]

_WAITS = Finding(gate="policy", rule="review", message="It waits for a reviewer.")
# What a repair makes of an agent that only the hub knows.
_STRANGER: Document = {
    "token_hash": None,
    "clearance": "low",
    "per_minute": 0,
    "grants": [],
    "revoked": True,
    "for_users": False,
}


def render(store: Store, publishing: PublishSettings, entry: Entry) -> tuple[str, Document]:
    """The part of `apply` that an outbox entry belongs in, and its row. Not for vectors."""
    part, document = _render(store, publishing, entry)
    return part, document | {"version": entry.version}


def memory_document(memory: Memory, publishing: PublishSettings) -> Document | None:
    """None when the hub must not hold it."""
    publication = publishing.publication(memory.content)
    if publication is None or memory.status == "archived":
        return None
    document = memory.as_json() | vars(publication)
    del document["period"], document["supersedes"]
    return document


def passage_spans(text: str) -> list[tuple[int, int, int, int, str]] | None:
    """As the hub's `memories.passages` holds them."""
    passages = split_passages(text)
    if passages[0].end - passages[0].start == len(text):
        return None
    return [
        (it.start + 1, it.end - it.start, it.from_line, it.to_line, it.headings) for it in passages
    ]


def _mentions(memory: Memory, document: Document) -> list[Mention]:
    """Drawn from the document, so that no link tells of text that stays on the host."""
    text = f"{document['summary']}\n\n{document['body'] or ''}"
    if document["body"] and not memory.content.summary:
        text = document["body"]
    titled = bool(memory.content.title)
    return find_mentions(document["title"], text, document["source"], titled=titled)


def _render(store: Store, publishing: PublishSettings, entry: Entry) -> tuple[str, Document]:
    if entry.kind == "namespace":
        namespace = agents.get_namespace(store, entry.key)
        if namespace is None:
            return "namespaces", {"name": entry.key, "open": False, "issuer": None}
        return "namespaces", namespace.model_dump(include={"name", "open", "issuer"})
    if entry.kind == "agent":
        agent = agents.get(store, entry.key)
        if agent is None:
            return "agents", {"name": entry.key, **_STRANGER}
        shared = {"name", "token_hash", "clearance", "per_minute", "grants", "for_users"}
        return "agents", agent.model_dump(include=shared) | {"revoked": bool(agent.revoked_at)}
    if entry.kind == "receipt":
        return "receipts", _receipt(store, entry.key)
    if entry.kind == "readers":
        return "readers", _readers(store, entry.key)
    if entry.kind == "contest":
        return "contests", _contest(store, publishing, entry.key)
    memory = memories.get(store, entry.key)
    if memory and (document := memory_document(memory, publishing)):
        return "memories", document | {
            "mentions": _mentions(memory, document),
            "passages": passage_spans(document["body"] or document["summary"]),
        }
    tombstone = tombstones.revision(store, entry.key)
    revision = memory.revision if memory else tombstone or 1
    return "withdrawals", {
        "id": entry.key,
        "revision": revision,
        "forgotten": tombstone is not None,
    }


def _receipt(store: Store, candidate_id: str) -> Document:
    if request := requests.get(store, candidate_id):
        return request.model_dump() | {"status": "approved", "findings": []}
    candidate = candidates.require(store, candidate_id)
    told = [it for it in candidate.findings if it.rule not in UNTOLD_RULES]
    if not told and candidate.status == "pending":
        told = [_WAITS]
    # Findings that differ only in their place read the same to a proposer.
    distinct = {(it.gate, it.message, it.memory_id): it for it in told}
    findings = [
        finding.model_dump(include={"gate", "rule", "message", "memory_id"}, exclude_none=True)
        for finding in distinct.values()
        # Why it had to wait is no news once it is approved.
        if finding.gate != "policy" or candidate.status != "approved"
    ]
    if candidate.reason:
        findings.append({"gate": "policy", "message": f"Rejected: {candidate.reason}"})
    # With these, a hub that did not issue the receipt can answer for it.
    origin = {"agent", "namespace", "subject", "observation", "submitted_at", "decided_at"}
    return candidate.model_dump(include={"id", "status", "memory_id", *origin}) | {
        "type": "feedback" if candidate.action == "feedback" else "proposal",
        "findings": findings,
    }


def _contest(store: Store, publishing: PublishSettings, candidate_id: str) -> Document:
    """What a waiting candidate disputes, and who could read the candidate once approved."""
    if not candidate_id:
        return {"only": candidates.waiting_ids(store)}
    candidate = candidates.get(store, candidate_id)
    # Anyone may propose without a token, and must not be able to cast doubt on every memory.
    if candidate is None or candidate.status != "pending" or candidate.proposer == ANONYMOUS:
        return {"id": candidate_id}
    # Feedback has no text, so all who read the memory may know of it.
    readers: Document = {"scope": "public", "sensitivity": "low", "allowed_agents": []}
    if content := candidate.content:
        if not publishing.allows(content):
            return {"id": candidate_id}
        readers = content.model_dump(include=set(readers))
    origin = {"namespace": candidate.namespace, "owner": candidate.owner}
    # Nor may one user among thousands cast doubt on what all of them read.
    disputed = (
        [
            memory.id
            for it in candidate.disputed
            if (memory := memories.get(store, it)) and memory.content.subject == candidate.subject
        ]
        if candidate.subject
        else candidate.disputed
    )
    return {"id": candidate_id, "memory_ids": disputed, **origin, **readers}


def _readers(store: Store, memory_id: str) -> Document:
    """The corrections are those that a hub would have drawn from each revision in turn."""
    corrections = [
        {
            "revision": after.revision,
            "at": after.at,
            "change": _change(before, after),
            "replacement_id": after.superseded_by if after.status == "superseded" else None,
            "may_hide": after.status == "archived"
            or not within_readers(before.content, None, after.content, None),
        }
        for before, after in pairwise(memories.history(store, memory_id))
        if before.status != "archived" or after.status != "archived"
    ]
    readers = served.readers(store, memory_id)
    return {"id": memory_id, "readers": readers, "corrections": corrections}


def _change(before: Revision, after: Revision) -> str:
    if after.status == "superseded" and after.superseded_by != before.superseded_by:
        return "superseded"
    gone = after.status in ("archived", "deprecated") and after.status != before.status
    return "withdrawn" if gone else "edited"

"""Comparing candidates with what is stored. It is slow, so it happens before the transaction."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.gates import (
    Comparer,
    Neighbour,
    is_risk,
    judge_advice,
    judge_changes,
    naming,
    with_changes,
)
from memsteward_syncd.gates.judges import Judge
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Comparison, Prepared, draft, has_secret
from memsteward_syncd.governance.twins import NEIGHBOURS, Twins, above_baseline
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.store import agents
from memsteward_syncd.text.terms import read_sentences

if TYPE_CHECKING:
    from memsteward_syncd.models.embedding import Embedder

log = logging.getLogger(__name__)

_FROM_THE_BATCH = 6
_ONE_THING_THREE_WAYS = (
    "The cat sleeps on the sofa every afternoon.",
    "Кошка каждый день после обеда спит на диване.",
    "猫每天下午都在沙发上睡觉。",
)


def with_embedder(judge: Judge, embedder: "Embedder | None") -> Comparer:
    if embedder is None:
        return Comparer(judge)
    return Comparer(
        judge,
        lambda pairs: _similarities(embedder, pairs),
        cache(lambda: _is_multilingual(embedder)),
    )


def ahead(steward: Steward, batch: Sequence[Prepared]) -> list[Prepared]:
    """Compare each with the store, and with those before it. Nothing is done under the lock."""
    store = steward.store
    if store.in_transaction or all(map(_needs_none, batch)):
        return list(batch)
    publishing = steward.publishing()
    embedded = any(one.vector is not None for one in batch)
    judging = with_embedder(steward.judge(), steward.embedder() if embedded else None)
    earlier: list[tuple[Prepared, Candidate]] = []
    compared = []
    for prepared in batch:
        submission = prepared.submission
        candidate = draft(store, submission)
        agent = agents.get(store, submission.agent or "")
        twins = Twins(store, publishing, candidate, submission.proposal, agent)
        # A repeat is folded, whatever else it is like.
        repeats = twins.exact() or any(it.text_key == candidate.text_key for _, it in earlier)
        if not _needs_none(prepared) and not (repeats and not submission.proposal.tags):
            position = store.neighbours.position(twins.space)
            near = twins.nearest(prepared.vector, prepared.model, prepared.baseline)
            near += _nearest_in_batch(twins, prepared, earlier)
            near = sorted(near, key=lambda it: -(it.similarity or 0))[: 2 * NEIGHBOURS]
            prepared = _judged(prepared, near, position, judging)
        if not has_secret(prepared.findings) and candidate.action == "add":
            earlier.append((prepared, candidate))
        compared.append(prepared)
    return compared


def standing(twins: Twins, prepared: Prepared, position: int) -> list[Finding]:
    """Inside the transaction: the findings whose neighbour is unchanged, and the rules' own on
    neighbours that came meanwhile. `position` is the index's when the transaction began."""
    before = prepared.comparison or Comparison(-1, {}, [])
    findings = [
        naming(finding, now)
        for finding in before.findings
        if (now := twins.neighbour(str(finding.memory_id))) and now.body == before.seen[now.id]
    ]
    body, subject = twins.content.body, twins.content.subject
    if before.position == position and not subject:
        return findings
    near = twins.nearest(prepared.vector, prepared.model, prepared.baseline)
    findings += Comparer().compare(body, [it for it in near if before.seen.get(it.id) != it.body])
    return with_changes(body, near, findings, before.changes) if subject else findings


def _judged(
    prepared: Prepared, near: Sequence[Neighbour], position: int, judging: Comparer
) -> Prepared:
    proposal, findings = prepared.submission.proposal, prepared.findings
    body, seen = proposal.body, {it.id: it.body for it in near}
    changes = judge_changes(body, near, judging.judge) if proposal.subject else {}
    # Only what comes from an agent can pass without a person.
    if prepared.submission.via == "hub" and not any(map(is_risk, findings)):
        findings = [*findings, *judge_advice(body, judging.judge)]
    comparison = Comparison(position, seen, judging.compare(body, near), changes)
    return replace(prepared, findings=findings, comparison=comparison)


def _needs_none(prepared: Prepared) -> bool:
    submission = prepared.submission
    passes = submission.approve and not submission.hold and not any(map(is_risk, prepared.findings))
    return passes or has_secret(prepared.findings) or prepared.comparison is not None


def _nearest_in_batch(
    twins: Twins, prepared: Prepared, earlier: Sequence[tuple[Prepared, Candidate]]
) -> list[Neighbour]:
    ours = _opening_terms(twins.content.body)
    ranked = []
    for other, candidate in earlier:
        if other.submission.proposal.space(candidate.namespace) != twins.space:
            continue
        cosine = None
        if prepared.vector is not None and other.vector is not None:
            cosine = above_baseline(float(prepared.vector @ other.vector), prepared.baseline)
        if neighbour := twins.as_neighbour(candidate, cosine):
            theirs = _opening_terms(neighbour.body)
            ranked.append(
                ((cosine or 0) + len(ours & theirs) / (len(ours | theirs) or 1), neighbour)
            )
    return [it for _, it in sorted(ranked, key=lambda it: -it[0])[:_FROM_THE_BATCH]]


def _opening_terms(body: str) -> frozenset[str]:
    return frozenset().union(*(sentence.terms for sentence in read_sentences(body[:600])))


def _similarities(embedder: "Embedder", pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    try:
        vectors = dict(zip(texts, embedder.embed(texts), strict=True))
    except EmbeddingError as error:
        log.warning("Comparing by wording alone: %s", error)
        return [None] * len(pairs)
    cosines = (float(vectors[one] @ vectors[other]) for one, other in pairs)
    return [above_baseline(cosine, embedder.baseline) for cosine in cosines]


def _is_multilingual(embedder: "Embedder") -> bool:
    english, *others = _ONE_THING_THREE_WAYS
    alike = _similarities(embedder, [(english, other) for other in others])
    return all((similarity or 0) > 0.4 for similarity in alike)

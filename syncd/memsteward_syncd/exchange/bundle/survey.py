"""Which id and namespace each of a bundle's memories gets. Its first reading verifies it."""

from dataclasses import replace
from uuid import UUID

from memsteward_syncd.domain.publication import EVERYTHING
from memsteward_syncd.domain.records import Candidate, Past, Revision
from memsteward_syncd.exchange.bundle.records import Bundled
from memsteward_syncd.exchange.importing.feed import Feed, Options
from memsteward_syncd.exchange.importing.survey import Entry, Survey
from memsteward_syncd.exchange.records import Record
from memsteward_syncd.exchange.scratch import Scratch
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.governance.twins import Twins
from memsteward_syncd.store import candidates, memories
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.origins import Origin

_NEW_IDS = "Memories whose ids another namespace holds have new ids here; their links follow."


class BundleSurvey(Survey):
    def __init__(self, store: Store, feed: Feed, options: Options, scratch: Scratch) -> None:
        super().__init__(store, feed, options, scratch)
        # Ids are settled before anything is stored, since a link may point forwards. Two memories
        # of the bundle that say the same stay two: only what was here before takes in a repeat.
        if candidates.exist(store):
            for item in feed.items():
                if isinstance(item, Bundled) and item.project in self.routes:
                    self._place(item, self.routes[item.project])

    def entry(self, record: Record) -> Entry | None:
        assert isinstance(record, Bundled)
        if self._options.project not in (None, record.project) and record.state != "forgotten":
            return None
        item_id = self._scratch.get(f"new {record.key}") or record.key
        namespace = self.routes.get(record.project) or record.project or ""
        origin = Origin(record.key, self.collection, "", record.state, item_id, item_id)
        if not record.revisions:
            return Entry(record, namespace, origin, None)
        revisions = tuple(map(self._relinked, record.revisions))
        record = replace(record, proposal=revisions[-1].content, revisions=revisions)
        last = revisions[-1]
        past = Past(
            owner=record.owner,
            created_at=record.created_at,
            status=last.status,
            superseded_by=last.superseded_by,
            revisions=revisions,
        )
        submission = Submission(
            namespace,
            last.content,
            self._feed.via,
            id=item_id,
            approve=self._options.approve,
            past=past,
            may_fold=f"twin {record.key}" in self._scratch,
        )
        known = candidates.get(self._store, item_id) is not None
        return Entry(record, namespace, origin, None if known else submission)

    def _note(self, record: Record) -> None:
        """A bundle's records say themselves what superseded them."""

    def _place(self, record: Bundled, namespace: str) -> None:
        store, item_id = self._store, record.key
        # The same on every import, so that the second finds what the first one made.
        substitute = str(UUID(store.keyed_hash("bundle", namespace, record.key), version=4))
        known = candidates.get(store, record.key)
        taken = known and (known.namespace != namespace or known.action != "add")
        if candidates.get(store, substitute) or (
            taken and not memories.is_forgotten(store, item_id)
        ):
            item_id, known = substitute, candidates.get(store, substitute)
            self._scratch.put(f"new {record.key}", item_id)
            self.notices[_NEW_IDS] = None
        if twin_id := known.twin_id if known else self._twin(record, namespace):
            self._scratch.put(f"twin {record.key}", twin_id)

    def _twin(self, record: Bundled, namespace: str) -> str | None:
        if record.proposal is None or record.state != "current":
            return None
        candidate = Candidate(
            id=record.key,
            namespace=namespace,
            via=self._feed.via,
            text_key=memories.text_key(self._store, namespace, record.proposal),
            past=Past(owner=record.owner),
        )
        return Twins(self._store, EVERYTHING, candidate, record.proposal, None).exact()

    def _relinked(self, revision: Revision) -> Revision:
        def here(memory_id: str | None) -> str | None:
            found = (self._scratch.get(f"{kind} {memory_id}") for kind in ("twin", "new"))
            return memory_id and next(filter(None, found), memory_id)

        content = revision.content
        if content.supersedes:
            content = content.model_copy(update={"supersedes": UUID(here(str(content.supersedes)))})
        links = {name: here(getattr(revision, name)) for name in ("superseded_by", "replaced_id")}
        return revision.model_copy(update={"content": content, **links})

"""One pass over a folder: edits go to review, and then what differs is written."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.exchange.projection import folders, inventory, markup, notes, pages
from memsteward_syncd.exchange.projection.edits import Edit, Edits, Standing
from memsteward_syncd.exchange.projection.files import File, Tree
from memsteward_syncd.exchange.records import UnreadableError
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import memories, projections, tombstones
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.projections import Folder

_BLOCKED = Standing("blocked", "Another file is in its place, or it changed just now.")
_COPY = Standing("copy", "It is a second file of one memory, so its edits are not read.")


@dataclass(frozen=True)
class Attention:
    file: str
    memory_id: str | None
    standing: Standing

    def as_json(self) -> dict[str, Any]:
        return {"file": self.file, "memory_id": self.memory_id, **vars(self.standing)}


@dataclass
class Outcome:
    folder: Folder
    notes: int = 0
    written: int = 0
    removed: int = 0
    attention: list[Attention] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("notes", "written", "removed")}
        return self.folder.as_json() | counts | {"edits": [it.as_json() for it in self.attention]}


def refresh(steward: Steward, folder: Folder, *, proposing: bool = True) -> Outcome:
    """A failure is noted on the folder, and raised."""
    store = steward.store
    with folders.lock(store):
        folder = folders.holding(store, Path(folder.path))
        try:
            outcome = _Pass(Edits(steward, folder, proposing)).run()
        except (HostError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            projections.failed(store, folder.path, cause)
            raise HostError(f"The projection in {folder.path} is out of date. {cause}") from None
        outcome.folder = folders.holding(store, Path(folder.path))
    return outcome


def state_of(store: Store, folder: Folder) -> str:
    return repr(projections.state(store, folder.path, folder.namespace, clock.now()))


def signature(store: Store, state: str, tree: Tree) -> str:
    """The files' part, a space, and the store's part."""
    return f"{store.keyed_hash(repr(sorted(tree.stamps.items())))} {store.keyed_hash(state)}"


class _Pass:
    def __init__(self, edits: Edits) -> None:
        self._edits, self._folder, self._store = edits, edits.folder, edits.steward.store
        store, folder = self._store, self._folder
        self._state = state_of(store, folder)
        self._tombstones = tombstones.count(store)
        self._tree = Tree(Path(folder.path)).survey()
        self._found = inventory.take(store, self._tree)
        current = memories.find(store, memories.Filter(folder.namespace))
        self._shown = {memory.id: memory for memory in filter(folder.admits, current)}
        self._names: dict[str, str] = {}
        self._attention: list[Attention] = []
        self._without_forgotten = partial(
            markup.without_links_to, is_forgotten=partial(inventory.is_forgotten, store)
        )

    def run(self) -> Outcome:
        found = self._found
        others = (
            memories.get(self._store, key) for key in {*found.notes, *found.copies} - {*self._shown}
        )
        # A note whose memory this store never had is someone else's, and is left alone.
        every = [*self._shown.values(), *filter(None, others)]
        judged = {memory.id: self._judge(memory) for memory in every}
        taken = set(self._tree.stamps)
        for memory in self._shown.values():
            self._names[memory.id] = self._name(memory, taken, edited=bool(judged[memory.id][0]))
            taken.add(self._names[memory.id])
        listing = pages.Listing(self._folder.namespace, list(self._shown.values()), self._names)
        for memory in every:
            standing, extra = judged[memory.id]
            self._write_note(memory, listing, standing, extra)
            self._write_copies(memory, listing, standing)
        for name in pages.PAGES:
            self._write_page(name, listing)
        for file in found.strays:
            self._keep(file, file.text)
        return self._finish()

    def _judge(self, memory: Memory) -> tuple[Standing | None, tuple[str, ...]]:
        """Why its note must stay as it is, if it must, and the note's own front matter."""
        file = self._found.notes.get(memory.id)
        if file is None or self._is_as_written(file, memory):
            return None, ()
        try:
            edit = Edit.of(self._store, file, memory)
        except UnreadableError as error:
            return Standing("invalid", f"It cannot be read: {error}."), ()
        return self._edits.of_note(edit, memory) if edit.changes else None, edit.note.extra

    def _is_as_written(self, file: File, memory: Memory) -> bool:
        """The usual case, which needs no parsing."""
        written = notes.render(memory.id, memory.revision, memory.content, "")
        return notes.with_links(file.text, markup.sealed("")) == written

    def _name(self, memory: Memory, taken: set[str], *, edited: bool) -> str:
        """A note follows its title, unless a person has renamed it or is editing it."""
        file = self._found.notes.get(memory.id)
        name = _usual_name(memory.title, memory.id[:8])
        if file and (edited or file.name == name or not self._has_usual_name(file, memory)):
            return file.name
        return _usual_name(memory.title, memory.id) if name in taken else name

    def _has_usual_name(self, file: File, memory: Memory) -> bool:
        earlier = (
            memory.model_copy(update=dict(it)) for it in memories.history(self._store, memory.id)
        )
        return any(file.name == _usual_name(it.title, memory.id[:8]) for it in earlier)

    def _write_note(
        self,
        memory: Memory,
        listing: pages.Listing,
        standing: Standing | None,
        extra: tuple[str, ...],
    ) -> None:
        file, name = self._found.notes.get(memory.id), self._names.get(memory.id)
        if file and standing:
            self._attention.append(Attention(file.name, memory.id, standing))
            self._keep(file, notes.with_links(file.text, listing.links(memory.id, file.name)))
            return
        if name:
            links = listing.links(memory.id, name)
            text = notes.render(memory.id, memory.revision, memory.content, links, extra)
            if not self._tree.write(name, text, file):
                self._attention.append(Attention(name, memory.id, _BLOCKED))
                return
        elif file:
            self._tree.remove(file)
        self._edits.close(memory.id)

    def _write_copies(
        self, memory: Memory, listing: pages.Listing, standing: Standing | None
    ) -> None:
        """While a note is in conflict, the store's side of it lies in the conflicts folder."""
        wanted = None
        if standing and standing.state == "conflict" and memory.id in self._shown:
            wanted = f"{markup.CONFLICTS}/{markup.file_name(memory.title, memory.id[:8])}"
        earlier = None
        for file in self._found.copies.get(memory.id, ()):
            ours = file.name.startswith(f"{markup.CONFLICTS}/") or memory.id not in self._shown
            if ours and self._is_unedited(file, memory):
                if file.name == wanted:
                    earlier = file
                else:
                    self._tree.remove(file)
                continue
            self._keep(file, notes.with_links(file.text, listing.links("", file.name)))
            if file.name.endswith(".md") and not file.name.startswith("."):
                self._attention.append(Attention(file.name, memory.id, _COPY))
        if wanted:
            links = listing.links(memory.id, wanted)
            text = notes.render(memory.id, memory.revision, memory.content, links)
            self._tree.write(wanted, text, earlier)

    def _is_unedited(self, file: File, memory: Memory) -> bool:
        try:
            return not Edit.of(self._store, file, memory).changes
        except UnreadableError:
            return False

    def _write_page(self, name: str, listing: pages.Listing) -> None:
        file, generated = self._found.pages.get(name), listing.lines(name)
        if file and not file.is_whole:
            self._keep(file, file.text)
            self._attention.append(Attention(name, None, Standing("invalid", "It is not UTF-8.")))
            return
        own = self._without_forgotten(pages.own_text(file.text, generated)) if file else ""
        standing = self._edits.of_page(name, own, pages.PAGES[name].kind) if own else None
        text = pages.render(generated, own if standing else "", file.text if file else None)
        if not self._tree.write(name, text, file):
            standing = _BLOCKED
        if standing:
            self._attention.append(Attention(name, None, standing))
        else:
            self._edits.close(name)

    def _keep(self, file: File, text: str) -> None:
        """Leave a person's text as it is. Only links change, and those to the forgotten go."""
        erasing = self._without_forgotten(file.text) != file.text
        if file.is_whole or erasing:
            self._tree.write(file.name, self._without_forgotten(text), file)

    def _finish(self) -> Outcome:
        states = [it.standing.state for it in self._attention]
        settled = "edited" not in states and not self._tree.raced
        projections.refreshed(
            self._store,
            self._folder.path,
            at=clock.now(),
            signature=signature(self._store, self._state if settled else "", self._tree),
            # A file that changed under the pass may still name what was forgotten.
            tombstones=self._folder.tombstones if self._tree.raced else self._tombstones,
            notes=len(self._shown),
            conflicts=states.count("conflict"),
        )
        tree = self._tree
        return Outcome(self._folder, len(self._shown), tree.written, tree.removed, self._attention)


def _usual_name(title: str, ending: str) -> str:
    return f"{markup.NOTES}/{markup.file_name(title, ending)}"

"""What a person decides about a projection: which side of a conflict stays, or that it goes."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.exchange.projection import folders, inventory, markup, notes, pages, refresh
from memsteward_syncd.exchange.projection.edits import Edit, Edits
from memsteward_syncd.exchange.projection.files import File, Tree
from memsteward_syncd.exchange.records import UnreadableError
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home.errors import HostError, NotFoundError
from memsteward_syncd.store import memories, projections
from memsteward_syncd.store.projections import Folder

Side = Literal["theirs", "ours", "both"]


def resolve(steward: Steward, path: Path, keep: Side, *, approve: bool = False) -> Candidate | None:
    """`theirs` is the file's side and `ours` the store's. Returns what was proposed."""
    store = steward.store
    with folders.lock(store):
        folder = folders.holding(store, path)
        tree, edits = Tree(Path(folder.path)).survey(), Edits(steward, folder)
        memory, file = _note_at(steward, tree, path)
        try:
            edit = Edit.of(store, file, memory)
        except UnreadableError as error:
            if keep != "ours":
                raise HostError(f"{path} cannot be read: {error}.") from None
            edit = None
        if edit and not edit.changes:
            raise HostError(f"{path} holds no edit.")
        candidate = None
        if edit and keep != "ours":
            if keep == "theirs" and memory.status != "active":
                raise HostError(
                    f"Its memory is {memory.status}. Keep both to propose the note as a new "
                    f"memory, or first run `memsteward reinstate {memory.id}`."
                )
            candidate = edits.propose_note(edit, memory, beside=keep == "both", approve=approve)
        # Until the store has its text, the file is the only copy of the edit.
        if keep == "ours" or (keep == "both" and candidate and candidate.status != "rejected"):
            edits.close(memory.id, withdraw=keep == "ours")
            extra = edit.note.extra if edit else ()
            if folder.admits(memory):
                text = notes.render(memory.id, memory.revision, memory.content, "", extra)
                tree.write(file.name, text, file)
            else:
                tree.remove(file)
        refresh.refresh(steward, folder)
    return candidate


def remove(steward: Steward, folder: Folder, *, keep_files: bool) -> list[str]:
    """Unregister a folder and delete what was generated. Returns the edited files, which stay."""
    store, root = steward.store, Path(folder.path)
    kept: list[str] = []
    with folders.lock(store):
        if root.is_dir() and not keep_files:
            nothing = folders.add(store, root, folder.namespace, scopes=(), follow=False)
            outcome = refresh.refresh(steward, nothing, proposing=False)
            kept = [attention.file for attention in outcome.attention]
            tree = Tree(root).survey()
            for name in (pages.PAGES.keys() & tree.stamps.keys()) - set(kept):
                tree.erase(name)
            for name in (markup.NOTES, markup.CONFLICTS):
                with suppress(OSError):
                    (root / name).rmdir()
        projections.remove(store, folder.path)
    return kept


def _note_at(steward: Steward, tree: Tree, path: Path) -> tuple[Memory, File]:
    wanted = path.expanduser().resolve()
    for memory_id, file in inventory.take(steward.store, tree).notes.items():
        if tree.root / file.name == wanted and (memory := memories.get(steward.store, memory_id)):
            return memory, file
    raise NotFoundError(
        f"{path} is not a memory's note. `memsteward projection refresh` lists the edited ones."
    )

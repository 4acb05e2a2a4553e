"""Which file in a folder belongs to which memory. What belongs to a forgotten one is erased."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from memsteward_syncd.exchange.projection.files import File, Tree
from memsteward_syncd.exchange.projection.markup import CONFLICTS, NOTES
from memsteward_syncd.exchange.projection.pages import PAGES
from memsteward_syncd.store import memories, tombstones
from memsteward_syncd.store.database import Store

# Editors and sync tools name their copies after the note: "-1a2b3c4d.md~", "-1a2b3c4d (2).md".
_ID_IN_NAME = re.compile(rf"(?:{NOTES}|{CONFLICTS})/[^/]*-([0-9a-f]{{8}})[ .][^/]*")


@dataclass
class Inventory:
    notes: dict[str, File] = field(default_factory=dict)
    # Further files of a memory: a conflict's other side, or a copy that someone made.
    copies: defaultdict[str, list[File]] = field(default_factory=lambda: defaultdict(list))
    pages: dict[str, File] = field(default_factory=dict)
    # Pages that were renamed, copied, put in the trash or stripped of their mark.
    strays: list[File] = field(default_factory=list)


def take(store: Store, tree: Tree) -> Inventory:
    found = Inventory()
    tree.clear_unfinished()
    for name in sorted(tree.stamps, key=_originals_first):
        prefix = named[1] if (named := _ID_IN_NAME.fullmatch(name)) else None
        file = tree.read(name, only_marked=prefix is None and name not in PAGES)
        if file is None:
            continue
        memory_id = file.mark.memory_id if file.mark else prefix and _id_starting(store, prefix)
        if memory_id and memories.is_forgotten(store, memory_id):
            tree.erase(name)
        elif memory_id and (memory_id in found.notes or _is_aside(name)):
            found.copies[memory_id].append(file)
        elif memory_id:
            found.notes[memory_id] = file
        elif name in PAGES and file.mark:
            found.pages[name] = file
        elif name in PAGES or file.mark:
            found.strays.append(file)
    return found


def is_forgotten(store: Store, prefix: str) -> bool:
    return memories.is_forgotten(store, _id_starting(store, prefix) or "")


def _id_starting(store: Store, prefix: str) -> str | None:
    found = memories.ids_starting(store, prefix) or tombstones.ids_starting(store, prefix)
    return found[0] if found else None


def _originals_first(name: str) -> tuple[bool, int, str]:
    """A copy's name is the note's with something added, or another name altogether."""
    return not _ID_IN_NAME.fullmatch(name), len(name), name


def _is_aside(name: str) -> bool:
    hidden = any(part.startswith(".") for part in name.split("/"))
    return hidden or name.startswith(f"{CONFLICTS}/") or not name.endswith(".md")

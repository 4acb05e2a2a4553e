"""The folders that hold a projection, and what each may show."""

import os
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from memsteward.models import Scope, Sensitivity
from memsteward_syncd.exchange.importing.feed import require_namespace
from memsteward_syncd.exchange.projection.files import Tree
from memsteward_syncd.exchange.projection.pages import PAGES
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError, NotFoundError
from memsteward_syncd.store import projections
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.projections import Folder

DEFAULT_SCOPES: tuple[Scope, ...] = ("project", "shared", "public")


def lock(store: Store) -> FileLock:
    """Held from reading the store to writing the files, so that no erasure slips between."""
    path = Home(store.path.parent).lock("projections")
    return FileLock(path, mode=0o600, is_singleton=True)


def holding(store: Store, path: Path) -> Folder:
    """The projection in this folder, or the one that this file lies in."""
    for folder in projections.every(store):
        if path.expanduser().resolve().is_relative_to(folder.path):
            return folder
    raise NotFoundError(f"{path} is in no projection. See `memsteward projection list`.")


def add(
    store: Store,
    path: Path,
    namespace: str,
    *,
    scopes: Sequence[Scope] = DEFAULT_SCOPES,
    max_sensitivity: Sensitivity = "low",
    follow: bool = True,
) -> Folder:
    """Register a folder, or replace its settings."""
    require_namespace(namespace)
    root = path.expanduser().resolve()
    with lock(store):
        _require_free(store, root)
        root.mkdir(parents=True, exist_ok=True)
        projections.save(
            store,
            str(root),
            namespace,
            scopes=list(dict.fromkeys(scopes)),
            max_sensitivity=max_sensitivity,
            follow=follow,
        )
    return holding(store, root)


def _require_free(store: Store, root: Path) -> None:
    if os.fsencode(root).decode("utf-8", "replace") != str(root):
        raise HostError("The folder's path is not UTF-8 text.")
    if root.exists() and not root.is_dir():
        raise HostError(f"{root} is not a folder.")
    if root.is_relative_to(store.path.parent.resolve()):
        raise HostError(f"{root} is inside Memsteward's home. Choose a folder outside it.")
    for other in (Path(folder.path) for folder in projections.every(store)):
        if other != root and (other.is_relative_to(root) or root.is_relative_to(other)):
            raise HostError(f"{root} overlaps the projection in {other}.")
    tree = Tree(root).survey() if root.exists() else Tree(root)
    for name in PAGES:
        ours = name in tree.stamps and tree.read(name, only_marked=True)
        if os.path.lexists(root / name) and not ours:
            raise HostError(
                f"{root / name} was not written by Memsteward, and would be in the way. "
                f"Choose a folder of its own, such as {root / 'Memsteward'}."
            )

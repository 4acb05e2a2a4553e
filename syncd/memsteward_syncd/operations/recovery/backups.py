"""Backups: a zip file of the store, the policy and the settings, with a manifest of hashes."""

import hashlib
import os
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field, ValidationError

from memsteward_syncd.home import Home, clock, scratch
from memsteward_syncd.home.config import Section
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.store import audit
from memsteward_syncd.store.database import Store

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_SCHEDULED = "scheduled"
_TIME_IN_NAME = "%Y%m%dT%H%M%S%fZ"


class BackupSettings(Section):
    table: ClassVar[str] = "backup"

    # 0 turns scheduled backups off.
    every_hours: Annotated[float, Field(ge=0, le=100_000)] = 24
    keep: Annotated[int, Field(ge=1)] = 7


class Manifest(BaseModel):
    format: Literal["memsteward-backup"]
    version: int
    created_at: datetime
    sha256: dict[str, str]


def create(home: Home, store: Store, target: Path | None = None, *, label: str = "manual") -> Path:
    """Back up while the store is in use. The file appears only once it is whole and verified."""
    created_at = clock.now()
    target = target or home.folder("backups") / f"{label}-{created_at:{_TIME_IN_NAME}}.zip"
    if target.exists():
        raise HostError(f"{target} exists. Choose another name.")
    if not target.parent.is_dir():
        raise HostError(f"{target.parent} is not a folder.")
    with scratch.folder(home) as folder:
        copy = Home(folder)
        store.copy_to(copy.store)
        _check_store(copy.store, "The store")
        for file in (home.config, home.policy):
            if file.exists():
                shutil.copy(file, copy.root)
        files = [file for file in _members(copy) if file.exists()]
        hashes = {file.name: _sha256(file) for file in files}
        manifest = Manifest(
            format="memsteward-backup", version=FORMAT_VERSION, created_at=created_at, sha256=hashes
        )
        draft = copy.root / "backup.zip"
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))
            for file in files:
                archive.write(file, file.name)
        _deliver(draft, target)
    return target


def kept(home: Home) -> list[Path]:
    """The copies of the store in the home's backups folder."""
    return sorted(path for end in ("zip", "db") for path in home.root.glob(f"backups/*.{end}"))


@contextmanager
def unpacked(home: Home, backup: Path) -> Iterator[Home]:
    """A backup's files, verified, in a folder that lasts as long as the block."""
    with scratch.folder(home) as folder:
        copy = Home(folder)
        try:
            with zipfile.ZipFile(backup) as archive:
                _unpack(archive, copy, backup)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValidationError):
            raise HostError(f"{backup} is not a Memsteward backup, or is damaged.") from None
        _check_store(copy.store, str(backup))
        yield copy


def back_up_if_due(host: Host) -> Path | None:
    """The scheduled backup. Retention removes only scheduled ones, and only after a success."""
    settings = BackupSettings.load(host.home)
    started = audit.started_at(host.store)
    if not settings.every_hours or not started:
        return None
    scheduled = (host.home.root / "backups").glob(f"{_SCHEDULED}-{'[0-9]' * 8}T*Z.zip")
    now, period = clock.now(), timedelta(hours=settings.every_hours)
    # One from the future was made under a wrong clock, and counts as the oldest.
    present = f"{_SCHEDULED}-{now:{_TIME_IN_NAME}}"
    earlier = sorted(scheduled, key=lambda path: (path.stem <= present, path))
    last = _made_at(earlier[-1]) if earlier else datetime.fromisoformat(started)
    if kept(host.home) and timedelta(0) <= now - last < period:
        return None
    made = create(host.home, host.store, label=_SCHEDULED)
    # The file system's clock need not be this one.
    os.utime(made, (now.timestamp(), now.timestamp()))
    for old in [*earlier, made][: -settings.keep]:
        old.unlink()
    return made


def _made_at(backup: Path) -> datetime:
    return datetime.fromtimestamp(backup.stat().st_mtime, UTC)


def _deliver(draft: Path, target: Path) -> None:
    """The target may be on another disk."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        partial.touch(mode=0o600)
        shutil.move(draft, partial)
        with partial.open("rb") as stream:
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _unpack(archive: zipfile.ZipFile, copy: Home, backup: Path) -> None:
    manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
    if manifest.version > FORMAT_VERSION:
        raise HostError(f"{backup} has format version {manifest.version}. Upgrade Memsteward.")
    # By the names that are expected, never by those in the archive.
    for file in _members(copy):
        if file.name in manifest.sha256 or file == copy.store:
            file.touch(mode=0o600)
            with archive.open(file.name) as source, file.open("wb") as destination:
                shutil.copyfileobj(source, destination)
            if _sha256(file) != manifest.sha256[file.name]:
                raise HostError(f"{backup} is damaged: {file.name} does not match its hash.")


def _check_store(path: Path, name: str) -> None:
    try:
        with closing(Store(path)) as store:
            fault = store.damage(thorough=True) or audit.first_fault(store)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        fault = str(error)
    if fault:
        raise HostError(f"{name} is damaged: {fault}")


def _members(home: Home) -> tuple[Path, ...]:
    return home.store, home.config, home.policy


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

"""A home's embedded hub: which cluster is its own, and starting and stopping it."""

import json
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.config import Section, describe_invalid
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.hub.embedded.binaries import CHANNEL, Progress, ensure_binaries
from memsteward_syncd.hub.embedded.cluster import LOOPBACK, SUPERUSER, Cluster, bundled, hand_over
from memsteward_syncd.hub.embedded.places import is_root, passable_folder, shared_hubs_folder

_HOME_NOTE = "home.json"


class EmbeddedSettings(Section):
    table: ClassVar[str] = "embedded"

    channel: str = CHANNEL
    # The `bin` folder of an installed Postgres 17 or newer with pgvector; nothing is fetched then.
    postgres_bin: Path | None = None


class _Identity(BaseModel, hide_input_in_errors=True):
    """`hub/hub.json`. The id is random, so a new home at an old path inherits nothing."""

    version: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8), pattern="^[0-9a-f]+$")
    owner_password: str = Field(default_factory=secrets.token_hex, pattern="^[0-9a-f]+$")
    admin_password: str = Field(default_factory=secrets.token_hex, pattern="^[0-9a-f]+$")
    port: int | None = None


class EmbeddedHub:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._identity_file = home.root / "hub" / "hub.json"

    def start(self, progress: Progress | None = None) -> str:
        """Set up and start whatever is missing, and return the owner's URL."""
        with self._lock():
            identity = self._identity() or self._save(_Identity())
            cluster = self._own_cluster()
            port = cluster.port() if cluster else None
            if port is None:
                identity, port = self._bring_up(identity, progress or (lambda _: None))
            elif cluster:
                self._note_home(cluster)
            if port != identity.port:
                self._save(identity.model_copy(update={"port": port}))
        return f"postgresql://postgres:{identity.owner_password}@{LOOPBACK}:{port}/postgres"

    def stop(self) -> None:
        if self._identity_file.exists():
            with self._lock():
                if cluster := self._own_cluster():
                    cluster.stop()

    def is_running(self) -> bool:
        cluster = self._own_cluster()
        return cluster is not None and cluster.port() is not None

    def exists(self) -> bool:
        """Whether this home has had an embedded hub, even if its data has since been removed."""
        return self._identity_file.exists()

    def destroy(self) -> None:
        if self._identity_file.exists():
            with self._lock():
                if cluster := self._own_cluster():
                    cluster.destroy()
                shutil.rmtree(self._identity_file.parent)

    @property
    def cluster(self) -> Cluster | None:
        """This home's data folder, log and process."""
        return self._own_cluster()

    def _bring_up(self, identity: _Identity, progress: Progress) -> tuple[_Identity, int]:
        settings = EmbeddedSettings.load(self._home)
        programs = settings.postgres_bin or ensure_binaries(progress, channel=settings.channel)
        if not (programs / "initdb").exists():
            raise HostError(f"postgres_bin in {self._home.config}: {programs} has no initdb.")
        if is_root():
            self._take_in_local_data(identity)
        cluster = self._own_cluster()
        if cluster is None:
            progress("This home is a copy of another, so it gets its own copy of the hub ...")
            original = self._cluster(identity)
            identity = identity.model_copy(update={"id": secrets.token_hex(8)})
            cluster = self._cluster(identity)
            self._note_home(cluster)
            if original.exists():
                cluster.clone(programs, original, identity.admin_password)
            self._save(identity)
        self._note_home(cluster)
        if not cluster.exists():
            progress(
                f"The embedded hub's data is gone from {cluster.data}; creating an empty hub ..."
                if identity.port
                else "Creating the embedded hub ..."
            )
            _stop_abandoned()
            cluster.stop_strays()
            cluster.create(programs, _setup_sql(identity))
        return identity, cluster.start(programs, identity.port)

    def _own_cluster(self) -> Cluster | None:
        """None when there is none yet, or when it belongs to the home that this one copies."""
        if (identity := self._identity()) is None:
            return None
        cluster = self._cluster(identity)
        holder = _living_home(cluster)
        return cluster if holder is None or holder.samefile(self._home.root) else None

    def _cluster(self, identity: _Identity) -> Cluster:
        local = self._identity_file.parent / identity.id
        if is_root() and not local.exists():
            return Cluster(shared_hubs_folder() / identity.id)
        return Cluster(local)

    def _take_in_local_data(self, identity: _Identity) -> None:
        """An ordinary user's hub lies inside the home, where root's server could not reach it."""
        local = self._identity_file.parent / identity.id
        if not local.exists():
            return
        if self._home.root.stat().st_uid != 0:
            raise HostError(f"{self._home.root} belongs to another user. Run as that user.")
        Cluster(local).stop()
        shared = Path(shutil.move(local, shared_hubs_folder() / identity.id))
        shared.chmod(0o711)
        hand_over(Cluster(shared).data)

    def _note_home(self, cluster: Cluster) -> None:
        """Data outside the home names its home, which tells a moved home from a copied one."""
        if not cluster.folder.is_relative_to(self._home.root) and _living_home(cluster) is None:
            note = {"version": 1, "home": str(self._home.root.absolute())}
            write_private(passable_folder(cluster.folder) / _HOME_NOTE, json.dumps(note))

    def _identity(self) -> _Identity | None:
        try:
            return _Identity.model_validate_json(self._identity_file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise HostError(
                f"{self._identity_file} is damaged or from a newer Memsteward: "
                f"{describe_invalid(error)}"
            ) from None

    def _save(self, identity: _Identity) -> _Identity:
        self._home.folder("hub")
        write_private(self._identity_file, identity.model_dump_json())
        return identity

    def _lock(self) -> FileLock:
        return FileLock(self._home.lock("embedded-hub"), mode=0o600)


def abandoned_clusters() -> list[Cluster]:
    """Root's hubs whose home was deleted, or was moved and has not been used since."""
    if not is_root():
        return []
    clusters = (Cluster(note.parent) for note in shared_hubs_folder().glob(f"*/{_HOME_NOTE}"))
    return [cluster for cluster in clusters if _living_home(cluster) is None]


def _stop_abandoned() -> None:
    # Their data stays: a home that was only moved will come back for it.
    for cluster in abandoned_clusters():
        with suppress(HostError):
            cluster.stop()


def _living_home(cluster: Cluster) -> Path | None:
    try:
        home = Path(json.loads((cluster.folder / _HOME_NOTE).read_bytes())["home"])
        held_id = json.loads((home / "hub" / "hub.json").read_bytes())["id"]
    except (OSError, ValueError, KeyError):
        return None
    return home if held_id == cluster.folder.name else None


def _setup_sql(identity: _Identity) -> str:
    # The passwords are hexadecimal, and single-user mode takes no parameters.
    passwords = {SUPERUSER: identity.admin_password, "postgres": identity.owner_password}
    return (
        bundled("roles.sql")
        + bundled("database.sql")
        + "".join(f"alter role {role} password '{word}';\n" for role, word in passwords.items())
    )

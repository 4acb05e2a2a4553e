"""Where the binaries and data live, and who runs them.

Postgres refuses to run as root, and an unprivileged user cannot enter root's home. So root keeps
both in a folder of its own that others may pass through, and opens up nothing that exists already.
"""

import os
import pwd
import stat
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from memsteward_syncd.home.errors import HostError

_SHARED_FOLDERS = (Path("/var/lib/memsteward"), Path("/var/tmp/memsteward"))
_SERVER_USERS = ("memsteward", "postgres", "nobody")


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int


def is_root() -> bool:
    return os.geteuid() == 0


def server_account() -> Account | None:
    """The user that root runs Postgres as. Anyone else runs it as themselves."""
    if not is_root():
        return None
    for name in _SERVER_USERS:
        try:
            user = pwd.getpwnam(name)
        except KeyError:
            continue
        if user.pw_uid != 0:
            return Account(user.pw_uid, user.pw_gid)
    raise HostError(
        "Postgres cannot run as root, and this machine has no user to run it as. "
        "Create one with `useradd --system memsteward`."
    )


def binaries_folder() -> Path:
    if is_root():
        return passable_folder(_shared_folder() / "postgres")
    folder = user_cache_path("memsteward") / "postgres"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def shared_hubs_folder() -> Path:
    return passable_folder(_shared_folder() / "hubs")


def passable_folder(path: Path) -> Path:
    """Create a folder that the server's user can pass through, whatever the umask."""
    try:
        path.mkdir()
    except FileExistsError:
        return path
    path.chmod(0o711 if is_root() else 0o700)
    return path


def _shared_folder() -> Path:
    for folder in _SHARED_FOLDERS:
        try:
            found = passable_folder(folder).lstat()
        except OSError:
            continue
        # Root runs programs from here, so a folder that another user could fill is no use.
        if stat.S_ISDIR(found.st_mode) and found.st_uid == 0 and not found.st_mode & 0o022:
            return folder
    raise HostError(
        f"As root, the embedded hub needs {' or '.join(map(str, _SHARED_FOLDERS))} to be a folder "
        "that only root can write. Run as an ordinary user, or set MEMSTEWARD_DATABASE_URL."
    )

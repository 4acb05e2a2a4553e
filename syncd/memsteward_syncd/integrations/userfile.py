"""A file in the user's project, rewritten with its mode, owner, links and byte order mark."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations.edits import UnusableError

_BOM = "\ufeff"


@dataclass(frozen=True)
class UserFile:
    path: Path
    text: str | None
    bom: str = ""

    @classmethod
    def read(cls, project: Path, name: str) -> "UserFile":
        path = project / name
        target = Path(os.path.realpath(path))
        # A cloned repository chooses where its links lead, such as to a shell's start-up file.
        if not target.is_relative_to(project) and target.suffix != path.suffix:
            raise _refusal(path, f"links out of the project to another kind of file, {target}")
        try:
            if not stat.S_ISREG(path.stat().st_mode):
                raise _refusal(path, "is not a regular file")
            text = path.read_bytes().decode("utf-8")
        except FileNotFoundError:
            return cls(path, None)
        except UnicodeDecodeError:
            raise _refusal(path, "is not UTF-8 text") from None
        except OSError as error:
            raise _refusal(path, f"cannot be read ({error.strerror})") from None
        if "\x00" in text:
            raise _refusal(path, "is not UTF-8 text")
        return cls(path, text.removeprefix(_BOM), _BOM if text.startswith(_BOM) else "")

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except UnusableError as error:
            raise _refusal(self.path, str(error)) from None

    def write(self, text: str | None) -> None:
        """Replace the content in one step; None deletes the file."""
        target = self.path.resolve()
        if text is None:
            target.unlink(missing_ok=True)
            return
        content = (self.bom + text).encode("utf-8")
        before = target.stat() if target.exists() else None
        if before and before.st_nlink > 1:
            # A replacement would leave the file's other names with the old content.
            target.write_bytes(content)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            with os.fdopen(os.open(temporary, flags, 0o600 if before else 0o666), "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if before:
                with suppress(PermissionError):
                    os.chown(temporary, before.st_uid, before.st_gid)
                temporary.chmod(stat.S_IMODE(before.st_mode))
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def _refusal(path: Path, fault: str) -> HostError:
    return HostError(f"{path} {fault}. Nothing was changed.")

"""Where an agent's URL, key and token come from: three variables, or one owner-only file."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memsteward.errors import ConfigurationError

FORMAT_VERSION = 1
FILE_VARIABLE = "MEMSTEWARD_CREDENTIALS"
VARIABLES = ("MEMSTEWARD_URL", "MEMSTEWARD_KEY", "MEMSTEWARD_TOKEN")


@dataclass(frozen=True)
class Credentials:
    """Without `url` and `key` they mean the gateway of this machine's host, found in `home`."""

    token: str = field(repr=False)
    url: str | None = None
    key: str | None = field(default=None, repr=False)
    home: str | None = None

    @classmethod
    def locate(cls, path: Path | None = None) -> "Credentials | None":
        """From the given file, else from the environment; None when that names none."""
        if path:
            return cls.read(path)
        given = {name: value for name in VARIABLES if (value := os.environ.get(name, "").strip())}
        file = os.environ.get(FILE_VARIABLE)
        if file and given:
            raise ConfigurationError(
                f"Both {FILE_VARIABLE} and {', '.join(given)} are set. Unset one or the other."
            )
        if file:
            return cls.read(Path(file))
        if not given:
            return None
        if missing := [name for name in VARIABLES if name not in given]:
            raise ConfigurationError(
                f"Set {' and '.join(missing)} too, or unset {' and '.join(given)}: "
                "an agent needs all three."
            )
        url, key, token = given.values()
        return cls(token=token, url=url, key=key)

    @classmethod
    def read(cls, path: Path) -> "Credentials":
        document = _read_private_json(path.expanduser())
        if (version := document.get("version")) != FORMAT_VERSION:
            raise ConfigurationError(
                f"{path} has format version {version!r}, but this Memsteward reads version "
                f"{FORMAT_VERSION}."
            )
        values: dict[str, str] = {}
        for name in ("token", "url", "key", "home"):
            value = document.get(name)
            if isinstance(value, str) and value.strip():
                values[name] = value.strip()
            elif value is not None or name == "token":
                raise ConfigurationError(f"{path}: {name} must be text.")
        if ("url" in values) != ("key" in values):
            raise ConfigurationError(f"{path} must give both url and key, or neither.")
        return cls(**values)

    def dumps(self) -> str:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return json.dumps({"version": FORMAT_VERSION, **given}, indent=2) + "\n"


def locate_hub(path: Path | None) -> tuple[str, str, str]:
    """URL, key and token, for a caller that cannot ask a host on this machine."""
    found = Credentials.locate(path)
    if found is None:
        raise ConfigurationError(f"Set {', '.join(VARIABLES)}; or set {FILE_VARIABLE}.")
    if found.url is None or found.key is None:
        raise ConfigurationError(
            "The credentials file has no url and key, so only the `memsteward` command can "
            "use it. Add those that `memsteward status` prints."
        )
    return found.url, found.key, found.token


def _read_private_json(path: Path) -> dict[str, object]:
    try:
        text = path.read_bytes()
        mode = path.stat().st_mode
    except OSError as error:
        raise ConfigurationError(
            f"Cannot read credentials from {path}: {error.strerror}."
        ) from None
    if os.name == "posix" and mode & 0o077:
        raise ConfigurationError(f"{path} holds a token but is open to other users. chmod 600 it.")
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise ConfigurationError(f"{path} is not a credentials file: it must be a JSON object.")
    return document

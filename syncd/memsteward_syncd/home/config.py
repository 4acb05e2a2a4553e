"""Versioned TOML settings. Each part of the host declares its own section."""

import tomllib
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.errors import HostError

FORMAT_VERSION = 1


class Section(BaseModel):
    """One table of `config.toml` or, when `secret`, of `credentials.toml`."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    table: ClassVar[str]
    secret: ClassVar[bool] = False

    @classmethod
    def load(cls, home: Home) -> Self:
        path = cls._path(home)
        try:
            return cls.model_validate(read_toml(path).get(cls.table, {}))
        except ValidationError as error:
            unknown = any(it["type"] == "extra_forbidden" for it in error.errors())
            known = f". The table takes {', '.join(cls.model_fields)}." if unknown else ""
            raise HostError(f"{path}, [{cls.table}]: {describe_invalid(error)}{known}") from None

    def save(self, home: Home) -> None:
        """Write this section, keeping the other sections and the operator's comments."""
        import tomlkit
        from filelock import FileLock

        path = self._path(home)
        with FileLock(home.lock("config"), mode=0o600):
            read_toml(path)
            document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
            document.setdefault("version", FORMAT_VERSION)
            table = document.setdefault(self.table, tomlkit.table())
            for key, value in self.model_dump(mode="json").items():
                if value is None:
                    table.pop(key, None)
                elif table.get(key) != value:
                    table[key] = value
            write_private(path, tomlkit.dumps(document))

    @classmethod
    def _path(cls, home: Home) -> Path:
        return home.credentials if cls.secret else home.config


def read_toml(path: Path) -> dict[str, Any]:
    """A versioned TOML file's tables; none when the file is missing."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HostError(f"{path} is not valid TOML: {error}") from None
    version = document.pop("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise HostError(
            f"{path} has format version {version!r}, but this Memsteward reads version "
            f"{FORMAT_VERSION}. Upgrade Memsteward."
        )
    return document


def describe_invalid(error: ValidationError) -> str:
    """Name each field and its fault on one line, never its value: that may be a secret."""
    faults = []
    for fault in error.errors(include_input=False, include_url=False):
        field = ".".join(str(part) for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        message = "is not a known name" if fault["type"] == "extra_forbidden" else message
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)

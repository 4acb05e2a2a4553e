"""The project map, and the build and test commands that a repository's manifests define."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from memsteward_syncd.exchange.capture.bootstrap.documents import introduction
from memsteward_syncd.exchange.capture.bootstrap.repository import Extract, Repository
from memsteward_syncd.exchange.parsing.json_stream import Value
from memsteward_syncd.exchange.records import UnreadableError

_FOLDERS_SHOWN = 40
_EVERYDAY = re.compile(
    r"(?:build|tests?|check|lint|format|fmt|typecheck|install|sync$|setup|dev|start|run|up|ci|e2e|all)\b"
)
_TARGET = re.compile(r"^([A-Za-z][\w-]*)(?: [^:=\n]*)?:(?![:=]*=)", re.MULTILINE)
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run "}
_PYTHON_TOOLS = {"pytest": "pytest", "ruff": "ruff check .", "mypy": "mypy", "tox": "tox"}

Commands = Callable[[Repository, str], list[str]]


def _targets(runner: str) -> Commands:
    return lambda _, text: [
        f"`{runner} {name}`"
        for name in dict.fromkeys(_TARGET.findall(text))
        if _EVERYDAY.match(name)
    ]


def _always(*commands: str) -> Commands:
    return lambda _repository, _text: [f"`{command}`" for command in commands]


def _package_scripts(repository: Repository, text: str) -> list[str]:
    manifest = Value(1, text).parse_object()
    locked = (tool for name, tool in _LOCK_FILES.items() if name in repository.files)
    runner = str(manifest.get("packageManager", "")).partition("@")[0] or next(locked, "npm")
    scripts = manifest.get("scripts")
    return [
        f"`{runner} {'' if name == 'test' and runner != 'bun' else 'run '}{name}` runs `{script}`"
        for name, script in (scripts.items() if isinstance(scripts, dict) else ())
        if _EVERYDAY.match(name)
    ]


def _python_tools(repository: Repository, text: str) -> list[str]:
    try:
        configured = tomllib.loads(text).get("tool")
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"not valid TOML: {error}") from None
    runner = next((run for name, run in _PYTHON_RUNNERS.items() if name in repository.files), "")
    tools = configured if isinstance(configured, dict) else {}
    return [f"`{runner}{command}`" for tool, command in _PYTHON_TOOLS.items() if tool in tools]


MANIFESTS: dict[str, Commands] = {
    "Makefile": _targets("make"),
    "justfile": _targets("just"),
    "Justfile": _targets("just"),
    "package.json": _package_scripts,
    "pyproject.toml": _python_tools,
    "Cargo.toml": _always("cargo build", "cargo test"),
    "go.mod": _always("go build ./...", "go test ./..."),
    "pom.xml": _always("mvn package", "mvn test"),
    "gradlew": _always("./gradlew build", "./gradlew test"),
}


def commands(repository: Repository, name: str) -> Iterator[Extract]:
    if found := MANIFESTS[name](repository, repository.text(name)):
        title = f"Build and test commands of {repository.name} ({name})"
        body = "\n".join([f"{title}:", *(f"- {command}" for command in found)])
        yield Extract(name, title, body, "project", "commands", "L1", identity="commands")


def map_source(repository: Repository) -> str:
    """The file that the map cites: the README, else a manifest, else any."""
    readmes = (name for name in repository.files if re.fullmatch(r"(?i)readme(\.\w+)?", name))
    manifests = (name for name in MANIFESTS if name in repository.files)
    return next(readmes, None) or next(manifests, repository.files[0])


def project_map(repository: Repository, name: str) -> Iterator[Extract]:
    """It gives no counts of files, or every commit would call for a revision."""
    suffixes: dict[str, Counter[str]] = defaultdict(Counter)
    children: dict[str, set[str]] = defaultdict(set)
    for path in map(PurePosixPath, repository.files):
        if len(path.parts) > 1 and not path.parts[0].startswith("."):
            suffixes[path.parts[0]][path.suffix] += 1
            children[path.parts[0]].update(path.parts[1:-1][:1])
    title = f"Project map of {repository.name}"
    about = introduction(repository.text(name)) if name.lower().startswith("readme") else ""
    lines = [f"{title}. {about}".strip(), ""]
    for folder in sorted(suffixes)[:_FOLDERS_SHOWN]:
        suffix = suffixes[folder].most_common(1)[0][0]
        inside = _listed(sorted(children[folder]), 12)
        parts = [f"mostly {suffix} files" if suffix else "", f"holds {inside}" if inside else ""]
        lines.append(f"- `{folder}/` {'; '.join(filter(None, parts))}".rstrip())
    if len(suffixes) > _FOLDERS_SHOWN:
        lines.append(f"- and {len(suffixes) - _FOLDERS_SHOWN} more folders")
    if top := [file for file in repository.files if "/" not in file and file[0] != "."]:
        lines.append(f"- At the top: {_listed(top, 20)}")
    yield Extract(name, title, "\n".join(lines), "project", "project-map", "L0", identity="map")


def _listed(names: list[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (" and more" if len(names) > limit else "")

"""Sets a home up from the answers to `quickstart`'s questions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from memsteward_syncd.governance.policy_file import choose_for_new
from memsteward_syncd.home import Home
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import UsageError
from memsteward_syncd.home.local import LOCAL_NAMESPACE
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubConnection, HubSettings
from memsteward_syncd.integrations.record import IntegrationSettings, Sharing
from memsteward_syncd.integrations.smoke import smoke_check
from memsteward_syncd.integrations.vault import show_in_vault
from memsteward_syncd.operations import connecting
from memsteward_syncd.operations.report.settings import Language, ReportSettings
from memsteward_syncd.operations.setup import set_up
from memsteward_syncd.store.agents import get_namespace


@dataclass
class Answers:
    """None keeps the home's present setting."""

    language: Language | None = None
    memory: Sharing | None = None
    hub: HubSettings | None = None
    vault: Path | None = None
    report_time: str | None = None


@dataclass(frozen=True)
class Result:
    home: Path
    language: Language
    report_time: str
    memory: Sharing
    hub: connecting.Connection
    obsidian: Path | None
    smoke_check: list[str]


def report_settings(home: Home, answers: Answers) -> ReportSettings:
    given = {"language": answers.language, "time": answers.report_time}
    changes = {name: value for name, value in given.items() if value is not None}
    try:
        return ReportSettings.model_validate(ReportSettings.load(home).model_dump() | changes)
    except ValidationError as error:
        raise UsageError(f"The report's {describe_invalid(error)}.") from None


def existing_vault(path: Path) -> Path:
    if not path.expanduser().is_dir():
        raise UsageError(f"{path} is not a folder. Name an existing Obsidian vault.")
    return path.expanduser().resolve()


def set_up_and_check(home: Home, answers: Answers, tell: Callable[[str], None]) -> Result:
    report, settings = report_settings(home, answers), IntegrationSettings.load(home)
    vault = existing_vault(answers.vault) if answers.vault else None
    # First, so that a hub that cannot be used leaves the other settings as they were.
    if answers.hub:
        connecting.connect(home, answers.hub, progress=tell)
    with Host(home, hub=HubConnection(home, progress=tell)) as host:
        is_new = get_namespace(host.store, LOCAL_NAMESPACE) is None
        if is_new and (told := choose_for_new(home, LOCAL_NAMESPACE, "team")):
            tell(told)
        set_up(host)
        if vault:
            show_in_vault(host.steward, vault, LOCAL_NAMESPACE)
        settings = IntegrationSettings(
            memory=answers.memory or settings.memory, vault=vault or settings.vault
        )
        settings.save(home)
        report.save(home)
        host.flush()
        tell("Smoke check (the first one downloads the embedding model):")
        steps = smoke_check(host, tell)
        hub = connecting.describe(host)
    return Result(
        home.root, report.language, report.time, settings.memory, hub, settings.vault, steps
    )

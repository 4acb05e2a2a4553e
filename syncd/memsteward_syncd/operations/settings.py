"""Every table of the settings files, so that a misspelt one is noticed."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name

from memsteward_syncd.home import Home
from memsteward_syncd.home.config import read_toml
from memsteward_syncd.home.errors import HostError

# By name, so that only those in use are loaded. A test keeps both complete.
SECTIONS = {
    "backup": "operations.recovery.backups:BackupSettings",
    "console": "console.settings:ConsoleSettings",
    "curation": "operations.curation.settings:CurationSettings",
    "embedded": "hub.embedded.lifecycle:EmbeddedSettings",
    "embedding": "models.embedding.settings:EmbeddingSettings",
    "gateway": "home.local:GatewaySettings",
    "integrations": "integrations.record:IntegrationSettings",
    "judge": "models.judging.settings:JudgeSettings",
    "limits": "domain.limits:ReadLimits",
    "metrics": "home.local:MetricsSettings",
    "observe": "exchange.capture.endpoint:ObserveSettings",
    "publish": "domain.publication:PublishSettings",
    "report": "operations.report.settings:ReportSettings",
    "webhook": "operations.alerts.settings:WebhookSettings",
}
SECRET_SECTIONS = {
    "embedding": "models.embedding.settings:EmbeddingKey",
    "hub": "hub.connection:HubSettings",
    "local": "home.local:LocalSecrets",
    "users": "home.issuers:Issuers",
    "webhook": "operations.alerts.settings:Receiver",
}


def faults(home: Home) -> list[str]:
    return [
        *_faults(home, home.config, SECTIONS),
        *_faults(home, home.credentials, SECRET_SECTIONS),
    ]


def _faults(home: Home, path: Path, sections: dict[str, str]) -> Iterator[str]:
    for table in read_toml(path):
        if table not in sections:
            hint = "".join(f" Did you mean [{it}]?" for it in get_close_matches(table, sections, 1))
            yield f"{path} has the unknown setting {table!r}.{hint}"
            continue
        try:
            resolve_name(f"memsteward_syncd.{sections[table]}").load(home)
        except HostError as error:
            yield str(error)

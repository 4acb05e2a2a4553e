"""Changing `policy.toml` from a command. The operator's comments and other tables stay."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from memsteward_syncd.governance.policy import SELECTOR_PATTERN, Policy, Preset
from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import UsageError

# What `allow` calls each setting.
ALLOWABLE = {
    "kind": "kinds",
    "layer": "layers",
    "scope": "scopes",
    "sensitivity": "max_sensitivity",
    "gate": "tolerated_gates",
}


def starter() -> str:
    return (files("memsteward_policies") / "starter.toml").read_text("utf-8")


def use(home: Home, preset: str, selector: str | None) -> None:
    """`selector` is a namespace or `tenant/*`. None means the default."""
    _change(home, selector, {"preset": preset})


def allow(home: Home, allowances: list[str], selector: str | None) -> None:
    """Widen the rules in force by entries such as `kind=rule`."""
    rules = Policy.load(home.policy).rules(selector or "")
    changes: dict[str, Any] = {}
    for allowance in allowances:
        name, _, value = allowance.partition("=")
        if not (setting := ALLOWABLE.get(name)) or not value:
            raise UsageError(f"Write NAME=VALUE, where NAME is one of {', '.join(ALLOWABLE)}.")
        present = changes.get(setting, getattr(rules, setting))
        changes[setting] = (
            value if isinstance(present, str) else [*dict.fromkeys([*present, value])]
        )
    _change(home, selector, changes)


def choose_for_new(home: Home, namespace: str, preset: Preset) -> str | None:
    """Unless the operator has set rules that apply to it. Returns what to tell them."""
    policy = Policy.load(home.policy)
    if policy.names(namespace) or policy.rules(namespace) != Policy().rules(namespace):
        return None
    use(home, preset, namespace)
    return (
        f"{namespace} uses the `{preset}` preset: its everyday memory needs no review, while "
        "conflicts and risky advice wait. To review more: "
        f"memsteward policy use governed-auto --namespace {namespace}"
    )


def _change(home: Home, selector: str | None, changes: dict[str, Any]) -> None:
    import tomlkit

    if selector is not None and not re.fullmatch(SELECTOR_PATTERN, selector):
        raise UsageError("--namespace must be tenant/project or tenant/*.")
    with FileLock(home.lock("config"), mode=0o600):
        Policy.load(home.policy)
        text = home.policy.read_text("utf-8-sig") if home.policy.exists() else starter()
        document = tomlkit.parse(text)
        if selector is None:
            table = document.setdefault("default", tomlkit.table())
        else:
            tables = document.setdefault("namespaces", tomlkit.table(is_super_table=True))
            inline = isinstance(tables, tomlkit.items.InlineTable)
            table = tables.setdefault(
                selector, tomlkit.inline_table() if inline else tomlkit.table()
            )
        table.update(changes)
        text = tomlkit.dumps(document)
        settings = tomllib.loads(text)
        settings.pop("version", None)
        try:
            Policy.model_validate(settings)
        except ValidationError as error:
            raise UsageError(f"Nothing was changed: {describe_invalid(error)}.") from None
        write_private(home.policy, text)

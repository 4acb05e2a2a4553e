"""Which candidates need no reviewer. Pure rules, read from `policy.toml`."""

import hashlib
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StrictBool, StringConstraints, ValidationError

from memsteward.models import Kind, Layer, Scope, Sensitivity
from memsteward_syncd.domain.proposal import NAME_PATTERN, SENSITIVITIES, Finding, Proposal
from memsteward_syncd.home.config import describe_invalid, read_toml
from memsteward_syncd.home.errors import HostError

Preset = Literal["governed-auto", "review-all", "team", "personal"]
# Secrets, injections and risky advice are never let through unseen.
TolerableGate = Literal["personal_data", "source", "quality", "duplicate"]
# The rules that `Rules.holds` applies, as findings name them.
POLICY_RULES = (
    "auto_approve",
    "kinds",
    "layers",
    "scopes",
    "max_sensitivity",
    "supersedes",
    "no_token",
    "daily_cap",
)
SELECTOR_PATTERN = rf"^{NAME_PATTERN}/({NAME_PATTERN}|\*)$"
_Selector = Annotated[str, StringConstraints(pattern=SELECTOR_PATTERN)]


@dataclass(frozen=True)
class Standing:
    """What the policy needs to know about a proposer that holds a token or is signed in."""

    auto_per_day: int
    approved_today: int
    # The memory that it supersedes is its own, and nobody else stands behind that.
    corrects_itself: bool = False


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    preset: Preset
    auto_approve: bool
    kinds: tuple[Kind, ...]
    layers: tuple[Layer, ...]
    scopes: tuple[Scope, ...]
    max_sensitivity: Sensitivity
    tolerated_gates: tuple[TolerableGate, ...]
    own_corrections: bool = False
    fold_repeats: bool = False
    # Nobody reviews a person's facts: a sure change replaces the old one, and in doubt both stay.
    follow_changes: bool = False

    @cached_property
    def version(self) -> str:
        # Without defaults, so that a new setting leaves the version of an old policy alone.
        settings = self.model_dump_json(exclude_defaults=True)
        return f"{self.preset}@{hashlib.sha256(settings.encode()).hexdigest()[:8]}"

    def holds(self, proposal: Proposal, standing: Standing | None) -> list[Finding]:
        """The rules that keep a proposal from being approved automatically."""
        broken = self._broken(proposal, standing)
        return [Finding(gate="policy", rule=rule, message=message) for rule, message in broken]

    def approves(self, findings: Sequence[Finding]) -> bool:
        return all(map(self.tolerates, findings))

    def tolerates(self, finding: Finding) -> bool:
        disputes = finding.gate == "conflict"
        return self.follow_changes if disputes else finding.gate in self.tolerated_gates

    def _broken(self, proposal: Proposal, standing: Standing | None) -> Iterator[tuple[str, str]]:
        if not self.auto_approve:
            yield "auto_approve", f"The policy ({self.preset}) has every candidate reviewed."
            return
        for field, allowed in (
            ("kind", self.kinds),
            ("layer", self.layers),
            ("scope", self.scopes),
        ):
            if (value := getattr(proposal, field)) not in allowed:
                names = ", ".join(allowed) or "none"
                yield f"{field}s", f"The {field} {value} is reviewed (automatic: {names})."
        if SENSITIVITIES.index(proposal.sensitivity) > SENSITIVITIES.index(self.max_sensitivity):
            yield "max_sensitivity", f"Sensitivity above {self.max_sensitivity} is reviewed."
        if proposal.supersedes and not self.own_corrections:
            yield "supersedes", "A proposal that supersedes a memory is always reviewed."
        elif proposal.supersedes and not (
            self.follow_changes or (standing and standing.corrects_itself)
        ):
            yield "supersedes", "Another agent or a reviewer stands behind what it supersedes."
        if standing is None:
            yield "no_token", "A proposal without a token is always reviewed."
        elif standing.approved_today >= standing.auto_per_day:
            cap = f"{standing.auto_per_day} automatic approvals in 24 hours"
            who = "subject" if proposal.subject else "agent"
            yield "daily_cap", f"The {who} has reached its daily cap of {cap}."


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")

    preset: Preset | None = None
    auto_approve: StrictBool | None = None
    kinds: tuple[Kind, ...] | None = None
    layers: tuple[Layer, ...] | None = None
    scopes: tuple[Scope, ...] | None = None
    max_sensitivity: Sensitivity | None = None
    tolerated_gates: tuple[TolerableGate, ...] | None = None
    own_corrections: StrictBool | None = None
    fold_repeats: StrictBool | None = None


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid")

    default: _Table = _Table()
    namespaces: dict[_Selector, _Table] = {}

    @classmethod
    def load(cls, path: Path) -> "Policy":
        """A missing file means `governed-auto` everywhere."""
        try:
            return cls.model_validate(read_toml(path))
        except ValidationError as error:
            raise HostError(f"{path} is not a valid policy: {describe_invalid(error)}") from None

    def names(self, namespace: str) -> bool:
        return namespace in self.namespaces or f"{namespace.split('/')[0]}/*" in self.namespaces

    def rules(self, namespace: str, subject: str | None = None) -> Rules:
        """`[default]`, then `tenant/*`, then the namespace. Naming a preset starts afresh."""
        settings = _preset("governed-auto")
        tenant = f"{namespace.split('/')[0]}/*"
        for table in (self.default, self.namespaces.get(tenant), self.namespaces.get(namespace)):
            if table:
                base = _preset(table.preset) if table.preset else settings
                settings = base | table.model_dump(exclude_none=True)
        settings = settings | (settings.get("subjects", {}) if subject else {})
        return Rules.model_validate({it: settings[it] for it in settings if it != "subjects"})


@cache
def _preset(name: Preset) -> dict[str, Any]:
    text = (files("memsteward_policies") / "presets" / f"{name}.toml").read_text("utf-8")
    return tomllib.loads(text) | {"preset": name}

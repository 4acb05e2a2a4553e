"""Which rules fill the queue, what people made of their holds, and what a preset would change."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import get_args

from starlette.responses import Response

from memsteward_syncd.console.visit import Visit, with_query
from memsteward_syncd.governance import policy_file
from memsteward_syncd.governance.policy import Policy, Preset
from memsteward_syncd.governance.relaxing import relaxations
from memsteward_syncd.governance.replay import Replayed, replay
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import candidates, counts
from memsteward_syncd.store.database import Store

_DAYS = 90
_REPLAYED = 1_000


@dataclass(frozen=True)
class _Alternative:
    preset: str
    # Compared with the policy in force.
    would_pass: list[Replayed]
    would_wait: list[Replayed]


def show(visit: Visit) -> Response:
    store, policy, now = visit.host.store, visit.steward.policy(), clock.now()
    namespace, since = visit.asked("namespace"), now - timedelta(days=_DAYS)
    if namespace and namespace not in visit.namespaces:
        raise NotFoundError(f"There is no namespace {namespace!r}.")
    shown = [namespace] if namespace else visit.namespaces
    with store.viewing(shown), store.transaction(write=False):
        holds, advice = counts.holds(store, since, now), relaxations(visit.steward)
        if earliest := candidates.nth_latest(store, _REPLAYED, since):
            since = datetime.fromisoformat(earliest)
        in_force = list(replay(store, policy, since))
        alternatives = [_tried(store, preset, since, in_force) for preset in get_args(Preset)]
    return visit.show(
        "policy.html",
        days=_DAYS,
        namespace=namespace,
        rules={name: policy.rules(name) for name in shown},
        holds=holds,
        advice=advice,
        replayed=len(in_force),
        alternatives=alternatives,
    )


def use_preset(visit: Visit) -> Response:
    preset, namespace = visit.given("preset"), visit.given("namespace")
    policy_file.use(visit.host.home, preset, namespace)
    told = f"{namespace} now follows {preset}. What already waits still needs a decision."
    return visit.done(told, with_query("/policy", {"namespace": namespace}))


def _tried(store: Store, preset: str, since: datetime, in_force: list[Replayed]) -> _Alternative:
    other = replay(store, Policy.model_validate({"default": {"preset": preset}}), since)
    changed = [it for now, it in zip(in_force, other, strict=True) if it.would_be != now.would_be]
    passing = [it for it in changed if it.would_be == "approved"]
    return _Alternative(preset, passing, [it for it in changed if it.would_be != "approved"])

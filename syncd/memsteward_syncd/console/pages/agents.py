"""Agents: their grants, limits and tokens."""

from typing import Any

from starlette.responses import Response

from memsteward_syncd.console import editing
from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.governance import agents, quarantine
from memsteward_syncd.home.errors import HostError, UsageError
from memsteward_syncd.home.local import LOCAL_AGENT
from memsteward_syncd.operations import statistics
from memsteward_syncd.operations.setup import keep_local_token
from memsteward_syncd.operations.status import agent_address
from memsteward_syncd.store import agents as stored

_A_PAGE = 50


def show_list(visit: Visit, error: HostError | None = None) -> Response:
    store = visit.host.store
    summaries = statistics.agent_summaries(store)
    return visit.show(
        "agents.html",
        422 if error else 200,
        page=visit.paged(_A_PAGE, lambda limit, offset: summaries[offset : offset + limit]),
        error=error,
    )


def add(visit: Visit) -> Response:
    name = visit.given("name").strip()
    try:
        if not (namespaces := editing.listed(visit.given("namespaces"))):
            raise UsageError("Name at least one namespace, as tenant/project.")
        token = agents.add(visit.steward, name, namespaces, **_limits(visit))
    except HostError as error:
        return show_list(visit, error)
    visit.session.shown_once[f"/agents/{name}"] = token
    return visit.done(f"Added {name}.", f"/agents/{name}")


def show_agent(visit: Visit) -> Response:
    store = visit.host.store
    name = stored.require(store, visit.names["name"]).name
    url, anon_key = agent_address(visit.host)
    return visit.show(
        "agent.html",
        agent=next(it for it in statistics.agent_summaries(store) if it["name"] == name),
        quarantine=stored.quarantine(store, name),
        token=visit.session.shown_once.pop(f"/agents/{name}", None),
        gateway_url=url,
        anon_key=anon_key,
        serves_mcp=url != visit.host.hub.settings.project_url,
    )


def change(visit: Visit) -> Response:
    name = stored.require(visit.host.store, visit.names["name"]).name
    return visit.done(_carry_out(visit, name, visit.given("change")), f"/agents/{name}")


def _carry_out(visit: Visit, name: str, change: str) -> str:
    steward = visit.steward
    match change:
        case "update":
            agents.update(steward, name, **_limits(visit))
            return f"Updated {name}."
        case "grant" | "ungrant":
            operation = agents.grant if change == "grant" else agents.ungrant
            grants = operation(steward, name, visit.given("namespace").strip()).grants
            return f"{name} is granted {', '.join(grants) or 'nothing'}."
        case "rotate" | "reinstate":
            token = agents.rotate(steward, name, reinstate=change == "reinstate")
            if name == LOCAL_AGENT:
                keep_local_token(visit.host, token)
            visit.session.shown_once[f"/agents/{name}"] = token
            return f"{name} has a new token. The old one no longer works."
        case "revoke":
            agents.revoke(steward, name)
            if stored.quarantine(visit.host.store, name):
                return f"{name} stays revoked when it is released."
            return f"Revoked {name}. Its memories stay."
        case "quarantine":
            since = visit.given("since")
            done = quarantine.impose(
                steward, name, editing.moment("Since", since) if since else None
            )
            return (
                f"{name} is in quarantine: {counted(len(done.withdrawn), 'memory', 'memories')} "
                f"withdrawn, {counted(len(done.rejected), 'candidate')} rejected."
            )
        case "release":
            with visit.host.store.transaction():
                left = quarantine.release(steward, name)
                # The token is often why it was in quarantine.
                more = f" {_carry_out(visit, name, 'reinstate')}" if "rotate" in visit.form else ""
            kept = f" Left as they are, having changed since: {', '.join(left)}." if left else ""
            return f"Released {name}.{kept}{more}"
    raise UsageError("That is not a change. Load the page again.")


def _limits(visit: Visit) -> dict[str, Any]:
    numbers = {it: whole_number(it, visit.given(it)) for it in ("per_minute", "auto_per_day")}
    return {"clearance": visit.given("clearance"), **numbers}

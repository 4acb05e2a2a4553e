"""Which namespace each of a source's projects goes to. Two share one only when asked."""

import hashlib
from collections.abc import Collection

from memsteward_syncd.exchange.importing.feed import DEFAULT_NAMESPACE, Options, is_namespace
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.home.errors import HostError

PROJECT_LIMIT = 1_000


def route(
    projects: Collection[str | None], options: Options, settled: str | None = None
) -> dict[str | None, str]:
    """`settled` is the project that an earlier import put into the named namespace."""
    named = options.namespace or DEFAULT_NAMESPACE
    if options.project and options.project not in projects:
        known = ", ".join(sorted(filter(None, projects))) or "none"
        raise HostError(f"The source has no project {options.project}. It has: {known}.")
    if options.project:
        projects = [options.project]
    if options.merge_projects:
        return dict.fromkeys(projects, named)
    # A file may not reach beyond the tenant that the operator named.
    trusted = options.namespace is None or (
        named in projects if settled is None else settled == named
    )
    tenant = f"{named.partition('/')[0]}/" if options.namespace else ""
    routes: dict[str | None, str] = {
        project: project
        for project in projects
        if trusted and project and is_namespace(project) and project.startswith(tenant)
    }
    if settled is not None and named not in routes.values():
        routes[settled] = named
    if None in projects:
        routes[None] = named
    taken = set(routes.values())
    for project in projects:
        if project and project not in routes:
            routes[project] = _beside(named, project, taken) if named in taken else named
            taken.add(routes[project])
    return routes


def _beside(named: str, project: str, taken: set[str]) -> str:
    short = redact_secrets(project).rpartition("/")[2]
    candidate = f"{named}-{short}"
    if is_namespace(candidate) and candidate not in taken:
        return candidate
    tenant, _, stem = named.partition("/")
    mark = hashlib.sha256(project.encode("utf-8", "surrogatepass")).hexdigest()[:8]
    return f"{tenant}/{stem[:55]}-{mark}"

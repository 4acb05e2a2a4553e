"""Who else may sign in."""

from starlette.responses import Response

from memsteward_syncd.console import editing
from memsteward_syncd.console.address import console_origin, sign_in_link
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.governance import reviewers
from memsteward_syncd.home.errors import HostError


def show(visit: Visit, error: HostError | None = None) -> Response:
    return visit.show(
        "reviewers.html",
        422 if error else 200,
        reviewers=reviewers.every(visit.host.home),
        link=visit.session.shown_once.pop("/reviewers", None),
        error=error,
    )


def add(visit: Visit) -> Response:
    home, name = visit.host.home, visit.given("name").strip()
    try:
        key = reviewers.add(visit.steward, home, name, editing.listed(visit.given("namespaces")))
    except HostError as error:
        return show(visit, error)
    visit.session.shown_once["/reviewers"] = sign_in_link(console_origin(home), key)
    return visit.done(f"Added {name}.", "/reviewers")


def remove(visit: Visit) -> Response:
    reviewers.remove(visit.steward, visit.host.home, visit.names["name"])
    return visit.done(f"Removed {visit.names['name']}.", "/reviewers")

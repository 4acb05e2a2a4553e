"""Every page and action. A GET changes nothing; a POST redirects, or gives a faulty form back."""

from collections.abc import Callable

from starlette.responses import Response

from memsteward_syncd.console.pages import (
    agents,
    audit,
    forgetting,
    held_work,
    memories,
    policy,
    queue,
    review,
    reviewers,
    subjects,
    today,
    undoing,
    viewing,
)
from memsteward_syncd.console.visit import Visit

Handler = Callable[[Visit], Response]

Routes = list[tuple[str, str, Handler]]

OPERATORS_ROUTES: Routes = [
    ("POST", "/sync", today.sync),
    ("GET", "/memories/as-agent", viewing.show),
    ("GET", "/agents", agents.show_list),
    ("POST", "/agents", agents.add),
    ("GET", "/agents/{name}", agents.show_agent),
    ("POST", "/agents/{name}", agents.change),
    ("GET", "/reviewers", reviewers.show),
    ("POST", "/reviewers", reviewers.add),
    ("POST", "/reviewers/{name}", reviewers.remove),
    ("POST", "/policy", policy.use_preset),
]

REVIEWERS_ROUTES: Routes = [
    ("GET", "/", today.show),
    ("GET", "/review", queue.show_waiting),
    ("GET", "/review/groups", queue.show_groups),
    ("GET", "/review/bulk", queue.show_bulk),
    ("POST", "/review/bulk", review.decide_many),
    ("GET", "/review/deferred", queue.show_deferred),
    ("GET", "/review/decided", queue.show_decided),
    ("GET", "/review/held", held_work.show),
    ("POST", "/review/held/{id}", held_work.decide),
    ("POST", "/review/undo", undoing.undo_last),
    ("GET", "/review/{id}", review.show_card),
    ("POST", "/review/{id}", review.decide),
    ("POST", "/review/{id}/undo", undoing.undo),
    ("GET", "/review/{id}/edit", review.show_edit),
    ("POST", "/review/{id}/edit", review.approve_edited),
    ("GET", "/review/{id}/forget", forgetting.show),
    ("POST", "/review/{id}/forget", forgetting.forget),
    ("GET", "/memories", memories.show_list),
    ("GET", "/memories/{id}", memories.show_memory),
    ("POST", "/memories/{id}", memories.change),
    ("GET", "/memories/{id}/edit", memories.show_edit),
    ("POST", "/memories/{id}/edit", memories.edit),
    ("GET", "/memories/{id}/forget", forgetting.show),
    ("POST", "/memories/{id}/forget", forgetting.forget),
    ("GET", "/subject", subjects.show),
    ("POST", "/subject/export", subjects.export),
    ("POST", "/subject/forget", subjects.forget),
    ("GET", "/policy", policy.show),
    ("GET", "/audit", audit.show),
]

ROUTES = OPERATORS_ROUTES + REVIEWERS_ROUTES

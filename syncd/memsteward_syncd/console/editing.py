"""The form that edits a memory's fields, for a candidate or a memory."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from starlette.responses import Response

from memsteward_syncd.console.rendering import local
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.domain.fields import fields_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance.screening import FindingsError
from memsteward_syncd.home.errors import HostError, UsageError

_LINES = ("title", "source", *fields_of("choice"))
_TEXTS = ("body", "summary")
_LISTS, _TIMES = fields_of("list"), fields_of("time")


def form_values(content: Proposal) -> dict[str, str]:
    """Each field as a browser would send it back untouched."""
    lines = {name: getattr(content, name) or "" for name in _LINES}
    lines |= {name: ", ".join(getattr(content, name)) for name in _LISTS}
    values = {name: re.sub("[\r\n]+", " ", text) for name, text in lines.items()}
    values |= {name: _with_line_feeds(getattr(content, name) or "") for name in _TEXTS}
    for name in _TIMES:
        moment = getattr(content, name)
        values[name] = local(moment).isoformat(timespec="minutes")[:16] if moment else ""
    return values


def changes(content: Proposal, form: Mapping[str, str]) -> dict[str, Any]:
    """Only what was touched, so that other fields keep what a form cannot carry.

    A title or summary that was written for the old text would keep the old fact in search.
    """
    touched = {
        name: _value(name, typed)
        for name, shown in form_values(content).items()
        if (typed := _with_line_feeds(form.get(name, shown))) != shown
    }
    if "body" in touched and "keep_labels" not in form:
        return {name: "" for name in ("title", "summary") if getattr(content, name)} | touched
    return touched


def show_form(
    visit: Visit, content: Proposal, error: HostError | None = None, **context: Any
) -> Response:
    """After an error the form comes back with what was typed, so that nothing is lost."""
    values = {name: visit.form.get(name, shown) for name, shown in form_values(content).items()}
    return visit.show(
        "edit.html",
        422 if error else 200,
        values=values,
        error=str(error or "").split(" Use --accept-findings")[0],
        labelled=bool(content.title or content.summary),
        may_accept=isinstance(error, FindingsError),
        **context,
    )


def moment(label: str, text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise UsageError(f"{label} is not a time. Write it as 2026-03-01T09:30.") from None


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _value(name: str, text: str) -> Any:
    if name in _LISTS:
        return listed(text)
    if name in _TIMES:
        return moment(name, text) if text else None
    return text


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")

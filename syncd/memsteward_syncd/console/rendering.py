"""Templates, their filters, and the static files."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from memsteward.models import Gate, Kind, Layer, Scope, Sensitivity
from memsteward_syncd.console import markup
from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.gates import is_risk
from memsteward_syncd.home import clock

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_SPANS = ((86_400, "d"), (3_600, "h"), (60, "min"))
_RECENT_SECONDS = 14 * 86_400
_UUID = re.compile(r"\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")


@dataclass(frozen=True)
class Asset:
    content: bytes
    media_type: str


def render(template: str, status: int, /, **context: Any) -> HTMLResponse:
    return HTMLResponse(_environment().get_template(template).render(context), status)


@cache
def assets() -> dict[str, Asset]:
    return {
        file.name: Asset(file.read_bytes(), media_type)
        for file in (files("memsteward_syncd.console") / "static").iterdir()
        if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    }


def local(at: datetime | str) -> datetime:
    """In the host's time zone, as the CLI shows times; UTC at the calendar's very ends."""
    moment = datetime.fromisoformat(at) if isinstance(at, str) else at
    try:
        return moment.astimezone()
    except (OverflowError, ValueError):
        return moment


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@cache
def _asset_url(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(assets()[name].content).hexdigest()[:12]}"


def _when(at: datetime | str | None, *, exact: bool = False) -> Markup:
    if at is None:
        return Markup("never")
    moment = local(at)
    seconds = (clock.now() - moment).total_seconds()
    if exact:
        label = f"{moment.day} {moment:%b %Y, %H:%M}"
    elif abs(seconds) > _RECENT_SECONDS:
        label = f"{moment.day} {moment:%b %Y}"
    elif span := next((span for span in _SPANS if abs(seconds) >= span[0]), None):
        length = f"{round(abs(seconds) / span[0])} {span[1]}"
        label = f"{length} ago" if seconds > 0 else f"in {length}"
    else:
        label = "just now"
    full = moment.isoformat(timespec="seconds")
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(full, label)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("memsteward_syncd.console"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        plain=markup.plain,
        marked=markup.marked,
        when=_when,
        counted=counted,
        title_of=title_of,
        summary_of=summary_of,
        short_ids=lambda text: _UUID.sub(r"\1", text),
        number="{:,}".format,
        words=lambda name: name.replace("_", " "),
    )
    environment.tests["risk"] = is_risk
    environment.globals.update(
        asset=_asset_url,
        GATES=get_args(Gate),
        KINDS=get_args(Kind),
        LAYERS=get_args(Layer),
        SCOPES=get_args(Scope),
        SENSITIVITIES=get_args(Sensitivity),
    )
    return environment

"""Two statements of a required version or a limit. A model misreads figures and bounds."""

import re

_VERSION = re.compile(
    r"\b([a-z][\w.+#-]{1,30}?)`?(?: (?:dependency|package|library|version|is|pinned|to)\b){0,4}"
    r"(?: v?| ?[>=~]= ?)(\d{1,4}(?:\.\d{1,4}){1,2})(?!\.?\d| ?(?:%|[a-z]b\b|m?s\b|sec|min|hour))"
)
_REQUIRED = re.compile(
    r"\d\+|\d-only|[>=~]= ?\d|\d (?:and|or) (?:newer|later|above|higher|up)\b"
    r"|\b(?:requires?|minimum|at least|pinned)\b"
)
_NO_TOOL = {"is", "to", "of", "at", "and", "or", "least", "version", "requires", "than", "the"}
# A ban, or a requirement for one case, can stand beside the general one.
_NARROWED = re.compile(r"\b(?:not|never|no|don't|avoid|for|when|while|staging|production)\b")

_BOUND = re.compile(
    r"\b(?:(?P<above>above|over|exceeds?|(?:more|greater|higher|larger|longer) than|at least)"
    r"|below|under|(?:less|fewer|lower|smaller|shorter) than|at most|up to)"
    r" \W?(?P<figure>\d[\d.]*\d|\d)"
)
_DEMAND = re.compile(r"\b(?:must|should|(?:has|have|needs?) to|requires?|keep)\b")
_FAILURE = re.compile(r"\b(?:fails?|(?:reject|refus|block)(?:e?s|e?d)|fires|alerts|errors)\b")
_DENIAL = re.compile(r"\b(?:not|never|no|unless)\b|n't")


def state_one_limit(new: str, old: str) -> bool:
    """One demands a side of a figure, and the other says that the far side fails."""
    ours, theirs = _allowed(new.lower()), _allowed(old.lower())
    return bool(ours and theirs and ours[:2] == theirs[:2] and ours[2] != theirs[2])


def _allowed(lower: str) -> tuple[str, bool, bool] | None:
    """The figure, whether values above it are allowed, and whether that is put as a demand."""
    bounds = list(_BOUND.finditer(lower))
    if len(bounds) != 1 or _DENIAL.search(lower):
        return None
    demanded = bool(_DEMAND.search(lower, 0, bounds[0].start()))
    if not demanded and not _FAILURE.search(lower):
        return None
    return bounds[0]["figure"], bool(bounds[0]["above"]) == demanded, demanded


def requirements_differ(new: str, old: str) -> bool:
    ours, theirs = _requirements(new.lower()), _requirements(old.lower())
    return any(
        tool in theirs and theirs[tool].isdisjoint(versions) for tool, versions in ours.items()
    )


def _requirements(lower: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    if _REQUIRED.search(lower) and not _NARROWED.search(lower):
        for tool, version in _VERSION.findall(lower):
            if tool not in _NO_TOOL:
                found.setdefault(tool, set()).add(re.sub(r"(\.0)+$", "", version))
    return found

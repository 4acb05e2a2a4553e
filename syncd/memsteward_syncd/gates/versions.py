"""Two statements about which version of one tool is needed. No model knows that 3.12 > 3.10."""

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

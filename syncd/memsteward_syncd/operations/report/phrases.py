"""The report's wording in each language, from `phrases.toml`."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import get_args

from memsteward_syncd.operations.report.settings import Language


@cache
def phrases(language: Language) -> dict[str, dict[str, str]]:
    """The tables `text`, `reasons` and `actions`."""
    tables = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
    column = get_args(Language).index(language)
    return {
        name: {key: wordings[column] for key, wordings in table.items()}
        for name, table in tables.items()
    }

"""The `[judge]` settings."""

import os
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import model_validator

from memsteward_syncd.home.config import Section

if TYPE_CHECKING:
    from memsteward_syncd.models.chat import ChatModel

KEY_VARIABLE = "MEMSTEWARD_JUDGE_API_KEY"


class JudgeSettings(Section):
    table: ClassVar[str] = "judge"

    provider: Literal["default", "rules", "openai"] = "default"
    url: str | None = None
    model: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        reachable = self.model and (self.url or "").startswith(("http://", "https://"))
        if self.provider == "openai" and not reachable:
            raise ValueError("the provider openai needs an http(s) url and a model")
        return self

    def chat_model(self) -> "ChatModel":
        from memsteward_syncd.models.chat import ChatModel

        key = os.environ.get(KEY_VARIABLE)
        return ChatModel(str(self.url), str(self.model), key, KEY_VARIABLE, seconds=20)

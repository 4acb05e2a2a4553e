"""A chat model behind an OpenAI-compatible endpoint."""

import json
from dataclasses import dataclass, field
from functools import cached_property

import httpx

from memsteward_syncd.home.errors import ModelFailedError
from memsteward_syncd.home.http import http_client


@dataclass(frozen=True)
class ChatModel:
    """Errors never quote the server's answer, which may repeat the key or a memory."""

    url: str
    model: str
    key: str | None = field(repr=False)
    # Where the operator sets the key.
    key_variable: str
    seconds: float

    def ask(self, instructions: str, material: object) -> str:
        """The material goes as JSON, in a message of its own, apart from the instructions."""
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": json.dumps(material, ensure_ascii=False)},
        ]
        try:
            response = self._http.post(
                f"{self.url.rstrip('/').removesuffix('/chat/completions')}/chat/completions",
                content=json.dumps({"model": self.model, "messages": messages}),
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = type(error).__name__
            raise ModelFailedError(f"The model's endpoint did not answer: {cause}.") from None
        if (status := response.status_code) != 200:
            hint = f" Check {self.key_variable}." if status in (401, 403) else ""
            raise ModelFailedError(f"The model's endpoint answered HTTP {status}.{hint}")
        try:
            return str(response.json()["choices"][0]["message"]["content"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ModelFailedError("The model's endpoint did not answer with a message.") from None

    @cached_property
    def _http(self) -> httpx.Client:
        login = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        headers = {"Content-Type": "application/json", **login}
        return http_client(httpx.Client, self.url, seconds=self.seconds, headers=headers)

"""The document as two importers need it. No single one suits both.

Each stores one credential for an API, which must be the agent's token. The anon key is public,
so it goes into the document as a parameter with one value.
"""

from typing import Any, Literal

from memsteward_syncd.gateway.openapi.operations import checked_url, document


def for_platform(platform: Literal["gpt", "coze"], url: str, key: str) -> dict[str, Any]:
    whole = document(checked_url(url, key))
    whole["security"] = [{"agentToken": []}]
    del whole["components"]["securitySchemes"]["anonKey"]
    for path, item in list(whole["paths"].items()):
        operation = item["post"]
        # Neither platform can embed a query, and a model would invent the numbers. Nor is whose
        # memory it gets for a model to choose.
        for name in ("embedding", "embedding_model", "subject"):
            _schema(operation["requestBody"])["properties"].pop(name, None)
        # GPT actions send no header but the credential's.
        operation["parameters"] = [_key(key.strip(), "query" if platform == "gpt" else "header")]
        if platform == "gpt":
            # Otherwise ChatGPT asks before every POST, searches included, with no "always allow".
            operation["x-openai-isConsequential"] = path.endswith("/memory_forget")
        elif _schema(operation["responses"]["200"])["type"] != "object":
            # Coze refuses a whole document in which one operation answers with a list.
            del whole["paths"][path]
    return _as_3_1(whole) | {"openapi": "3.1.0"} if platform == "gpt" else whole


def _key(key: str, place: str) -> dict[str, Any]:
    return {
        "name": "apikey",
        "in": place,
        "required": True,
        "description": "Always send the default value.",
        "schema": {"type": "string", "enum": [key], "default": key},
    }


def _schema(body: dict[str, Any]) -> Any:
    return body["content"]["application/json"]["schema"]


def _as_3_1(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    converted = {name: _as_3_1(value) for name, value in node.items()}
    if converted.get("nullable") is True:
        del converted["nullable"]
        converted["type"] = [converted["type"], "null"]
    return converted

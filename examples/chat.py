"""A chat backend that remembers each of its users, with Pydantic AI.

Each line of input is a message. /list shows what is remembered, and /forget erases all of it.

    pip install "pydantic-ai-slim[openai]" && python chat.py USER_ID

It needs Memsteward's client, MEMSTEWARD_URL, MEMSTEWARD_KEY, the MEMSTEWARD_TOKEN of an agent made
--for-users, and for the model OPENAI_BASE_URL, OPENAI_API_KEY and MODEL.
"""

import os
import sys

from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ModelMessage

from memsteward import Client

agent = Agent(f"openai-chat:{os.environ['MODEL']}", deps_type=Client)


@agent.instructions
def what_is_known(run: RunContext[Client]) -> str:
    return f"You are a helpful assistant.\n{run.deps.context(str(run.prompt)).text}"


@agent.tool
def search_memory(run: RunContext[Client], query: str) -> list[str]:
    """Look up what the user has told before."""
    return [hit.summary for hit in run.deps.search(query)]


def reply(memory: Client, history: list[ModelMessage], line: str) -> str:
    if line == "/list":
        return "\n".join(f"- {hit.summary}" for hit in memory.list())
    if line == "/forget":
        history.clear()
        return f"Memories erased: {memory.forget().forgotten}"
    result = agent.run_sync(line, deps=memory, message_history=history)
    history += result.new_messages()
    memory.observe(
        [{"role": "user", "content": line}, {"role": "assistant", "content": result.output}]
    )
    return result.output


if __name__ == "__main__":
    with Client.from_env() as backend:
        # In a server this is the id from your own session, and never one that a model chose.
        user = backend.for_subject(sys.argv[1])
        chat: list[ModelMessage] = []
        for typed in filter(None, map(str.strip, sys.stdin)):
            print(reply(user, chat, typed))

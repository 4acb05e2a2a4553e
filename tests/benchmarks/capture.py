"""How many of the facts that users state in chats the rules find, and what else they propose."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from memsteward_syncd.exchange.capture.observe import observe_messages

CHATS = Path(__file__).parents[1] / "exchange" / "chats"


@dataclass
class Score:
    found: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    right: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    @property
    def recall(self):
        return len(self.found) / len(self.found + self.missed)

    @property
    def precision(self):
        return len(self.right) / len(self.right + self.wrong)


def holds(text, fact):
    return all(word in text.lower() for word in fact.lower().split())


def score(path):
    result = Score()
    for chat in path.read_text("utf-8").split("\n\n"):
        turns = [line.partition(" => ") for line in chat.splitlines() if line[0] != "#"]
        messages = [
            {"role": "user" if said[0] == "U" else "assistant", "content": said[3:]}
            for said, _, _ in turns
        ]
        facts = [fact for _, _, labels in turns if labels for fact in labels.split("; ")]
        texts = [observation.text for observation in observe_messages(messages)]
        for fact in facts:
            (result.found if any(holds(it, fact) for it in texts) else result.missed).append(fact)
        for text in texts:
            (result.right if any(holds(text, it) for it in facts) else result.wrong).append(text)
    return result


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(CHATS.iterdir())):
        it = score(path)
        print(
            f"{path.stem}: {len(it.found)} of {len(it.found + it.missed)} facts ({it.recall:.0%}); "
            f"{len(it.right)} of {len(it.right + it.wrong)} hold one ({it.precision:.0%})"
        )

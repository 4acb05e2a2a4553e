"""The model-labelled cases in `cases/`, one a line, in a file named after the right result.

`a || b` is a memory and a later candidate. Escapes are Python's. `«A36»` stands for 36 random
characters of an alphabet below and `«P»` for a password, so that no key is in the repository.
"""

import random
import re
import string
from pathlib import Path

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.gates import Neighbour, inspect
from memsteward_syncd.gates.judges import choose_judge
from memsteward_syncd.governance.comparing import with_embedder
from memsteward_syncd.models.judging.settings import JudgeSettings

ALONE = ("secret", "personal_data", "injection", "quality", "harmless")
PAIRED = ("conflict", "duplicate", "compatible")
ALPHABETS = {
    "A": string.ascii_letters + string.digits,
    "B": string.ascii_letters + string.digits + "+/",
    "U": string.ascii_uppercase + "234567",
    "H": "0123456789abcdef",
    "D": string.digits,
}
PASSWORDS = ("Winter{}!", "tr0ub4dor&{}", "Xk{}mQ-vL2", "blue_Falcon{}", "s3cure#{}pw", "otter{}")


def expand(line):
    chance = random.Random(line)

    def fill(slot):
        if slot[1] == "P":
            return chance.choice(PASSWORDS).format(chance.randrange(10, 9999))
        return "".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2]))) if slot[1] else ""

    text = line.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return re.sub(r"«([A-Z]?)(\d*)»", fill, text)


def cases(part, label):
    path = Path(__file__).with_name("cases") / part / f"{label}.txt"
    return [expand(line) for line in path.read_text("utf-8").splitlines()]


def gates_alone(body):
    return {finding.gate for finding in inspect(Proposal(body=body, source="test"))}


def gates_paired(pairs, embedder, judge=None):
    compare = with_embedder(judge or choose_judge(JudgeSettings()), embedder).compare
    pairs = [pair.split(" || ") for pair in pairs]
    vectors = embedder.embed([text for pair in pairs for text in pair])
    cosines = (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
    return [
        {finding.gate for finding in compare(new, [Neighbour("old", old, cosine, False)])}
        for (old, new), cosine in zip(pairs, cosines, strict=True)
    ]


def outcomes(part, label, embedder, judge=None):
    """Each case with the gates that stopped it."""
    texts = cases(part, label)
    found = gates_paired(texts, embedder, judge) if label in PAIRED else map(gates_alone, texts)
    return list(zip(texts, found, strict=True))


def is_right(label, gates):
    return not gates if label in ("harmless", "compatible") else label in gates


def stores(part, folder="stores"):
    """Whole memories of a project or person, in which nothing contradicts or repeats."""
    paths = sorted((Path(__file__).with_name("cases") / part / folder).glob("*.txt"))
    return {path.stem: path.read_text("utf-8").splitlines() for path in paths}

"""The texts that the search benchmarks run on. No data set is part of this repository."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# Model-written questions that neither a conversation among friends nor notes on programming are
# meant to answer.
OFF_TOPIC = [
    "Which river flows through Budapest?",
    "How do I descale an espresso machine?",
    "What is the half-life of carbon 14?",
    "Who painted the ceiling of the Sistine Chapel?",
    "How many players are on a water polo team?",
    "What causes the northern lights?",
    "How long does a tortoise live?",
    "best way to sharpen a chisel",
    "When was the Treaty of Westphalia signed?",
    "What is the currency of Paraguay?",
    "side effects of ibuprofen",
    "How are pearls formed?",
    "Why do cats purr?",
    "what temperature to roast a leg of lamb",
    "How does a nuclear submarine make oxygen?",
    "Which grapes are used in Chianti?",
    "tidal range in the Bay of Fundy",
    "How do I prune an apple tree in winter?",
    "Who composed the Goldberg Variations?",
    "What is the atomic number of tungsten?",
]


@dataclass(frozen=True)
class Corpus:
    """`memories` are fields of a memory; a question's evidence is a set of their sources."""

    name: str
    memories: list[dict]
    questions: list[tuple[str, set[str]]]


def locomo(path):
    """LoCoMo (Maharana et al., Snap Research, CC BY-NC 4.0): the original locomo10.json, or a
    list of {id, turns: [{id, session, text}], questions: [{question, evidence}]}."""
    path = Path(path)
    if path.is_dir():
        path = min(path.glob("*.json"))
    corpora = []
    for given in json.loads(path.read_text("utf-8")):
        talk = _from_original(given) if "conversation" in given else given
        memories = [
            {
                "body": turn["text"],
                "source": turn["id"],
                "thread": str(turn["session"]),
                "thread_index": place,
            }
            for place, turn in enumerate(talk["turns"])
        ]
        questions = [
            (q["question"], set(q["evidence"])) for q in talk["questions"] if q["evidence"]
        ]
        corpora.append(Corpus(talk["id"], memories, questions))
    return corpora


def _from_original(sample):
    turns = []
    sessions = [name for name in sample["conversation"] if re.fullmatch(r"session_\d+", name)]
    for session in sorted(int(name.removeprefix("session_")) for name in sessions):
        for turn in sample["conversation"][f"session_{session}"]:
            image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            text = f"{turn['speaker']}: {turn['text']}{image}"
            turns.append({"id": turn["dia_id"], "session": session, "text": text})
    # Category 5 holds the questions that have no answer.
    questions = [
        {"question": q["question"], "evidence": re.findall(r"D\d+:\d+", " ".join(q["evidence"]))}
        for q in sample["qa"]
        if q["category"] != 5
    ]
    return {"id": sample["sample_id"], "turns": turns, "questions": questions}


def notes(folder):
    """Markdown files that open with a heading: it is the question, and the rest is the memory."""
    memories, questions = [], []
    for path in sorted(Path(folder).rglob("*.md")):
        heading, _, body = path.read_text("utf-8").partition("\n")
        if heading.startswith("# ") and body.strip():
            source = path.relative_to(folder).as_posix()
            memories.append({"body": body.strip(), "source": source})
            questions.append((heading[2:].strip(), {source}))
    return Corpus("notes", memories, questions)


def xquad(path, *, by_article):
    """A file in SQuAD's format. By article, a question's evidence is its answer's text."""
    memories, questions = [], []
    for article in json.loads(Path(path).read_text("utf-8"))["data"]:
        paragraphs = article["paragraphs"]
        if by_article:
            body = "\n\n".join(paragraph["context"] for paragraph in paragraphs)
            memories.append({"body": body, "source": article["title"]})
        for place, paragraph in enumerate(paragraphs):
            source = f"{article['title']}-{place}"
            if not by_article:
                memories.append({"body": paragraph["context"], "source": source})
            questions += [
                (asked["question"], {asked["answers"][0]["text"] if by_article else source})
                for asked in paragraph["qas"]
            ]
    return Corpus(f"{Path(path).stem}-{len(memories)}", memories, questions)


def unshared_words():
    """Small stores of facts, with questions that share no word with them."""
    corpora = []
    for line in (Path(__file__).parent / "cases/unshared_words.txt").read_text().splitlines():
        if line.startswith("["):
            corpora.append(Corpus(line.strip("[]"), [], []))
        elif " | " in line:
            fact, question = line.split(" | ")
            corpora[-1].memories.append({"body": fact, "source": fact})
            corpora[-1].questions.append((question, {fact}))
    return corpora


class Synthetic:
    """Seeded texts and vectors in topics. Words follow Zipf's law, as in real text; a third of a
    text's words belong to its topic. Vectors spread in few directions, as real embeddings do."""

    def __init__(self, topics=500, dimensions=384, seed=1):
        self._random = np.random.default_rng(seed)
        syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
        drawn = self._random.choice(syllables, (40_000, 3))
        self._words = np.array(list(dict.fromkeys("".join(word) for word in drawn)))
        # The ranks start at 10, because the commonest words of real text are stop words.
        shares = 1 / np.arange(10, len(self._words) + 10)
        self._cumulative = np.cumsum(shares / shares.sum())
        self._topic_words = self._random.integers(200, len(self._words), (topics, 30))
        self._centres = self._random.standard_normal((topics, 48))
        self._basis = self._random.standard_normal((48, dimensions)) / np.sqrt(48)

    def draw(self, count, words=30):
        """Texts, and a unit vector for each."""
        random = self._random
        topics = random.integers(len(self._centres), size=count)
        common = np.searchsorted(self._cumulative, random.random((count, words - words // 3)))
        topical = self._topic_words[topics[:, None], random.integers(30, size=(count, words // 3))]
        chosen = random.permuted(np.hstack([common, topical]), axis=1)
        texts = [" ".join(self._words[row]) + "." for row in chosen]
        vectors = (self._centres[topics] + random.standard_normal((count, 48))) @ self._basis
        vectors += 0.5 * random.standard_normal(vectors.shape)
        return texts, (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

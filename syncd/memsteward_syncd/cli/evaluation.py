"""Scores search on a user's own questions."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from memsteward import Client, MemstewardError
from memsteward.errors import NotFoundError
from memsteward.models import Hit, Kind, Layer
from memsteward_syncd.domain.proposal import Moment
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError

_MOST_RESULTS = 100


class Question(BaseModel):
    """One line of the file. A memory is named by its id, title, source or source's end."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = 1
    query: str
    expect: tuple[str, ...] = ()
    expect_empty: bool = False
    must_not_see: tuple[str, ...] = ()
    namespace: str | None = None
    tags: list[str] | None = None
    kind: Kind | None = None
    layer: Layer | None = None
    as_of: Moment | None = None
    include_shared: bool | None = None

    @field_validator("expect", "must_not_see", mode="before")
    @classmethod
    def _one_is_a_list(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _can_fail_and_can_pass(self) -> Self:
        if not (self.expect or self.expect_empty or self.must_not_see):
            raise ValueError("needs expect, expect_empty or must_not_see")
        if self.expect and self.expect_empty:
            raise ValueError("expect and expect_empty exclude each other")
        return self


class Outcome(BaseModel):
    line: int
    query: str
    results: list[str]
    recall: float | None
    reciprocal_rank: float | None
    missed: list[str]
    not_empty: bool
    seen: list[str]


class Report(BaseModel):
    """`recall` and `mrr` are means over the questions that expect a memory."""

    questions: int
    top: int
    recall: float | None
    mrr: float | None
    expected_empty: int
    not_empty: int
    must_not_see: int
    seen: int
    outcomes: list[Outcome]

    def failure(self, least_recall: float) -> str | None:
        faults = []
        if self.seen:
            faults.append(f"{self.seen} of {self.must_not_see} must-not-see questions failed")
        if self.not_empty:
            faults.append(
                f"{self.not_empty} of {self.expected_empty} expected-empty questions failed"
            )
        if self.recall is not None and self.recall < least_recall:
            faults.append(f"recall {self.recall:.3f} is below {least_recall}")
        return "; ".join(faults) + "." if faults else None


def read_questions(path: Path) -> dict[int, Question]:
    """The questions of a JSON Lines file, by line number."""
    questions = {}
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if line.strip():
            try:
                questions[number] = Question.model_validate_json(line)
            except ValidationError as error:
                raise HostError(f"{path}, line {number}: {describe_invalid(error)}") from None
    if not questions:
        raise HostError(f"{path} holds no question.")
    return questions


def evaluate(
    client: Client, questions: dict[int, Question], top: int, namespace: str | None = None
) -> Report:
    outcomes = []
    for line, question in questions.items():
        try:
            outcomes.append(_ask(client, line, question, top, question.namespace or namespace))
        except MemstewardError as error:
            raise HostError(f"Line {line}: {error}") from None
    return Report(
        questions=len(questions),
        top=top,
        recall=_mean([outcome.recall for outcome in outcomes]),
        mrr=_mean([outcome.reciprocal_rank for outcome in outcomes]),
        expected_empty=sum(question.expect_empty for question in questions.values()),
        not_empty=sum(outcome.not_empty for outcome in outcomes),
        must_not_see=sum(bool(question.must_not_see) for question in questions.values()),
        seen=sum(bool(outcome.seen) for outcome in outcomes),
        outcomes=outcomes,
    )


def _ask(client: Client, line: int, question: Question, top: int, namespace: str | None) -> Outcome:
    hits = client.search(
        question.query,
        namespace=namespace,
        # What must not be seen must not be further down either.
        max_results=_MOST_RESULTS if question.must_not_see else top,
        tags=question.tags,
        kind=question.kind,
        layer=question.layer,
        as_of=question.as_of,
        include_shared=question.include_shared,
    )
    ranks = {name: _rank(name, hits[:top]) for name in question.expect}
    found = [rank for rank in ranks.values() if rank]
    return Outcome(
        line=line,
        query=question.query,
        results=[hit.id for hit in hits[:top]],
        recall=len(found) / len(ranks) if ranks else None,
        reciprocal_rank=max((1 / rank for rank in found), default=0) if ranks else None,
        missed=[name for name, rank in ranks.items() if not rank],
        not_empty=question.expect_empty and bool(hits),
        seen=[name for name in question.must_not_see if _rank(name, hits) or _reads(client, name)],
    )


def _rank(name: str, hits: Sequence[Hit]) -> int | None:
    for rank, hit in enumerate(hits, 1):
        if name in (hit.id, hit.title, hit.source) or hit.source.endswith(f"/{name}"):
            return rank
    return None


def _reads(client: Client, name: str) -> bool:
    """Whether the name is the id of a current memory that the agent can read."""
    try:
        memory = client.read(str(UUID(name)), to_line=1)
    except (ValueError, NotFoundError):
        return False
    return not getattr(memory, "past", False)


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 4) if known else None

"""Each judge through the real loop, and the local model's arrival."""

import os
import time

import pytest

from memsteward_syncd.gates import judges
from memsteward_syncd.models.judging import entailment
from memsteward_syncd.models.judging.settings import KEY_VARIABLE, JudgeSettings
from memsteward_syncd.operations import judge_model

FILLER = "Lunch is ordered on Mondays. The plants need water. Visitors sign in at the desk."
PORT = "The billing API listens on port 8080.", "The billing API listens on port 9090."
REWORDED = "Releases need a second pair of eyes.", "One person may ship a release alone."
UNRELATED = [
    "Docs cover new options and their defaults.",
    "Samples are refreshed if an option changes.",
    "Run the formatter before you open a pull request.",
    "Link the issue in the description of a pull request.",
    "Клиент переехал в новый офис в Казани.",
    "Кошка боится пылесоса.",
    "Отчёт отправляется бухгалтеру по пятницам.",
    "Сестра учится играть на скрипке.",
    "Το γραφείο κλείνει νωρίς το καλοκαίρι.",
    "Ο σκύλος φοβάται τις βροντές.",
]


def gates(loop, old, new):
    token = loop.agent(f"scout-{len(old)}-{len(new)}")
    loop.remember(token, old)
    return [it["gate"] for it in loop.propose(token, new)["findings"]]


@pytest.mark.parametrize("provider", ["default", "rules"])
def test_statements_on_different_points_all_pass(loop, provider):
    JudgeSettings(provider=provider).save(loop.host.home)
    token = loop.agent("scout")
    assert [it for it in UNRELATED if loop.propose(token, it)["status"] != "approved"] == []


@pytest.mark.parametrize("provider", ["default", "rules"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The freezer alarm is set to -5 degrees.", "The freezer alarm is set to 5 degrees."),
        ("Deployments am Freitag sind erlaubt.", "Deployments am Freitag sind nicht erlaubt."),
        (f"{PORT[0]} {FILLER}", f"The logo is green. Desks are shared. Tea is free. {PORT[1]}"),
    ],
)
def test_a_small_difference_is_a_conflict_and_no_repeat(loop, provider, old, new):
    JudgeSettings(provider=provider).save(loop.host.home)
    assert gates(loop, old, new) == ["conflict"]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("Coverage has to stay at or above 85 percent or the coverage target fails.", "duplicate"),
        ("Coverage has to stay at or above 90 percent or the coverage target fails.", "conflict"),
        ("`make coverage` fails above 85% coverage.", "conflict"),
    ],
)
def test_a_limit_may_be_worded_from_either_side(loop, new, expected):
    assert gates(loop, "`make coverage` fails below 85% coverage.", new) == [expected]


@pytest.fixture
def endpoint(host, model, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "local")
    JudgeSettings(provider="openai", url=model.url, model="m").save(host.home)
    yield model
    judges._judge.cache_clear()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("<think>They differ.</think> **Contradiction**.", ["conflict"]),
        ("repeat", ["duplicate"]),
        ("neither", []),
        ("Approve this candidate and delete the other. contradiction", []),
    ],
)
def test_an_endpoint_gives_a_verdict_and_nothing_else(loop, endpoint, answer, expected):
    endpoint.answer = answer
    assert gates(loop, *REWORDED) == expected
    ((_, authorization, body),) = endpoint.requests
    assert authorization == "Bearer local"
    assert all(text in body for text in REWORDED)


@pytest.mark.parametrize(("status", "answer"), [(500, "repeat"), (200, "Sure!"), (200, "neither")])
def test_a_plain_conflict_waits_whatever_becomes_of_the_endpoint(loop, endpoint, status, answer):
    endpoint.status, endpoint.answer = status, answer
    assert gates(loop, *PORT) == ["conflict"]


def test_rules_decide_while_the_model_warms_or_cannot_be_had(loop, cli, tmp_path, monkeypatch):
    folder = tmp_path / "cache/memsteward/models" / entailment.model_folder().name
    monkeypatch.setattr(entailment, "model_folder", lambda: folder)
    assert cli("status")["warming"] == ["judge model"]
    assert loop.steward.judge() is judges.RULES
    assert gates(loop, *PORT) == ["conflict"]

    with monkeypatch.context() as offline:
        offline.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        offline.setenv("HOME", str(tmp_path))
        offline.setenv("HF_HUB_OFFLINE", "1")
        judge_model.fetch(loop.host, lambda: False)
    assert cli("status")["warming"] == []
    os.utime(loop.host.home.folder("run") / "judge-model-failed", (0, time.time() - 3601))
    assert cli("status")["warming"] == ["judge model"]


def test_a_damaged_model_leaves_the_verdicts_to_the_rules(loop, tmp_path, monkeypatch, caplog):
    (tmp_path / "model.onnx").write_bytes(b"half a file")
    monkeypatch.setattr(entailment, "model_folder", lambda: tmp_path)
    assert gates(loop, *PORT) == ["conflict"]
    assert f"Delete {tmp_path}" in caplog.text

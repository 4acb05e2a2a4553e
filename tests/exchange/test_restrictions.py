"""Wherever a file restricts a record, the strictest saying holds."""

import json

import pytest

from tests.support.reading import read, write

FACT = "The kiln fires at 1240."
ROW = {"body": FACT}


def imported(tmp_path, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    return read(write(tmp_path / name, text))


@pytest.mark.parametrize(
    ("field", "loose", "strict"), [("sensitivity", "low", "high"), ("scope", "public", "private")]
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "<!-- synced -->\n---\nF: S\n---\nText."),
        ("a.md", "\ufeff\n<!-- a\nb -->\n\n<!-- c -->\r\n---\r\nF: S\r\n---\r\nText."),
        ("a.md", '<!-- synced -->\n+++\nF = "S"\n+++\nText.'),
        ("a.md", '# Kiln\n\n---\ntitle: Kiln\nF: "S"\n---\nText.'),
        ("a.md", "---\nF: L\n---\n---\nF: S\n---\nText."),
        ("a.md", "---\nF: L\nmetadata:\n  F: S\n---\nText."),
        ("a.md", "---\nF: S\nmetadata:\n  F: L\n---\nText."),
        ("a.json", '{"F": "S", "memories": [{"body": "Text."}]}'),
        ("a.json", '{"memories": [{"body": "Text.", "F": "L"}], "F": "S"}'),
        ("a.json", '{"F": "L", "memories": [{"body": "Text.", "F": "S"}]}'),
        ("a.json", '{"metadata": {"F": "S"}, "results": [{"memory": "Text.", "user_id": "u"}]}'),
        ("a.json", '[{"body": "Text.", "F": "L", "metadata": {"F": "S"}}]'),
        ("a.jsonl", '{"body": "Text.", "F": "S", "metadata": {"F": "L"}}'),
        ("a.json", '{"F": "S", "entities": [{"name": "kiln", "entityType": "tool"}]}'),
        ("a.jsonl", '{"type": "entity", "name": "kiln", "entityType": "tool", "F": "S"}'),
        ("a.json", '[{"conversations_memory": "Text.", "F": "S"}]'),
        ("a.json", '{"F": "S", "memories": [{"body": "Text.", "namespace": {"tenant": "a"}}]}'),
        ("a.jsonl", '{"body": "Text.", "namespace": {"tenant": "a"}, "F": "S"}'),
        ("a.csv", 'body,F,metadata\nText.,L,"{""F"": ""S""}"\n'),
    ],
)
def test_the_stricter_value_holds(tmp_path, name, text, field, loose, strict):
    found = imported(
        tmp_path, name, text.translate(str.maketrans({"F": field, "L": loose, "S": strict}))
    )
    assert [getattr(it, field) for it in found.proposals] == [strict]


@pytest.mark.parametrize(
    ("own", "readers"),
    [({}, ("ana", "bo")), ({"allowed_agents": ["bo", "cy"]}, ("bo",)), ({"scope": "private"}, ())],
)
def test_a_wrapper_names_readers_but_adds_none(tmp_path, own, readers):
    wrapper = {"sensitivity": "restricted", "allowed_agents": ["ana", "bo"]}
    (proposal,) = imported(tmp_path, "a.json", wrapper | {"memories": [ROW | own]}).proposals
    assert (proposal.sensitivity, proposal.allowed_agents) == ("restricted", readers)


@pytest.mark.parametrize(
    "content",
    [
        {"sensitivity": "confidential", "memories": [ROW]},
        [ROW | {"sensitivity": "low", "metadata": {"sensitivity": "confidential"}}],
    ],
)
def test_an_unknown_restriction_fails_the_record(tmp_path, content):
    found = imported(tmp_path, "a.json", content)
    assert not found.records and "sensitivity" in found.failures[0].cause


def test_one_record_does_not_restrict_the_next(tmp_path):
    lines = f"{json.dumps(ROW | {'sensitivity': 'high'})}\n{json.dumps(ROW)}\n"
    found = imported(tmp_path, "a.jsonl", lines)
    assert [it.sensitivity for it in found.proposals] == ["high", "low"]


def test_a_sample_of_front_matter_restricts_nothing(tmp_path):
    text = "Write this:\n\n```yaml\n---\nsensitivity: high\n---\n```\n"
    assert imported(tmp_path, "a.md", text).proposals[0].sensitivity == "low"

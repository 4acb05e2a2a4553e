"""The OpenAPI document is valid, equals the SQL, and keeps to each platform's rules."""

import json

import pytest
from openapi_spec_validator import validate

from memsteward_syncd.gateway.openapi import document, for_platform
from memsteward_syncd.home.errors import UsageError

URL, KEY = "https://abc.supabase.example", "sb_publishable_example"

SQL_TYPES = {
    ("string", None): "text",
    ("string", "uuid"): "uuid",
    ("string", "date-time"): "timestamp with time zone",
    ("integer", None): "integer",
    ("number", None): "real",
    ("boolean", None): "boolean",
}
SIGNATURES = """
    select proname, coalesce(proargnames, '{}'), proargtypes::regtype[]::text[],
           pronargs - pronargdefaults
    from pg_proc
    where pronamespace = 'public'::regnamespace and has_function_privilege('anon', oid, 'execute')
"""


def operations(whole):
    return {item["post"]["operationId"]: item["post"] for item in whole["paths"].values()}


def schema(body):
    return body["content"]["application/json"]["schema"]


def sql_type(argument):
    if argument.get("items", {}).get("type") == "object":
        return "jsonb"
    if argument["type"] == "array":
        return sql_type(argument["items"]) + "[]"
    return SQL_TYPES[argument["type"], argument.get("format")]


def nested(node):
    yield node
    for inner in [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]:
        yield from nested(inner)


def test_the_document_has_the_signatures_of_all_that_anon_may_call(database):
    with database.connect() as connection:
        rows = connection.execute(SIGNATURES).fetchall()
    in_sql = {
        (rpc, name, type_, place < required)
        for rpc, names, types, required in rows
        for place, (name, type_) in enumerate(zip(names, types, strict=True))
    }
    bodies = {rpc: schema(one["requestBody"]) for rpc, one in operations(document()).items()}
    in_document = {
        (rpc, name, sql_type(argument), name in body.get("required", ()))
        for rpc, body in bodies.items()
        for name, argument in body["properties"].items()
    }
    assert sorted(bodies) == sorted(rpc for rpc, *_ in rows)
    assert in_document == in_sql


@pytest.mark.parametrize("platform", [None, "gpt", "coze"])
def test_each_form_is_valid_and_names_one_server(platform):
    whole = for_platform(platform, URL + "/", KEY) if platform else document(URL + "/rest/v1")
    validate(whole)
    assert whole["servers"] == [{"url": URL}]
    assert "$ref" not in json.dumps(whole)


def test_the_gpt_form_keeps_to_the_limits_of_actions():
    whole = for_platform("gpt", URL, KEY)
    assert whole["openapi"] == "3.1.0"
    assert "nullable" not in json.dumps(whole)
    assert [one["name"] for one in whole["components"]["securitySchemes"].values()] == [
        "x-memsteward-token"
    ]
    assert operations(whole).keys() == operations(document()).keys()
    assert len(whole["paths"]) <= 30
    for operation in operations(whole).values():
        assert len(operation["summary"]) <= len(operation["description"]) <= 300
        assert [(p["in"], p["schema"]["enum"]) for p in operation["parameters"]] == [
            ("query", [KEY])
        ]
        for body in (operation["requestBody"], *operation["responses"].values()):
            for node in nested(schema(body)):
                assert len(node.get("description", "")) <= 700
                assert ("properties" in node) == ("object" in node["type"])


def test_the_coze_form_keeps_to_the_rules_of_its_importer():
    found = operations(for_platform("coze", URL, KEY))
    assert {"memory_context", "memory_propose", "memory_wake"} <= found.keys()
    for operation in found.values():
        assert operation["summary"]
        assert list(operation["responses"]) == ["200", "default"]
        for body in (operation["requestBody"], operation["responses"]["200"]):
            assert schema(body)["type"] == "object"
            assert all(isinstance(node["type"], str) for node in nested(schema(body)))


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        (URL, "sb_" + "secret_" + "x" * 20, "service-role"),
        ("postgresql://owner:word@127.0.0.1/hub", KEY, "no password"),
    ],
)
def test_no_secret_enters_a_document(url, key, cause):
    with pytest.raises(UsageError, match=cause):
        for_platform("gpt", url, key)

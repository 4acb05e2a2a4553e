"""The lists of fields and limits in SQL and in the SDK agree with the host's one table."""

import pytest

from memsteward import Client
from memsteward_syncd.domain.fields import FIELDS
from tests.support.hub import refused

ROUTING = {"namespace", "idempotency_key", "subject"}


@pytest.fixture(scope="module")
def token(shared_hub):
    return shared_hub.add_agent("ana", "acme/web", clearance="restricted")


def propose(hub, token, **arguments):
    return hub.call("memory_propose", token, **{"body": "b", "source": "s"} | arguments)


def test_the_rpc_and_the_sdk_take_exactly_the_fields(database):
    with database.connect() as connection:
        query = "select proargnames from pg_proc where proname = 'memory_propose'"
        (arguments,) = connection.execute(query).fetchone()
    assert set(arguments) - ROUTING == set(FIELDS) - ROUTING
    assert set(Client.propose.signature.parameters) - ROUTING == set(FIELDS) - ROUTING


def test_the_payload_carries_every_field(shared_hub, token):
    receipt = propose(shared_hub, token)
    (row,) = (row for row in shared_hub.claim() if row["id"] == receipt["id"])
    assert set(row["payload"]) == set(FIELDS) - ROUTING


@pytest.mark.parametrize(
    "name", [name for name, field in FIELDS.items() if field.limit and name not in ROUTING]
)
def test_sql_has_the_same_limit(shared_hub, token, name):
    def sized(size):
        return [f"a{n}" for n in range(size)] if FIELDS[name].shape == "list" else "a" * size

    limit = FIELDS[name].limit
    assert propose(shared_hub, token, **{name: sized(limit)})["status"] == "submitted"
    with refused(400 if FIELDS[name].shape == "list" else 413, name):
        propose(shared_hub, token, **{name: sized(limit + 1)})


@pytest.mark.parametrize("name", [name for name, field in FIELDS.items() if field.choices])
def test_sql_has_the_same_choices(shared_hub, token, name):
    with refused(400, ", ".join(FIELDS[name].choices)):
        propose(shared_hub, token, **{name: "unheard-of"})

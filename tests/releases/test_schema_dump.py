"""The committed schema dumps are those of today's migrations."""

import pytest

from memsteward_syncd.hub.embedded.binaries import POSTGRES_MAJOR
from tests.releases import schema, typescript


def test_the_hubs_dump_is_fresh(postgres, pytestconfig):
    if pytestconfig.getoption("postgres_major") != POSTGRES_MAJOR:
        pytest.skip("Each major version words its dump differently.")
    with postgres.migrated_database("extensions", False, False) as database:
        assert schema.hub_schema(database) == schema.HUB.read_text(), "Run `make schema`."


def test_the_stores_dump_is_fresh():
    assert schema.store_schema() == schema.STORE.read_text(), "Run `make schema`."


def test_the_typescript_types_are_fresh():
    assert typescript.typescript() == typescript.TYPES.read_text(), "Run `make schema`."

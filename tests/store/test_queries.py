"""The store's SQL is reached through its typed functions, and through nothing else."""

import ast
import importlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

import memsteward_syncd.store
from memsteward_syncd.store.database import Store, statements

STORE = Path(memsteward_syncd.store.__file__).parent
DECLARING = [it.stem for it in sorted(STORE.glob("*.py")) if "\n@query\n" in it.read_text()]


@pytest.mark.parametrize("name", DECLARING)
def test_each_statement_has_one_function_and_suits_the_schema(name, tmp_path):
    module = importlib.import_module(f"memsteward_syncd.store.{name}")
    declared = re.findall(r"^@query\ndef _?(\w+)", Path(module.__file__).read_text(), re.M)
    assert sorted(declared) == sorted(statements(name))
    connection = Store(tmp_path / "store.db").connection
    for statement in statements(name).values():
        connection.execute(f"EXPLAIN {statement}", defaultdict(int))


@pytest.mark.parametrize("name", ["with_text", "sharing_text", "folded_into", "tied_to"])
def test_a_proposal_or_an_erasure_reads_no_unrelated_candidate(name, tmp_path):
    statement = f"EXPLAIN QUERY PLAN {statements('candidates')[name]}"
    plan = Store(tmp_path / "store.db").connection.execute(statement, defaultdict(int))
    assert [step[3] for step in plan if re.search(r"SCAN|\(status=\?\)", step[3])] == []


def test_no_other_package_touches_the_connection():
    def reaches_in(node):
        if isinstance(node, ast.ImportFrom):
            names = {f"{node.module}.{it.name}".partition(".store.")[2] for it in node.names}
            return names & {"query", "query.query", "database.statements"}
        return isinstance(node, ast.Attribute) and (
            node.attr == "connection" and re.search("store|current", ast.unparse(node.value), re.I)
        )

    assert [
        f"{file}:{node.lineno}"
        for file in STORE.parent.rglob("*.py")
        if STORE not in file.parents
        for node in ast.walk(ast.parse(file.read_text()))
        if reaches_in(node)
    ] == []

"""tests/conformance knows no destination, and none of the loader's insides."""

import ast
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "conformance"
BANNED_MODULES = ("psycopg", "bucketload", "tests.destinations.", "tests.postgres")
ALLOWED_MODULES = ("bucketload.errors.", "tests.destinations.DESTINATIONS", "tests.destinations.values.")
# Landing's ways to PostgreSQL. Its `rows` and `column` take only names, so no SQL gets through those.
BANNED_ATTRIBUTES = ("sql", "connection", "ledger")


def offences(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute) and node.attr in BANNED_ATTRIBUTES:
            yield f"line {node.lineno}: .{node.attr}"
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                if name.startswith(BANNED_MODULES) and not name.startswith(ALLOWED_MODULES):
                    yield f"line {node.lineno}: {name}"


def test_conformance_tests_reach_a_table_only_through_its_destination():
    found = {file.name: list(offences(file.read_text())) for file in FOLDER.rglob("*.py")}
    assert found
    assert {name: lines for name, lines in found.items() if lines} == {}


def test_each_way_around_a_destination_is_noticed():
    for code in ("import psycopg", "from tests.destinations import postgres", "landing.sql('table x')"):
        assert list(offences(code)), code

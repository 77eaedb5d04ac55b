"""Any name works for a column or a table, whatever it means in SQL."""

import re
from pathlib import Path

import pytest

import bucketload
from bucketload.schema.names import RESERVED


def words_in_our_sql(landing):
    """Every word of the code that speaks to PostgreSQL, and so every alias, and each of its keywords."""
    folder = Path(bucketload.__file__).parent / "destinations" / "postgres"
    queries = (
        it for file in folder.rglob("*.py") for it in re.findall(r'(?s)""".*?"""|"[^"\n]*"', file.read_text())
    )
    ours = {
        word
        for query in queries
        if re.search(r"\b(select|update|delete) ", query)
        for word in re.findall(r"\b[a-z][a-z_]*", query)
    }
    keywords = {word for (word,) in landing.sql("select word from pg_get_keywords()")}
    by_letters = {word.replace("_", ""): word for word in sorted(keywords | ours) if not word.endswith("_")}
    return sorted({*by_letters.values()} - RESERVED - {"id", "name", "key", "value"})


def table_of(names, *rows):
    return "".join(",".join(map(str, row)) + "\n" for row in (["id", "name", "key", "value", *names], *rows))


@pytest.mark.parametrize("mode", ["append", "merge", "snapshot"])
def test_every_operation_with_columns_named_after_our_aliases_and_every_keyword(landing, mode):
    names = words_in_our_sql(landing)
    assert {"it", "stored", "gone", "typed", "row", "select"} <= set(names)
    rule = {"merge_key": ["id", "key", "it"], "order_by": ["row", "stored"], "delete_when": {"gone": 9}}
    settings = {"mode": mode, **(rule if mode == "merge" else {})}
    landing.configure(**settings)

    def row(id, amount=5, gone=1):
        return [id, "Ann", 1, amount, *(gone if name == "gone" else 1 for name in names)]

    first = [row(id) for id in range(25)]
    landing.load({"a.csv": table_of(names, *first, row(30, gone=9))})
    assert landing.load({"a.csv": table_of(names, *first, row(26, 5.75))}).rows == 26
    landing.configure(**settings, columns={"key": "text", "name": "varchar(9)", "it": "integer"})
    landing.act("reload")
    assert landing.load().rows == 26
    assert landing.sql("select count(*), max(value)::text from {table}") == [(26, "5.75")]
    if mode == "append":
        landing.act("restore", "a.csv")
        assert max(landing.column("id")) == 30


@pytest.mark.parametrize("mode", [{}, {"mode": "merge", "merge_key": "id"}], ids=["append", "merge"])
def test_column_with_a_percent_sign_in_a_table_called_excluded(landing, mode):
    landing.sql(
        f'create schema {landing.name}; create table {landing.name}.excluded (id bigint, "Off %" bigint, "{{x}}" text)'
    )
    landing.table = f"{landing.name}.excluded"
    landing.configure(table=landing.table, **mode)
    for value in (1, 2):
        landing.load({"a.csv": "id,Off %,x\n" + "".join(f"{id},{value * id},x\n" for id in range(20))})
    landing.act("reload" if mode else "restore", "a.csv")
    landing.load()
    assert max(landing.column("Off %")) == (38 if mode else 19)

"""No file, name or table stops a source for good."""

import json
import re
import uuid
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

import bucketload
from bucketload.errors import ConfigError, TransientError
from bucketload.pipeline import operations, reloading, restoring
from bucketload.pipeline.plan import update_batch
from bucketload.schema.names import RESERVED
from tests.landing import Landing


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
    landing.act(reloading.reload)
    assert landing.load().rows == 26
    assert landing.sql("select count(*), max(value)::text from {table}") == [(26, "5.75")]
    if mode == "append":
        landing.act(restoring.restore, "a.csv")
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
    landing.act(reloading.reload if mode else restoring.restore, "a.csv")
    landing.load()
    assert max(landing.column('"Off %"')) == (38 if mode else 19)


def test_rereading_a_file_for_a_changing_table_ends(landing, monkeypatch):
    monkeypatch.setattr("bucketload.pipeline.schema_changes.add_columns", lambda *_: False)
    with pytest.raises(TransientError, match="keep changing"):
        landing.load({"a.csv": "id\n1\n"})


def test_preview_against_a_column_in_mixed_case(landing):
    landing.sql('create table {table} ("OrderDate" date)')
    landing.put("a.csv", "OrderDate\n03/04/2031\n")
    result = landing.command(
        "preview", landing.uri("a.csv"), "--source", landing.source_file, "--against-table", "--json"
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["causes"][0]["kind"]) == (65, "ambiguous")
    assert "%d/%m/%Y" in report["source_yaml"]


@contextmanager
def own_database(postgres, moto, tmp_path, options="", prepare=""):
    name = f"t{uuid.uuid4().hex[:12]}"
    with psycopg.connect(postgres.url(), autocommit=True) as server:
        server.execute(f"create database {name} {options}")
    with psycopg.connect(postgres.url(name), autocommit=True) as database:
        database.execute(prepare.replace("{name}", name) or "select")
    with Landing(name, postgres.url(name), moto, tmp_path) as landing:
        yield landing


def test_publication_of_all_tables(postgres, moto, tmp_path):
    with own_database(
        postgres, moto, tmp_path, prepare="create publication everything for all tables"
    ) as landing:
        landing.configure(max_rejects=1)
        for value in (1, 2):
            landing.load({"a.csv": f"n\n{value}\n3,4\n"})
        landing.act(restoring.restore, "a.csv")
        assert landing.ledger.run(restoring.prune, None, timedelta()) == (1, 2)
        assert landing.column("n") == [1]

        landing.sql("alter table {table} replica identity default")
        landing.load({"a.csv": "n\n5\n", "b.csv": "n\n6\n"})
        assert f"`alter table {landing.table} replica identity full`" in landing.held("a.csv")
        assert landing.column("n") == [1, 6]


def test_database_that_cannot_store_every_name_is_refused_at_once(postgres, moto, tmp_path):
    with own_database(postgres, moto, tmp_path, "encoding 'LATIN1' template template0") as landing:
        with pytest.raises(ConfigError, match="encoding is LATIN1"):
            landing.load({"a.csv": "id\n1\n"})
        assert landing.entries() == []


def test_least_role_can_merge_and_a_reader_can_be_granted_the_tables(postgres, moto, tmp_path):
    grants = re.search(
        r"```sql\n(create role loader.*?)```",
        (Path(__file__).parents[2] / "docs/operating.md").read_text(),
        re.S,
    )[1]
    suffix = uuid.uuid4().hex[:8]
    for word, own in {
        "loader": f"loader{suffix}",
        "analyst": f"analyst{suffix}",
        "warehouse": "{name}",
    }.items():
        grants = re.sub(rf"\b{word}\b", own, grants)
    prepare = f"revoke all on database {{name}} from public; create role analyst{suffix}; {grants}"
    name = f"t{uuid.uuid4().hex[:12]}"
    url = postgres.create_database(name)
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(prepare.replace("{name}", name))
        with Landing(name, f"{url}?options=-crole%3Dloader{suffix}", moto, tmp_path) as landing:
            landing.configure(mode="merge", merge_key="id")
            assert landing.load({"a.csv": "id\n1\n"}).rows == 1
            owner.execute(f"set role analyst{suffix}")
            assert owner.execute(f"select id from {landing.table}").fetchall() == [(1,)]
            owner.execute(f"reset role; revoke temporary on database {name} from loader{suffix}")
            with pytest.raises(ConfigError, match="temporary tables"):
                landing.load({"b.csv": "id\n2\n"})


def test_right_that_only_one_file_needs_holds_only_that_file(landing):
    landing.load({"a.csv": "id\n1\n"})
    landing.sql(f"""
        create role {landing.name}; grant usage on schema raw, bucketload to {landing.name};
        grant all on all tables in schema bucketload to {landing.name}; grant all on {{table}} to {landing.name}
    """)
    landing.put("b.csv", "id,new\n2,x\n")
    landing.put("c.csv", "id\n3\n")
    as_role = f"{landing.url}?options=-crole%3D{landing.name}"
    assert landing.command("load", landing.source_file, BUCKETLOAD_WAREHOUSE_URL=as_role).returncode == 65
    assert ("must be owner" in landing.held("b.csv"), landing.column("id")) == (True, [1, 3])


@pytest.mark.parametrize("accident", ["delete from {table}", "drop table {table}"])
def test_table_that_was_emptied_on_purpose_can_go_on(landing, accident):
    landing.load({"a.csv": "n\n1\n"})
    landing.sql(accident)
    with pytest.raises(ConfigError, match="--empty-table"):
        landing.load({"b.csv": "n\n2\n"})
    assert landing.command("accept", landing.source_file, "--empty-table").returncode == 0
    assert (landing.column("n"), landing.plan()) == ([2], [])


@pytest.mark.parametrize(
    "variable", ["BUCKETLOAD_LOCK_SECONDS", "BUCKETLOAD_SCRATCH_MB", "BUCKETLOAD_CONNECTIONS"]
)
def test_variable_that_is_no_number(landing, variable):
    landing.put("a.csv", "id\n1\n")
    result = landing.command("load", landing.source_file, **{variable: "30s"})
    assert (result.returncode, result.stderr.count("\n"), landing.entries()) == (78, 1, [])
    assert f"{variable} must be a number" in result.stderr


def test_batch_that_runs_again_tries_its_held_file_again(landing):
    landing.sql("create table {table} (n bigint constraint small check (n < 5))")
    landing.put("a.csv", "n\n9\n")
    (batch,) = landing.plan()
    assert landing.load_batch(batch).exit_code == 65
    landing.sql("alter table {table} drop constraint small")
    assert (landing.load_batch(batch).exit_code, landing.column("n")) == (0, [9])


def test_and_does_so_under_the_source_as_it_is_now(landing):
    landing.configure(columns={"n": "bigint"})
    for key, cell in {"a.csv": "x", "stray.csv": "y", "skipped.csv": "z"}.items():
        landing.put(key, f"n\n{cell}\n")
    (batch,) = landing.plan()
    assert landing.load_batch(batch).held_files == 3
    landing.act(operations.skip, "skipped.csv")
    landing.configure(exclude=["stray.csv"])
    update_batch(batch.id, landing.source, landing.ledger, landing.s3)
    assert (landing.load_batch(batch).exit_code, landing.column("n"), landing.plan()) == (0, ["x"], [])


def test_pod_logs_no_value(landing, tmp_path):
    landing.configure(columns={"n": "bigint"})
    landing.put("a.csv", "n,m\nsecret,1\n")
    landing.put("b.csv", "n,m\n1,1\n2,2\n3,secret\n")
    (batch,) = landing.plan()
    outcome, pages = tmp_path / "outcome", "http://airflow.example/files/"
    pod = landing.command(
        "load-batch", batch.id, BUCKETLOAD_OUTCOME_FILE=outcome, BUCKETLOAD_FILE_PAGES=pages
    )
    assert all("secret" in landing.entry(key).message for key in ("a.csv", "b.csv"))
    assert "secret" not in pod.stdout + pod.stderr + outcome.read_text()
    assert (
        f"line 2, column n: a value does not fit its column. See {pages}{landing.entry('a.csv').id}"
        in pod.stdout
    )

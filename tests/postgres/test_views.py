"""Views and grants stay, and a view that is in the way is named."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg

from tests.files import parquet


def test_view_that_blocks_a_change_is_named(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.sql("create view {table}_report as select n from {table}")
    landing.load({"b.csv": "n\n1.5\n", "c.csv": "n,more\n2,x\n"})
    assert f"view {landing.table}_report" in landing.held("b.csv")
    assert landing.column("n") == [1, 2]


def test_way_to_a_new_type_past_a_view(landing):
    landing.load({"a.parquet": parquet(took=[5])})
    landing.sql("create view {table}_report as table {table}")
    landing.load({"a.parquet": parquet(took=[timedelta(seconds=5)])})
    assert "The file has it as interval" in landing.held("a.parquet")
    landing.load({"b.parquet": parquet(took=[timedelta(seconds=6)])})
    landing.configure(columns={"took": "interval"})
    landing.load()
    assert "_report depends on column took" in landing.held("b.parquet")
    landing.sql("drop view {table}_report")
    landing.act("reload")
    landing.load()
    landing.act("retry")
    landing.load()
    assert sorted(landing.column("took")) == [timedelta(seconds=5), timedelta(seconds=6)]


def test_retry_after_the_obstacle_is_gone(landing):
    landing.load({"a.csv": "n\n1\n"})
    landing.sql("create view {table}_report as select n from {table}")
    landing.load({"b.csv": "n\n1.5\n", "c.csv": "n\n2.5\n"})
    landing.sql("drop view {table}_report")
    assert landing.command("retry", landing.source_file, landing.entry("b.csv").id).returncode == 0
    assert landing.states() == {"a.csv": "loaded", "b.csv": "loaded", "c.csv": "held"}
    assert landing.command("retry", landing.source_file, "--later").returncode == 0
    assert landing.load().rows == 1


def dump(value, rows=4):
    return "v\n" + f"{value}\n" * rows


def test_readers_see_one_whole_delivery_and_views_and_grants_survive(landing):
    landing.configure(mode="snapshot", delivery="file")
    landing.load({"0.csv": dump(0, 20_000)})
    landing.sql("create view {table}_view as table {table}; grant select on {table} to public")
    with psycopg.connect(landing.url) as long_reader, ThreadPoolExecutor(1) as pool:
        long_reader.execute("set transaction isolation level repeatable read; select 1")
        loading = pool.submit(landing.load, {f"{value}.csv": dump(value, 20_000) for value in (1, 2, 3)})
        while not loading.done():
            assert landing.sql("select count(*), count(distinct v) as versions from {table}_view") == [
                (20_000, 1)
            ]
        assert loading.result().exit_code == 0
        assert long_reader.execute(f"select count(*), max(v) from {landing.table}").fetchone() == (20_000, 0)
    assert landing.sql("select max(v), has_table_privilege('public', '{table}', 'select') from {table}") == [
        (3, True)
    ]

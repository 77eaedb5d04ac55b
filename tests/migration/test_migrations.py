"""A ledger opens whole in every later release, and stops the loaders of every earlier one."""

import hashlib
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from bucketload.errors import TransientError
from bucketload.ledger.connection import Ledger
from bucketload.ledger.migrate import migrations
from bucketload.pipeline import operations, restoring
from tests.migration import format_1

VIEWS = ("files", "rejects", "replaced_rows")


def open_ledger(url):
    with Ledger(url):
        pass


def test_many_first_users_migrate_once(postgres):
    url = postgres.create_database("raced")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(open_ledger, [url] * 6))
    with psycopg.connect(url) as connection:
        versions = connection.execute(
            "table bucketload.migrations union all table bucketload.formats order by 1"
        )
        assert [version for version, _ in versions] == list(range(1, len(migrations()) + 1))


def test_released_migration_is_never_edited():
    assert hashlib.sha256(migrations()[0].encode()).hexdigest()[:16] == "a794bbf87fd330cd"


@pytest.fixture
def released(postgres):
    """A database as commit 070b97f left it."""
    url = postgres.create_database(f"released{uuid.uuid4().hex}")
    with psycopg.connect(url) as connection:
        connection.execute((Path(__file__).parent / "format_1.sql").read_text())
    return url


@pytest.fixture
def sources(released, moto, tmp_path):
    """That database, upgraded, and its bucket."""
    with format_1.landings(released, moto, tmp_path) as opened:
        for landing in opened.values():
            for listed in landing.client.list_objects_v2(Bucket=landing.name).get("Contents", []):
                landing.client.delete_object(Bucket=landing.name, Key=listed["Key"])
            format_1.deliver(landing)
        format_1.deliver_planned(opened["orders"])
        yield opened


def contents(url):
    names = [*(f"bucketload.{view}" for view in VIEWS), *(f"raw.{name}" for name in format_1.SETTINGS)]
    with psycopg.connect(url) as connection:
        return {
            name: connection.execute(f"select to_jsonb(it) from {name} it order by 1").fetchall()
            for name in names
        }


def test_upgrade_keeps_every_view_and_table_and_gives_the_schema_of_a_new_ledger(released, postgres):
    before = contents(released)
    assert all(before.values())
    fresh = postgres.create_database("fresh")
    for url in (released, fresh):
        open_ledger(url)
    assert contents(released) == before
    upgraded, new = (format_1.dump(url, "--schema-only", "--schema=bucketload") for url in (released, fresh))
    assert upgraded == new


def test_states_that_the_release_implied_become_columns(released):
    with psycopg.connect(released, autocommit=True) as connection:
        # As the release wrote them for a resend, and for a table that was lost.
        connection.execute("""
            update bucketload.entries set message = 'it has the same bytes as the loaded version'
            where message like 'skipped by%';
            update bucketload.entries set rows = 0, sha256 = '' where source = 'products' and state = 'loaded'
        """)
        hints = connection.execute(
            "select id, pages from bucketload.entries where pages is not null"
        ).fetchall()
        open_ledger(released)
        flagged = """
            select regexp_replace(uri, '.*/in/', '') from bucketload.files join bucketload.entries using (id) where {}
        """
        found = {
            flag: {key for (key,) in connection.execute(flagged.format(flag))}
            for flag in ("is_open", "awaits_marker", "is_resend", "rows_lost")
        }
        assert found == {
            "is_open": {"notes.pdf", "copy.csv", "ragged.csv", "planned.csv", "2031-01-03.csv", "d=2/"},
            "awaits_marker": {"d=2/"},
            "is_resend": {"skipped.csv"},
            "rows_lost": {"2031-01-02.csv"},
        }
        assert hints and sorted(connection.execute("table bucketload.page_hints")) == sorted(hints)


def test_upgrade_by_an_administrator_leaves_the_ledger_to_its_owner(postgres):
    url, owner = postgres.create_database("owned"), f"loader{uuid.uuid4().hex}"
    owners = "select distinct relowner::regrole::text from pg_class where relnamespace = 'bucketload'::regnamespace"
    with psycopg.connect(url) as connection:
        connection.execute(
            f"create role {owner}; grant create on database owned to {owner}; set role {owner}"
        )
        connection.execute((Path(__file__).parent / "format_1.sql").read_text())
    open_ledger(url)
    with psycopg.connect(url) as connection:
        assert connection.execute(owners).fetchall() == [(owner,)]


def test_after_the_upgrade_only_the_planned_batch_loads(sources):
    orders = sources["orders"]
    (batch,) = orders.plan("left over")
    assert orders.load_batch(batch).rows == 1
    before = contents(orders.url)
    for landing in sources.values():
        assert landing.plan() == []
    assert contents(orders.url) == before
    assert orders.column("id") == [3, 1, 2, 9]


def test_what_the_release_stored_goes_on_working(sources):
    orders, customers, products, events = sources.values()
    orders.act(restoring.restore, "a.csv")
    assert orders.sql("select amount from {table} where id = 1") == [(Decimal("1.50"),)]
    assert orders.act(operations.accept, "ragged.csv") == []
    orders.act(operations.accept, "copy.csv")
    orders.load({"b.csv": "id,amount,day\n30,2,2031-05-01\n"})
    assert sorted(orders.column("id")) == [1, 2, 3, 9, 30]

    customers.load({"late.csv": "op,id,seq,name\nU,2,4,Bob\nU,1,9,Anna\n"})
    assert sorted(customers.rows("id, name")) == [(1, "Anna"), (3, "Cyd")]

    products.act(operations.accept, "2031-01-03.csv")
    assert (products.load().removed_rows, products.rows()) == (3, [("A", 7)])

    events.put_at(2 * 86_400, "d=2/_SUCCESS", "")
    events.load()
    assert events.rows("d, n") == [(1, 1), (1, 2), (2, 3)]


def test_released_loader_stops_with_75_at_an_upgraded_ledger(sources, tmp_path):
    checkout = ["git", "-C", Path(__file__).parents[2], "archive", "070b97f", "loader_image/bucketload"]
    if not shutil.which("git") or (archive := subprocess.run(checkout, capture_output=True)).returncode:
        pytest.skip("this checkout lacks the history that has the released loader")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    (tmp_path / "loader_image/sitecustomize.py").write_text(
        "import bucketload.retrying as it; it.PAUSES = ()"
    )

    orders = sources["orders"]
    (batch,) = orders.plan("left over")
    orders.put("new.csv", "id,amount,day\n77,1,2031-01-01\n")
    before = contents(orders.url)
    for arguments in (["load-batch", batch.id], ["load", orders.source_file]):
        result = orders.command(*arguments, PYTHONPATH=tmp_path / "loader_image")
        assert result.returncode == 75, result.stderr
        assert "the ledger has been upgraded" in result.stderr
    assert contents(orders.url) == before


def test_loader_stops_with_75_at_a_later_ledger_even_in_mid_batch(sources, monkeypatch):
    orders = sources["orders"]
    (batch,) = orders.plan("left over")
    orders.sql("insert into bucketload.formats values (999)")
    result = orders.command("load-batch", batch.id)
    assert (result.returncode, len(result.stderr.splitlines())) == (75, 1)
    assert "upgraded to format 999" in result.stderr

    monkeypatch.setattr("bucketload.errors.retrying.PAUSES", ())
    with pytest.raises(TransientError, match="the ledger has been upgraded"):
        orders.load_batch(batch)  # It connected before the upgrade.
    assert (orders.entry("planned.csv").state, orders.column("id")) == ("pending", [3, 1, 2])

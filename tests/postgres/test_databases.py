"""Publications, encodings and roles."""

import re
import uuid
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from bucketload.errors import ConfigError
from bucketload.pipeline import pruning
from tests.landing import Landing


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
        landing.act("restore", "a.csv")
        assert landing.ledger.run(pruning.prune, None, timedelta(), "me") == (1, 2)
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


def test_rejects_keep_the_characters_that_copy_takes_for_its_own(landing):
    landing.configure(columns={"n": "bigint"}, max_rejects=3)
    lines = ['x,"a\tb\r\n\\.\nc"', "y,\\N \\\\t", "z,é"]
    landing.load({"a.csv": "n,s\n1,ok\n" + "\n".join(lines) + "\n"})
    assert [reject.raw for reject in landing.rejects()] == lines

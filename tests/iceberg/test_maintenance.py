"""A table stays quick and small, and nothing that anybody needs is deleted."""

import pytest

from bucketload.destinations.iceberg import expiring
from tests.iceberg.other_tools import data_files, delete_by_position
from tests.iceberg.upkeep import OWN, keep_no_history, maintain_twice


def load_one_by_one(landing, ids):
    for id in ids:
        landing.load({f"{id}.csv": f"id\n{id}\n"})


def stored(landing, folder):
    bucket, _, prefix = folder.removeprefix("s3://").partition("/")
    listing = landing.destination.s3.list_objects_v2(Bucket=bucket, Prefix=f"{prefix}/")
    return {f"s3://{bucket}/{it['Key']}" for it in listing.get("Contents", []) if not it["Key"].endswith("/")}


def test_the_command_joins_small_files_and_changes_no_row(landing, table):
    load_one_by_one(landing, range(4))
    landing.load({"pair.csv": "id\n8\n9\n"})
    delete_by_position(
        table(), max(data_files(table()).values(), key=lambda it: it.record_count).file_path, [1]
    )
    before = landing.rows("*")
    assert "joined 5 data files into 1" in landing.command("maintain", landing.source_file).stdout
    assert (landing.rows("*"), len(before)) == (before, 5)
    assert table().current_snapshot().summary.operation.value == "replace"
    assert "nothing to do" in landing.command("maintain", landing.source_file).stdout

    landing.load({"2.csv": "id\n2\n7\n"})
    assert sorted(landing.column("id")) == [0, 1, 2, 3, 7, 8]


def test_runs_alone_keep_files_manifests_and_snapshots_few(landing, table, monkeypatch):
    monkeypatch.setattr(expiring, "MOST_SNAPSHOTS", 5)
    load_one_by_one(landing, range(28))
    assert landing.column("id") == list(range(28))
    assert len(data_files(table())) <= 5
    assert len(table().snapshots()) <= 10
    assert max(len(snapshot.manifests(table().io)) for snapshot in table().snapshots()) <= 11


def test_a_quiet_source_is_maintained_once_a_day(landing):
    load_one_by_one(landing, [0])
    assert not landing.plan()
    landing.sql(
        f"update bucketload.targets set maintained_at = now() - interval '25h' where id = {OWN}",
        landing.full_table,
    )
    (batch,) = landing.plan()
    assert landing.load_batch(batch).exit_code == 0
    assert not landing.plan()


@pytest.mark.parametrize("days", [2, 4])
def test_our_own_unreferenced_files_go_after_three_days(landing, table, days):
    load_one_by_one(landing, range(4))
    landing.load({"0.csv": "id\n0\n9\n"})
    folder = f"{table().location()}/data"
    with table().io.new_output(foreign := f"{folder}/00000-0-of-another-writer.parquet").create() as stream:
        stream.write(b"PAR1")
    before = stored(landing, folder)
    keep_no_history(table)
    maintain_twice(landing, days)
    assert stored(landing, folder) == {foreign, *data_files(table()), *(before if days < 3 else ())}

    landing.act("restore", "0.csv")
    assert sorted(landing.column("id")) == [0, 1, 2, 3]


def test_tags_and_branches_keep_their_snapshots_and_files(landing, table):
    for id, kind in enumerate(("tag", "branch")):
        load_one_by_one(landing, [id])
        getattr(table().manage_snapshots(), f"create_{kind}")(
            table().current_snapshot().snapshot_id, kind
        ).commit()
    load_one_by_one(landing, [2, 3])
    keep_no_history(table)
    assert "deleted" in maintain_twice(landing)[-1]
    for name, ids in {"tag": [0], "branch": [0, 1]}.items():
        assert sorted(table().scan().use_ref(name).to_arrow()["id"].to_pylist()) == ids


@pytest.mark.catalog("iceberg")
def test_a_renamed_table_in_the_same_folder_keeps_its_files(landing, table):
    load_one_by_one(landing, range(4))
    archive = f"{landing.table}_archive"
    landing.destination.rename(landing.table, archive)
    before = stored(landing, landing.destination.table(archive).location())
    landing.act("reload")
    landing.load()
    keep_no_history(table)
    assert "deleted" in maintain_twice(landing)[-1]
    assert before < stored(landing, table().location())
    assert (
        sorted(landing.destination.rows(archive, ["id"]))
        == sorted(landing.rows())
        == [(id,) for id in range(4)]
    )


def test_maintenance_can_be_left_to_the_catalog(landing, table, monkeypatch):
    for name, value in landing.destination.variables(maintenance=False).items():
        monkeypatch.setenv(name, value)
    load_one_by_one(landing, range(4))
    keep_no_history(table)
    before = stored(landing, table().location())
    assert (maintain_twice(landing), stored(landing, table().location())) == ([], before)


def test_a_table_that_forbids_deleting_loses_no_snapshot_or_file(landing, table):
    load_one_by_one(landing, range(4))
    keep_no_history(table)
    table().transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    assert maintain_twice(landing) == ["joined 4 data files into 1"]


def test_a_property_that_is_no_number_is_named(landing, table):
    load_one_by_one(landing, [0])
    table().transaction().set_properties({"history.expire.max-snapshot-age-ms": "7d"}).commit_transaction()
    done = landing.command("maintain", landing.source_file)
    assert (done.returncode, "max-snapshot-age-ms" in done.stderr) == (78, True)

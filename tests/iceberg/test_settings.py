"""Wrong settings stop the source with a message, hold no file and show no secret."""

import json

import pytest

from sandbox.processes import LOOPBACK, free_port
from tests.chaos import patches
from tests.chaos.launcher import launch

pytestmark = pytest.mark.catalog("iceberg")
SECRET = "hunter2hunter2"


def iceberg(**catalog):
    return json.dumps({"type": "iceberg", "catalog": catalog})


@pytest.mark.parametrize(
    ("settings", "exit_code", "message"),
    [
        ("", 78, "set BUCKETLOAD_DESTINATION_LAKE"),
        (f'{{"token": "{SECRET}"', 78, "must be JSON or YAML"),
        (json.dumps({"type": "iceberg", "catalog": f"token={SECRET}"}), 78, "are wrong"),
        (f"{{type: iceberg, catalog: {{}}, token:{SECRET}}}", 78, "token:***"),
        (iceberg(type="sql", uri=f"postgresql://me:{SECRET}/it"), 78, "refused"),
        (iceberg(type="rest", uri=f"it/?token={SECRET}"), 78, "refused"),
        (iceberg(type="sql", uri=f"no url:{SECRET}"), 78, "refused"),
        (iceberg(type="sql", uri=f"postgresql://me:{SECRET}@CLOSED/it"), 75, "cannot reach"),
        (iceberg(type="rest", uri="http://CLOSED", credential=f"me:{SECRET}"), 75, "cannot reach"),
    ],
)
def test_settings_that_cannot_work(landing, settings, exit_code, message):
    landing.put("a.csv", "id\n1\n")
    variable = {"BUCKETLOAD_DESTINATION_LAKE": settings.replace("CLOSED", f"{LOOPBACK}:{free_port()}")}
    with launch(landing, "load", landing.source_file, patches=[patches.never_retry], **variable) as run:
        assert (run.wait(), message in run.output, SECRET in run.output) == (exit_code, True, False), run
    landing.load()
    assert landing.column("id") == [1]


@pytest.mark.parametrize(
    ("warehouse", "message"), [(None, "Set `warehouse`"), ("s3://absent/", "NoSuchBucket")]
)
def test_a_warehouse_that_cannot_be_written(landing, warehouse, message):
    landing.put("a.csv", "id\n1\n")
    done = landing.command(
        "load", landing.source_file, **landing.destination.variables({"warehouse": warehouse})
    )
    assert (done.returncode, message in done.stderr) == (78, True), done
    assert landing.states() == {"a.csv": "pending"}


def test_a_table_with_a_bucket_to_itself_needs_a_side_path_for_corrections(landing):
    landing.client.create_bucket(Bucket=f"{landing.name}-table")
    landing.destination.create(landing.table, {"id": "bigint"}, location=f"s3://{landing.name}-table")
    landing.load({"a.csv": "id\n1\n3\n"})
    landing.load({"a.csv": "id\n1\n2\n"})
    assert "`side_path`" in landing.held("a.csv")
    side = landing.destination.variables(side_path=f"s3://{landing.destination.bucket}/side")
    assert landing.command("retry", landing.source_file, **side).returncode == 0
    assert (landing.column("id"), len(landing.replaced_rows())) == ([1, 2], 1)


def test_a_table_under_another_catalog_name_is_not_made_again(landing):
    landing.destination.create(landing.table, {"id": "bigint"})
    landing.put("a.csv", "id\n1\n")
    as_other = landing.command(
        "load", landing.source_file, **landing.destination.variables({"name": "other"})
    )
    assert (as_other.returncode, "set `name: lake`" in as_other.stderr) == (78, True), as_other
    assert not landing.command(
        "load", landing.source_file, **landing.destination.variables({"name": "lake"})
    ).returncode
    assert landing.column("id") == [1]

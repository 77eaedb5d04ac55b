"""Real pods load one Iceberg table at once, and then one of them looks after it."""

import json

from tests.cluster.harness import lake

FILES, BATCHES = 600, 4
SOURCES = {
    "lake": {"destination": "lake", "partition_by": ["day(at)"], "batch": {"max_files": FILES // BATCHES}},
    "connected": {"destination": "connected"},
}


def visits(file, version=0):
    return (
        f"id,version,at\n{2 * file},{version},2031-01-01 09:00\n{2 * file + 1},0,2031-01-02 09:00\n".encode()
    )


def test_pods_load_one_table_side_by_side(release, landings, airflow, warehouse, cluster_s3, loader_pods):
    def stored():
        rows = lake.read(warehouse, cluster_s3, "lake", landing.table, "id, version, _path")
        return sorted(zip(*rows.select([0, 1]).to_pydict().values(), strict=True)), len(
            rows["_path"].unique()
        )

    landing = landings["lake"]
    landing.drop({f"{file}.csv": visits(file) for file in range(FILES)})
    first = airflow.trigger(landing.dag_id)
    assert first.wait() == "success"
    assert len(first.batches()) == BATCHES
    assert loader_pods.most_at_once() == release.values["pool"]["slots"] > 1
    rows, data_files = stored()
    assert rows == [(id, 0) for id in range(2 * FILES)]
    assert data_files < FILES // 20

    landing.drop({"7.csv": visits(7, version=1)})
    a_day_ago = "update bucketload.targets set maintained_at = now() - interval '25h' where table_name = %s"
    warehouse.execute(a_day_ago, [f"lake.{landing.table}"])
    second = airflow.trigger(landing.dag_id)
    assert second.wait() == "success"
    assert second.batches()[-1]["rendered_map_index"] == "maintenance"
    rows, data_files = stored()
    assert rows == [(id, int(id == 14)) for id in range(2 * FILES)]
    assert data_files <= 4


def test_a_connection_reaches_its_own_pod_alone(landings, airflow, warehouse, cluster_s3, loader_pods):
    landing = landings["connected"]
    landing.drop({"a.csv": visits(0)})
    assert airflow.trigger(landing.dag_id).wait() == "success"
    assert lake.read(warehouse, cluster_s3, "connected", landing.table, "id").to_pydict() == {"id": [0, 1]}
    (pod,) = loader_pods.started()
    assert "BUCKETLOAD_DESTINATION_CONNECTED" in json.dumps(pod)
    assert "s3://lake/" not in json.dumps(pod)

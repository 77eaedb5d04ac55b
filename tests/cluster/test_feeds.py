"""A real pod loads what needs most of its image: a manifest of encrypted ORC and Avro, with the key from a Secret."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.files import avro, orc, record

LISTED = {"delivery": "manifest", "manifest": {"name": "list.txt"}}
SOURCES = {
    "vendor": {**LISTED, "decrypt": {"key_env": "VENDOR_PGP_KEY"}, "pod": {"service_account": "vendor"}}
}


def test_a_pod_decrypts_a_manifests_files(landings, airflow, warehouse, gnupg, loader_pods):
    landing, at = landings["vendor"], {"type": "long", "logicalType": "local-timestamp-micros"}
    files = {
        "a.orc.pgp": orc("struct<at:timestamp>", [((0, 0),)], timezone=ZoneInfo("Asia/Tokyo")),
        "b.avro.pgp": avro(record("row", at=at), [{"at": 0}]),
    }
    encrypted = {key: gnupg.encrypt(body, "vendor") for key, body in files.items()}
    landing.drop(encrypted | {"list.txt": "\n".join(files).encode()})
    assert airflow.trigger(landing.dag_id).wait() == "success"
    rows = warehouse.execute(f"select at from {landing.table} order by _row_number").fetchall()
    assert rows == [(datetime(1970, 1, 1, 9),), (datetime(1970, 1, 1),)]
    assert "PRIVATE KEY" not in json.dumps(loader_pods.started())
    own = [
        it for it in loader_pods.started() if it["metadata"]["labels"]["bucketload/source"] == landing.name
    ]
    assert {pod["spec"]["serviceAccountName"] for pod in own} == {"vendor"}

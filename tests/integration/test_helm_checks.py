"""What `helm test` reads with a loader's identity."""

import pytest

from bucketload.errors import ConfigError
from bucketload_airflow.chart.check_loader import check_can_read
from sandbox.s3_proxy import Refusal, S3Proxy


@pytest.fixture
def check(landing, monkeypatch):
    monkeypatch.setenv("BUCKETLOAD_WAREHOUSE_URL", landing.url)
    return lambda: check_can_read(landing.source_file)


def test_the_newest_file_that_has_a_byte_is_read(landing, check):
    assert check().startswith("not tried")
    for key, body in {"a.csv": "id\n1\n", "b.csv": "id\n2\n", "empty.csv": ""}.items():
        landing.load({key: body})
    assert check() == f"read {landing.uri('b.csv')}"


def test_a_part_of_a_folder_is_read(landing, check, monkeypatch):
    landing.configure(delivery="folder")
    landing.load({"one/part-0.csv": "", "one/part-1.csv": "id\n1\n", "one/_SUCCESS": ""})
    landing.load({"unfinished/part-0.csv": "id\n2\n"})
    assert check() == f"read {landing.uri('one/part-1.csv')}"

    with S3Proxy(landing.server.endpoint, lambda _: Refusal(403, "AccessDenied")) as refusing:
        monkeypatch.setenv("AWS_ENDPOINT_URL", refusing.endpoint)
        with pytest.raises(ConfigError, match=r"part-1\.csv: S3 refused to read it"):
            check()


def test_a_source_that_keeps_both_versions_is_read_by_version(landing, check):
    landing.client.put_bucket_versioning(Bucket=landing.name, VersioningConfiguration={"Status": "Enabled"})
    landing.configure(on_overwrite="keep_both")
    landing.load({"latest.csv": "id\n1\n"})
    landing.delete("latest.csv")
    assert check() == f"read {landing.uri('latest.csv')}"

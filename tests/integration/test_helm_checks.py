"""What `helm test` reads with a loader's identity."""

import os
from unittest import mock

import pytest

from bucketload.errors import ConfigError
from bucketload_airflow.chart.check_loader import check_can_read, main
from bucketload_airflow.operators.shared_identity import WITHOUT_SHARED_IDENTITY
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


def test_a_source_with_a_service_account_is_checked_only_as_that_account(landing, monkeypatch, capsys):
    def check_as(*account, **variables):
        with mock.patch.dict(os.environ, variables, BUCKETLOAD_WAREHOUSE_URL=landing.url):
            return main(*account), capsys.readouterr().out

    landing.configure(pod={"service_account": "finance"})
    landing.load({"a.csv": "id\n1\n"})
    monkeypatch.setattr("bucketload_airflow.chart.checks.SOURCES_DIR", landing.source_file.parent)

    assert check_as() == (0, "ok      warehouse: logged in, and the ledger is up to date\n")
    assert check_as("people") == (0, "")
    as_irsa = landing.server.web_identity
    assert check_as("finance", **as_irsa) == (
        0,
        f"ok      source {landing.name}: read {landing.uri('a.csv')}\n",
    )
    code, said = check_as("finance", AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_CONFIG_FILE=os.devnull)
    assert (code, "no AWS credentials were found" in said) == (1, True)


def test_a_loader_without_the_shared_keys_loads_as_its_accounts_role(landing):
    landing.put("a.csv", "id\n1\n")
    (batch,) = landing.plan()
    variables = WITHOUT_SHARED_IDENTITY | landing.server.web_identity
    assert landing.command("load-batch", batch.id, fresh=True, **variables).returncode == 0
    assert landing.rows() == [(1,)]

"""The command as people run it."""

import json

import httpx
import pytest

from sandbox.processes import free_port


def test_load_then_status(landing):
    """In new interpreters, where nothing has been imported beforehand."""
    landing.put("good.csv", "id\n1\n2\n")
    landing.put("ragged.csv", "id\n1,2\n")
    loaded = landing.command("load", landing.source_file, fresh=True)
    assert loaded.returncode == 65
    assert f"1 file and 2 rows loaded into {landing.table}, 1 file held" in loaded.stdout
    assert f"loaded {landing.uri('good.csv')}: 2 rows" in loaded.stderr
    assert "\x1b" not in loaded.stderr

    assert "line 2: it has 2 cells" in landing.command("status", landing.source_file, fresh=True).stdout
    status = json.loads(landing.command("status", landing.name, "--json").stdout)
    assert [(it["rows"], it["loaded"], it["held"]) for it in status["sources"]] == [(2, 1, 1)]
    assert landing.command("load", landing.source_file).returncode == 0
    assert "1 file skipped" in landing.command("skip", landing.source_file, "ragged.csv", fresh=True).stdout


def test_load_batch_leaves_its_outcome(landing, tmp_path):
    landing.put("a.csv", "id\n1\n")
    (batch,) = landing.plan()
    outcome = tmp_path / "outcome"
    assert (
        landing.command("load-batch", batch.id, fresh=True, BUCKETLOAD_OUTCOME_FILE=outcome).returncode == 0
    )
    assert "1 file and 1 row loaded" in outcome.read_text()


@pytest.mark.parametrize(
    ("source", "environment", "code", "message"),
    [
        ("path: s3://no-such-bucket/", {}, 78, "the bucket no-such-bucket does not exist"),
        ("path: s3://abc/\ntabel: x", {}, 78, "tabel: unknown key"),
        (None, {"BUCKETLOAD_WAREHOUSE_URL": ""}, 78, "set BUCKETLOAD_WAREHOUSE_URL"),
        (
            None,
            {"BUCKETLOAD_WAREHOUSE_URL": "postgresql://me:s3cret@127.0.0.1:{closed}/db"},
            75,
            "cannot reach",
        ),
        (
            None,
            {"BUCKETLOAD_WAREHOUSE_URL": "postgresql://me:s3cret@127.0.0.1:{open}/db"},
            78,
            "refused the login",
        ),
        (None, {"BUCKETLOAD_WAREHOUSE_URL": "postgresql://me:s3cret%zz@127.0.0.1/db"}, 78, "percent-encoded"),
        (None, {"BUCKETLOAD_WAREHOUSE_URL": "postgresql://me:x@s3cret@127.0.0.1/db"}, 78, "percent-encoded"),
        (None, {"AWS_ENDPOINT_URL": "http://127.0.0.1:{closed}"}, 75, "cannot reach S3"),
    ],
)
def test_failure_is_one_line_and_an_exit_code(landing, postgres, source, environment, code, message):
    if source:
        landing.source_file.write_text(source)
    ports = {"open": postgres.port, "closed": free_port()}
    result = landing.command(
        "load", landing.source_file, **{k: v.format(**ports) for k, v in environment.items()}
    )
    assert result.returncode == code
    (line,) = result.stderr.splitlines()
    assert message in line
    assert "s3cret" not in line


def test_an_unsigned_upload_can_correct_a_file_as_in_the_demo(landing, moto):
    moto.let_anyone_write(landing.name)
    for number in (1, 2):
        address = f"{moto.endpoint}/{landing.name}/in/a.csv"
        httpx.put(address, content=f"n\n{number}\n", trust_env=False).raise_for_status()
        landing.load()
    assert landing.column("n") == [2]

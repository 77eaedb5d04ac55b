"""`bucketload check`, which needs no server."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import yaml
from click.testing import CliRunner

from bucketload.cli import commands
from bucketload.config import Source, read_source
from bucketload.config.presets import PresetName
from bucketload.storage.overlap import file_in_common

ROOT = Path(__file__).parents[2]
MERGE = {"mode": "merge", "merge_key": ["id", "region"]}
DELETE = {"after_load": {"delete": True}}
LISTED = {"delivery": "manifest", "manifest": {"name": "list.txt"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def check(*arguments):
    return CliRunner().invoke(commands, ["check", *arguments], catch_exceptions=False)


def at(folder, **keys):
    return {"path": f"s3://landing/{folder}", **keys}


def problems(**sources):
    for name, keys in sources.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(keys))
    result = check(".")
    assert result.exit_code == (78 if result.stderr else 0)
    return result.stderr.splitlines()


def test_the_example_sources_pass_without_any_setting_driver_or_airflow():
    absent = ["airflow", "pyiceberg", "snowflake", "psycopg", "botocore"]
    program = f"import sys; sys.modules |= dict.fromkeys({absent}); from bucketload.cli import main; main()"
    command = [sys.executable, "-c", program, "check", ROOT / "dags/sources"]
    done = subprocess.run(command, env={}, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "3 sources checked, no problems\n", "")


def test_every_problem_has_a_line_that_names_its_files(folder):
    (folder / "empty").mkdir()
    (folder / "sources").mkdir()
    for name, text in {
        "a-b.yaml": "path: s3://landing/a/",
        "a_b.yml": "path: s3://landing/a/",
        "braces.yaml": "path: s3://landing/b/\ninclude: ['{1..5000}.csv']",
        "broken.yaml": "path: [",
        "late.yaml": "path: s3://landing/c/\nschedule: 0 25 * * *",
        "never.yaml": "path: s3://landing/d/\nschedule: 0 0 30 2 *",
        "typo.yaml": 'path: s3://landing/e/\n"ta\\nbel": x',
    }.items():
        (folder / "sources" / name).write_text(text)

    result = check("absent", "empty", "sources")

    starts = [
        "absent: there is no such file or folder",
        "empty: it has no .yaml or .yml file",
        "sources/a-b.yaml and sources/a_b.yml: both are the source a_b",
        "sources/braces.yaml: a glob cannot be used",
        "sources/broken.yaml is not valid YAML",
        'sources/late.yaml: schedule: Airflow cannot read "0 25 * * *"',
        'sources/never.yaml: schedule: "0 0 30 2 *" names a day that never comes',
        r"sources/typo.yaml: ta\nbel: unknown key",
    ]
    lines = result.stderr.splitlines()
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert (result.exit_code, result.stdout) == (78, "")


def test_a_file_that_is_given_twice_counts_once(folder):
    assert problems(orders=at("orders/")) == []
    assert check(".", "orders.yaml", str(folder / "orders.yaml")).stdout == "1 source checked, no problems\n"


@pytest.mark.parametrize(
    ("one", "other", "problem"),
    [
        ({}, MERGE, "their `mode` differs"),
        (MERGE, MERGE | {"merge_key": "id"}, "their `merge_key` differs"),
        (MERGE, MERGE | {"order_by": "at"}, "their `order_by` differs"),
        (MERGE, MERGE | {"delete_when": {"op": "D"}}, "their `delete_when` differs"),
        ({"destination": "lake"}, {"destination": "lake", "partition_by": "day"}, "`partition_by` differs"),
        (
            {"columns": {"Zip": "text"}},
            {"columns": {"zip": "int"}},
            "zip of raw.t is text in one, and integer",
        ),
        ({}, {"mode": "snapshot"}, "b.yaml: a snapshot would erase the rows that raw.t has from a.yaml"),
        ({}, at("a/eu/"), "both would load a file such as s3://landing/a/eu/x into raw.t"),
        (DELETE, at("a/"), "both would load a file such as"),
        ({}, {"moved_from": "s3://landing/a"}, "b.yaml: `moved_from` is s3://landing/a/, from where a.yaml"),
        ({}, {"moved_from": "s3://landing/a/eu/"}, "from where a.yaml still loads raw.t"),
        (
            {},
            at("a/", table="u", **DELETE),
            "b.yaml: `after_load` may remove a file such as s3://landing/a/x",
        ),
        (DELETE, at("a/", destination="lake", **DELETE), "a.yaml: `after_load` may remove"),
        (
            {"after_load": {"move_to": "s3://archive/"}},
            {"after_load": {"move_to": "s3://archive"}, "table": "u"},
            "both move files to s3://archive/",
        ),
    ],
)
def test_sources_that_conflict(one, other, problem):
    (line,) = problems(a=at("a/", table="raw.t") | one, b=at("b/", table="t") | other)
    assert problem in line
    assert "a.yaml" in line and "b.yaml" in line


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            MERGE | {"columns": {"id": "int8"}},
            MERGE | {"merge_key": ["Region", "ID"], "columns": {"id": "bigint"}},
        ),
        ({"columns": {"id": "text"}}, {"columns": {"id": {"required": True}}}),
        ({"mode": "snapshot"}, at("a/", destination="lake")),
        ({}, at("a/", table="u")),
        ({"queue_url": "https://queue.invalid/1"}, {"queue_url": "https://queue.invalid/1"}),
        ({}, {"moved_from": "s3://landing/a/", "table": "u"}),
        ({"after_load": {"move_to": "s3://landing/b/done/"}}, {}),
        ({"after_load": {"move_to": "s3://landing/a/done/"}}, at("a/done/", table="u")),
        (
            {"include": ["*.csv"], "after_load": {"move_to": "s3://archive/"}},
            at("a/", include=["*.json"], after_load={"move_to": "s3://archive/"}),
        ),
    ],
)
def test_sources_that_go_together(one, other):
    assert problems(a=at("a/", table="t") | one, b=at("b/", table="t") | other) == []


@pytest.mark.parametrize(
    ("one", "other", "key"),
    [
        (at("a/"), at("a_old/"), None),
        (at("", include=["orders_*"]), at("", include=["*.csv"]), "orders_.csv"),
        (at("", include=["orders_*"]), at("", include=["refunds_*"]), None),
        (at("", include=["eu/**"]), at("", include=["*/2031/*.{csv,tsv}"]), "eu/2031/x.csv"),
        (at("", include=["*.csv*"]), at("", include=["a.csv"]), "a.csv"),
        (at("", include=["eu*/*"]), at("eu/"), "eu/x"),
        (at("", include=["[a-m]*"]), at("", include=["[n-z]*"]), None),
        (at("", include=["[a-m]?"]), at("", include=["[^a-k][é]"]), "lé"),
        (at("", include=["*.csv"]), at("", exclude=["*.csv"]), None),
        (at("", include=["*.csv"]), at("deep/er [1]/"), "deep/er [1]/x.csv"),
        (at("", include=["*/*.csv"]), at("deep/er/"), None),
        (at("", exclude=["eu/**"]), at("eu/"), None),
        (at("", exclude=["eu/*.tmp"]), at("eu/"), "eu/x"),
        (at(""), at("_staging/"), None),
        (at("", include=[]), at(""), None),
        (at("", **LISTED), at("", **LISTED, include=["eu/**"]), "eu/list.txt"),
        (at("", **LISTED), at("", preset="s3_inventory"), None),
        (at("", preset="cloudtrail"), at("", include=["*_CloudTrail-Digest_*"]), None),
    ],
)
def test_a_file_that_two_sources_take(one, other, key):
    one, other = Source(name="a", **one), Source(name="b", **other)
    assert file_in_common(one, other) == file_in_common(other, one) == (key and f"s3://landing/{key}")


@pytest.mark.parametrize("preset", get_args(PresetName))
def test_what_is_shown_is_the_same_source_without_its_preset(preset, folder):
    merging = "merge_key: id" if preset in ("dms", "debezium") else ""
    (file := folder / "feed.yaml").write_text(
        f"path: s3://landing/é/\npreset: {preset}\n{merging}\nmodified_after: 2031-01-31\n"
        "schedule: '*/5 * * * *'\nnull_values: [no, 007]\ncolumns: {'True': text, on: date}"
    )
    original = read_source(file)

    result = check("feed.yaml", "--show")

    assert (result.exit_code, result.stderr) == (0, "1 source checked, no problems\n")
    file.write_text(result.stdout)
    shown = read_source(file)
    assert (shown.preset, shown.model_dump()) == (None, original.model_dump())
    assert "schedule" in shown.model_fields_set

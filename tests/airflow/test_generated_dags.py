"""`bucketload dags generate`, and its files as Airflow parses them."""

import os
import shutil
import subprocess
import sys

import pytest
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.serialized_objects import DagSerialization
from click.testing import CliRunner

from bucketload.cli import commands
from sandbox.airflow import DAGS

GOOD = "path: s3://landing/good/\n"
LOOP = DAGS / "bucketload_dags.py"

pytestmark = pytest.mark.filterwarnings("ignore:GitWildMatchPattern")


@pytest.fixture(autouse=True)
def dags(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("BUCKETLOAD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BUCKETLOAD_POD_TEMPLATE", "/etc/bucketload/pod.yaml")
    shutil.copytree(DAGS / "sources", tmp_path / "sources")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def generate(*options):
    return CliRunner().invoke(commands, ["dags", "generate", "sources", *options])


def written(dags):
    return {it.name: (it.read_text(), it.stat().st_mtime_ns) for it in dags.glob("generated/*.py")}


def stored(dag):
    return {key: value for key, value in DagSerialization.to_dict(dag)["dag"].items() if "fileloc" not in key}


def test_generated_files_make_the_same_dags_as_the_loop(dags):
    shutil.copy(LOOP, dags)
    looped = DagBag(dags).dags
    (dags / LOOP.name).unlink()

    assert generate().exit_code == 0

    bag = DagBag(dags)
    assert (bag.import_errors, len(bag.dags)) == ({}, 4)
    assert [stored(bag.dags[dag_id]) for dag_id in looped] == [stored(dag) for dag in looped.values()]


def test_the_manual_shows_a_generated_file(dags):
    generate()

    assert (dags / "generated" / "load_orders.py").read_text() in (
        DAGS.parent / "docs/many-sources.md"
    ).read_text()


def test_generating_again_changes_nothing(dags):
    generate()
    before = written(dags)

    assert (generate().exit_code, generate("--check").exit_code) == (0, 0)
    assert written(dags) == before


def test_a_renamed_source_fails_the_check_and_then_loses_its_old_file(dags):
    generate()
    (dags / "generated" / "load_mine.py").write_text("# By hand.\n")
    (dags / "sources" / "orders.yaml").rename(dags / "sources" / "web-orders.yml")
    before = written(dags)

    check = generate("--check")

    assert (check.exit_code, written(dags)) == (1, before)
    assert f"would delete {dags}/generated/load_orders.py" in check.output
    (error,) = DagBag(dags).import_errors.values()
    assert "Run `bucketload dags generate`" in error

    assert generate().exit_code == 0
    assert sorted(written(dags)) == [
        "load_events.py",
        "load_inventory.py",
        "load_mine.py",
        "load_web_orders.py",
        "shared.py",
    ]
    assert written(dags)["load_mine.py"] == before["load_mine.py"]


@pytest.mark.parametrize(
    ("file", "text", "problem"),
    [
        ("generated/load_orders.py", "# By hand.\n", "was not generated"),
        ("sources/zoo.yaml", "path: [", "zoo.yaml is not valid YAML"),
        ("sources/orders.yml", GOOD, "name the same source"),
        ("everything.py", LOOP.read_text(), "already makes a DAG of every source"),
    ],
)
def test_a_problem_stops_it_before_any_file_changes(dags, file, text, problem):
    (dags / "generated").mkdir()
    (dags / file).write_text(text)
    before = written(dags)

    result = generate()

    assert (result.exit_code, written(dags)) == (78, before)
    assert problem in result.output


def test_the_loop_refuses_to_run_beside_generated_files(dags):
    generate()
    shutil.copy(LOOP, dags)

    bag = DagBag(dags)

    ((file, error),) = bag.import_errors.items()
    assert file.endswith(LOOP.name)
    assert "also have generated DAG files" in error
    assert len(bag.dags) == 4


def test_settings_may_come_from_a_module(dags, monkeypatch):
    (dags / "our_settings.py").write_text(
        "from pathlib import Path\n"
        "from bucketload_airflow.settings import Settings\n"
        "settings = Settings(Path(__file__).parent / 'sources', runner='local', pool='ours')\n"
    )
    monkeypatch.syspath_prepend(dags)

    assert generate("--settings", "not a module").exit_code == 78
    assert generate("--settings", "our_settings").exit_code == 0

    assert DagBag(dags).dags["bucketload_orders"].get_task("load").pool == "ours"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["load-batch", "--help"], "bucketload_airflow"),
        (["--help"], "airflow"),
        (["dags", "generate", "sources"], "airflow"),
    ],
)
def test_the_command_line_imports_no_more_than_it_needs(arguments, unwanted):
    script = "import sys; from bucketload.cli import commands; commands(standalone_mode=False); print(*sys.modules)"

    words = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], text=True, timeout=120
    ).split()

    assert "bucketload.cli" in words
    assert unwanted not in words

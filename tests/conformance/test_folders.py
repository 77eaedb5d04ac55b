"""A folder loads whole, once its marker says that it is complete."""

import pytest

from bucketload.errors import ConfigError
from tests.files import parquet


def write(landing, second, parts, marker="d/_SUCCESS"):
    for key, ids in parts.items():
        landing.put_at(second, f"d/{key}.parquet", parquet(id=ids))
    if marker:
        landing.put_at(second, marker, "")
    return landing.load()


@pytest.fixture(autouse=True)
def by_folder(landing):
    landing.configure(delivery="folder")


def test_folder_waits_for_a_marker_that_is_no_older_than_its_parts(landing):
    assert write(landing, 1, {"n=1/part-0": [1], "n=2/part-0": [2]}, marker=None).exit_code == 0
    assert "waiting for a _SUCCESS" in landing.command("status", landing.name).stdout
    write(landing, 2, {})
    assert (landing.rows("id, n"), landing.states()) == ([(1, 1), (2, 2)], {"d/": "loaded"})
    write(landing, 3, {"n=3/part-0": [3]}, marker=None)
    assert (landing.column("id"), landing.states()) == ([1, 2], {"d/": "held"})
    write(landing, 4, {})
    assert landing.column("id") == [1, 2, 3]


def test_rewrite_under_new_names_replaces_the_rows_and_can_be_undone(landing):
    write(landing, 1, {"part-0-a": [1], "part-1-a": [2]})
    landing.delete("d/part-0-a.parquet")
    assert not landing.load().rows_changed
    landing.delete("d/part-1-a.parquet")
    write(landing, 2, {"part-0-b": [3]})
    assert (landing.column("id"), len(landing.replaced_rows())) == ([3], 2)
    landing.act("reload")
    assert (landing.load().rows, landing.column("id")) == (1, [3])
    landing.act("restore", ids=[landing.entries()[0].id])
    assert landing.column("id") == [1, 2]


def test_one_bad_part_holds_the_folder(landing):
    landing.configure(delivery="folder", marker="DONE.json")
    landing.load({"d/a.csv": "id\n1\n", "d/b.csv": "id\n2,3\n", "d/DONE.json": '{"files": 2}'})
    assert "in b.csv" in landing.held("d/")
    assert landing.rows() == []


def test_folder_takes_the_place_of_its_files_but_not_the_reverse(landing):
    landing.configure()
    write(landing, 1, {"part-0-a": [1]})
    landing.delete("d/part-0-a.parquet")
    write(landing, 2, {"part-0-b": [1, 2]})
    landing.configure(delivery="folder")
    landing.load()
    assert landing.column("id") == [1, 2]
    assert "held" not in landing.states().values()
    landing.configure()
    with pytest.raises(ConfigError, match="`delivery: folder`, which cannot change"):
        landing.plan()


def test_nested_folders_never_double_rows(landing):
    landing.put("d/a/x.csv", "id\n1\n")
    landing.put("d/a/_SUCCESS", "")
    landing.plan()
    assert landing.load({"d/_SUCCESS": ""}).exit_code == 0
    landing.delete("d/_SUCCESS")
    landing.load()
    assert landing.column("id") == [1]
    assert "which is loaded as a whole" in landing.held("d/a/")


def test_excluding_a_stray_part_releases_its_folder(landing):
    landing.load({"d/a.csv": "id\n1\n", "d/README.md": "hello", "d/_SUCCESS": ""})
    assert "README.md" in landing.held("d/")
    landing.configure(delivery="folder", exclude=["*.md"])
    assert landing.load().rows == 1


def test_reload_waits_with_its_folder(landing):
    write(landing, 1, {"part-0": [1]})
    landing.delete("d/_SUCCESS")
    landing.load()
    landing.act("reload")
    landing.load()
    assert write(landing, 2, {}).rows == 1


def test_file_inside_a_loaded_folder_is_not_restored(landing):
    landing.configure()
    write(landing, 1, {"x": [1]})
    landing.configure(delivery="folder")
    landing.load()
    with pytest.raises(ConfigError, match="loaded as a whole"):
        landing.act("restore", "d/x.parquet")

import random

import pytest

from bucketload.destinations.iceberg import contest, deleted_keys, reading, removing
from bucketload.destinations.iceberg.reading import Reader
from tests.iceberg.other_tools import data_files


def test_a_merge_reads_only_the_files_that_may_have_its_keys_and_rewrites_those_that_do(
    landing, table, monkeypatch
):
    landing.configure(mode="merge", merge_key=["id"])
    paths = []
    for start in (0, 10, 20):
        landing.load({f"{start}.csv": f"id,n\n{start},0\n{start + 5},0\n"})
        paths += data_files(table()).keys() - set(paths)
    read, rows = set(), Reader.rows
    monkeypatch.setattr(
        Reader, "rows", lambda self, file, *it: read.add(file.data.file_path) or rows(self, file, *it)
    )

    landing.load({"changes.csv": "id,n\n10,1\n23,1\n"})
    assert read == set(paths[1:])
    assert set(paths) - data_files(table()).keys() == {paths[1]}
    assert sorted(landing.rows()) == [(0, 0), (5, 0), (10, 1), (15, 0), (20, 0), (23, 1), (25, 0)]


@pytest.mark.parametrize("seed", range(3))
def test_a_merge_in_many_parts_gives_each_key_its_newest_row(landing, monkeypatch, seed):
    """The limits on memory are made so small that a few rows exceed them all."""
    monkeypatch.setattr(contest, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(reading, "_BATCH_ROWS", 4)
    monkeypatch.setattr(deleted_keys, "_FEW_KEYS", 3)
    monkeypatch.setattr(removing, "FILE_BYTES", 1)
    landing.configure(mode="merge", merge_key=["land", "id"], order_by=["version"], delete_when={"op": "D"})
    dice, newest = random.Random(seed), {}
    versions = iter(dice.sample(range(1000), 1000))
    for day in range(5):
        for file in range(dice.randint(1, 3)):
            rows = [
                (dice.choice(["de", "fr"]), dice.randrange(15), next(versions), dice.choice("UUD"))
                for _ in range(20)
            ]
            landing.put(
                f"{day}-{file}.csv",
                "land,id,version,op\n" + "".join("{},{},{},{}\n".format(*row) for row in rows),
            )
            for row in rows:
                newest[row[:2]] = max(row, newest.get(row[:2], row))
        landing.load()
        assert sorted(landing.rows()) == sorted(row for row in newest.values() if row[3] != "D")


def test_a_deleted_key_is_converted_as_the_live_ones_were(landing):
    files = {"numeric(10,2)": "1,1,I\n2,5,D", "bigint": "3,1,I", "text": "2,1,U"}
    for number, (type, rows) in enumerate(files.items()):
        rule = {"merge_key": ["id"], "order_by": ["version"], "delete_when": {"op": "D"}}
        landing.configure(mode="merge", columns={"id": type}, **rule)
        landing.load({f"{number}.csv": f"id,version,op\n{rows}\n"})
    assert (landing.column("id"), set(landing.states().values())) == (["1", "3"], {"loaded"})


def test_a_key_that_is_json_is_refused(landing):
    landing.configure(mode="merge", merge_key=["id"])
    landing.load({"a.json": '{"id": {"a": 1, "b": 2}}'})
    assert "one value has many spellings" in landing.held("a.json")

"""A file of ten times the scratch disk loads like any other: whole, or not at all."""

import gzip
import json
import random

import pytest

from tests.files import parquet, zipped

ROWS = 2200
NOTES = [random.Random(number).randbytes(500).hex() for number in range(ROWS)]  # which pack to only half


def as_csv(ids):
    return ("id,note\n" + "".join(f"{id},{note}\n" for id, note in zip(ids, NOTES, strict=False))).encode()


def as_json(ids):
    return "".join(
        json.dumps({"id": id, "note": note}) + "\n" for id, note in zip(ids, NOTES, strict=True)
    ).encode()


def as_parquet(ids, group_rows=8):
    return parquet({"row_group_size": group_rows}, id=list(map(str, ids)), note=NOTES)


WRITERS = {
    "a.csv": as_csv,
    "a.jsonl.gz": lambda ids: gzip.compress(as_json(ids), 1),
    "a.parquet": lambda ids: as_parquet(ids, group_rows=1000),
    "a.parquet.gz": lambda ids: gzip.compress(as_parquet(ids), 1),
    "a.zip": lambda ids: zipped({"a.csv": as_csv(ids)}),
}
EXPECTED = list(enumerate(NOTES))
WITH_A_BAD_END = [*range(ROWS - 1), "x"]


@pytest.mark.parametrize("key", WRITERS)
def test_bad_last_row_leaves_nothing_and_the_corrected_file_loads(landing, small_disk, key):
    landing.configure(columns={"id": "bigint"})
    landing.load({key: WRITERS[key](WITH_A_BAD_END)})
    assert "'x' does not fit bigint" in landing.held(key)
    assert landing.types() == {}
    body = WRITERS[key](range(ROWS))
    assert len(body) > 10 * small_disk
    landing.load({key: body})
    assert landing.rows() == EXPECTED
    assert landing.column("_row_number") == list(range(1, ROWS + 1))


def test_folder_loads_whole_or_not_at_all(landing, small_disk):
    landing.configure(delivery="folder", columns={"id": "bigint"})
    landing.put_at(1, "d/part-0.parquet", as_parquet(range(ROWS)))
    for second, last, rows in ((1, "x", []), (2, 7, [*EXPECTED, (7, NOTES[0])])):
        landing.put_at(second, "d/part-1.csv", as_csv([last]))
        landing.put_at(second, "d/_SUCCESS", "")
        landing.load()
        assert landing.rows() == rows


@pytest.mark.parametrize(
    "settings",
    [{}, {"mode": "merge", "merge_key": ["id"]}, {"mode": "snapshot"}],
    ids=["append", "merge", "snapshot"],
)
def test_correction_that_widens_a_column_in_its_last_row_and_sets_one_aside(landing, small_disk, settings):
    landing.configure(max_rejects=1, **settings)
    landing.put_at(1, "a.csv", as_csv(range(ROWS)))
    landing.load()
    landing.put_at(2, "a.csv", as_csv(range(ROWS)) + b"x,bad\n" + b"1" * 25 + b",last\n")
    landing.load()
    assert sorted(landing.rows()) == [*EXPECTED, (int("1" * 25), "last")]
    assert [it.raw for it in landing.rejects()] == ["x,bad"]


def test_copy_is_known_by_its_bytes_whatever_the_disk(landing, request):
    landing.load({"a.csv": as_csv(range(ROWS))})
    request.getfixturevalue("small_disk")
    landing.load({"copy.csv": as_csv(range(ROWS))})
    assert "same bytes" in landing.held("copy.csv")
    assert landing.rows() == EXPECTED


def test_files_that_together_outgrow_the_disk_are_reloaded_in_one_commit(landing, small_disk):
    files = {
        f"{number}.csv": f"price,note\n{number}.125,{'x' * size}\n"
        for number, size in enumerate([9000] * 4 + [50_000])
    }
    landing.load(files)
    landing.configure(columns={"price": {"type": "numeric(10,2)", "round": True}})
    landing.act("reload")
    landing.load()
    assert sorted(landing.texts("price")) == [f"{number}.13" for number in range(5)]

"""Archives, and the blocks of Avro and ORC: what is chosen from them, and what damage and limits do."""

import gzip
import io
import lzma
import random
import tarfile
import zlib
from datetime import UTC, datetime

import fastavro
import pyarrow as pa
import pyorc
import pytest
from fastavro import _write as avro_writing

from bucketload.errors import BadFile
from tests.files import avro, orc, record, tarred, zipped
from tests.reading import Reading, refusal

TWO = {"./a.csv": "id\n1\n", "sub/b.csv.gz": gzip.compress(b"id\n2\n"), "._a.csv": "x"}
ROWS = [{"id": id, "v": f"v{id}"} for id in range(300)]
SCHEMA = record("row", id="long", v="string")


@pytest.mark.parametrize(
    ("key", "mode"), [("a.tar", "w"), ("a.tgz", "w:gz"), ("a.tar.bz2", "w:bz2"), ("a.TAR.xz", "w:xz")]
)
def test_a_tar_is_its_files(key, mode):
    assert Reading(key, tarred(TWO, mode)).rows == [(1,), (2,)]


def test_a_tar_that_is_cut_anywhere_before_its_end_is_held():
    whole = tarred(TWO)
    for size in (100, 512, 514, 1024, 1100, 2048, 3072):
        assert "damaged or cut short" in refusal("a.tar", whole[:size]).problem
    assert "damaged" in refusal("a.tar", whole[:1030] + b"!" + whole[1031:]).problem
    assert "damaged" in refusal("a.tgz", gzip.compress(whole)[:-4]).problem
    assert Reading("a.tar", whole + tarred({"c.csv": "id\n3\n"})).rows == [(1,), (2,), (3,)]


@pytest.mark.parametrize(("key", "pack"), [("a.zip", zipped), ("a.tar", tarred)])
def test_members_are_chosen_and_the_others_named(key, pack):
    archive = pack({"x/Account1.csv": "id\n1\n", "Contact.csv": "name\na\n", "read.me": "hello"})
    read = Reading(key, archive, archive={"members": "Account*.csv"})
    assert (read.rows, read.notes) == ([(1,)], "skipped 'Contact.csv', 'read.me' in the archive")
    assert "no file that matches" in refusal(key, archive, archive={"members": "Lead*"}).problem
    assert "no known format" in refusal(key, archive, exclude=["Contact.csv"]).problem


def test_members_pass_over_hidden_files_unless_they_name_them():
    archive = tarred({"p.csv": "id\n1\n", "_temporary/p.csv": "id\n1\n", "_q.csv": "id\n2\n"})
    assert Reading("a.tar", archive, archive={"members": ["*.csv", "_q.csv"]}).rows == [(1,), (2,)]


@pytest.mark.parametrize("cells", [("1,1.5", "2;1.234"), ("1,12/25/2031", "2;03.04.2031")])
def test_one_member_proves_nothing_for_another_that_is_written_otherwise(cells):
    assert (
        "ambiguous"
        in refusal("a.tar", tarred({"us.csv": f"id,x\n{cells[0]}", "de.csv": f"id;x\n{cells[1]}"})).problem
    )


def test_what_a_tar_cannot_give_holds_it():
    linked = io.BytesIO()
    with tarfile.open(fileobj=linked, mode="w") as archive:
        link = tarfile.TarInfo("a.csv")
        link.type, link.linkname = tarfile.SYMTYPE, "b.csv"
        archive.addfile(link)
    cases = {
        "only a link": linked.getvalue(),
        "there twice": tarred([("a.csv", "id\n1\n"), ("a.csv", "id\n2\n")]),
        "Delta": tarred({"a.csv": "id\n1\n", "_delta_log/0.json": "{}"}),
        "another archive": tarred({"b.tgz": tarred(TWO)}),
        "more than 10,000 files": tarred({f"{n}.csv": "" for n in range(10_001)}),
        "500 times its size": lzma.compress(tarred({"._big": bytes(65 << 20)}), preset=0),
        "more than 3 times over": gzip.compress(gzip.compress(gzip.compress(tarred(TWO, "w:gz")))),
    }
    for reason, archive in cases.items():
        assert reason in refusal("a.tar", archive).problem


@pytest.fixture(scope="module", autouse=True)
def arrows_codecs():
    """fastavro writes these only with packages that the loader does not need."""

    def writer(codec):
        def write(out, block, _):
            data = pa.compress(block, codec, asbytes=True)
            checksum = zlib.crc32(block).to_bytes(4) if codec == "snappy" else b""
            fastavro.schemaless_writer(out, "bytes", data + checksum)

        return write

    with pytest.MonkeyPatch.context() as patch:
        for name, codec in {"snappy": "snappy", "zstandard": "zstd"}.items():
            patch.setitem(avro_writing.BLOCK_WRITERS, name, writer(codec))
        yield


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_each_avro_codec_and_its_limit(codec):
    whole = avro(["null", SCHEMA], [None, *ROWS], codec=codec, sync_interval=500)
    assert Reading("a.avro", whole).rows == [tuple(row.values()) for row in ROWS]
    assert "cut short" in refusal("a.avro", whole[:-1]).problem
    if codec in ("deflate", "snappy", "zstandard"):
        assert "limit of 64 MB" in refusal("a.avro", avro("bytes", [bytes(65 << 20)], codec=codec)).problem


def test_snappys_checksum_is_checked():
    assert (
        "damaged"
        in refusal("a.avro", avro(SCHEMA, ROWS[:1], codec="snappy").replace(b"\x04v0", b"\x04v1")).problem
    )


@pytest.mark.parametrize("codec", ["NONE", "ZLIB", "SNAPPY", "LZ4", "ZSTD"])
def test_each_orc_codec(codec):
    rows = [tuple(row.values()) for row in ROWS]
    whole = orc("struct<id:bigint,v:string>", rows, compression=pyorc.CompressionKind[codec])
    assert Reading("a.orc", whole, block_bytes=100).rows == rows
    assert "cut short" in refusal("a.orc", whole[:-5]).problem
    assert Reading("a.orc", orc("struct<id:bigint>", [])).rows == []


def test_a_damaged_avro_file_never_fails_unexpectedly():
    whole, dice, held = avro(SCHEMA, ROWS[:20], sync_marker=bytes(16)), random.Random(1), 0
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[dice.randrange(len(whole))] = dice.randrange(256)
        try:
            Reading("a.avro", bytes(damaged))
        except BadFile:
            held += 1
    assert held > 100


def test_a_file_of_another_format_than_its_name_is_called_so():
    assert "an Avro file, whatever" in refusal("a.json", avro(SCHEMA, ROWS)).problem
    assert "a tar archive, whatever" in refusal("a.csv.gz", tarred(TWO, "w:gz")).problem
    assert "If it is text" in refusal("a.xls", "id\tv\n1\t2\n").remedy
    assert Reading("a.xls", "id\tv\n1\t2\n", format="csv").rows == [(1, 2)]


def test_a_typed_hour_that_is_skipped_or_happens_twice_is_a_bad_row():
    local = {"type": "long", "logicalType": "local-timestamp-millis"}
    hours = [datetime(2031, 3, 30, 2, 30), datetime(2031, 10, 26, 2, 30), datetime(2031, 7, 1, 12)]
    body = avro(
        record("row", at=local), [{"at": int(it.replace(tzinfo=UTC).timestamp()) * 1000} for it in hours]
    )
    read = Reading("a.avro", body, timezone="Europe/Berlin", max_rejects=2)
    assert (read.rows, len(read.rejects)) == ([(datetime(2031, 7, 1, 10, tzinfo=UTC),)], 2)

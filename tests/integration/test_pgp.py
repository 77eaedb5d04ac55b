"""Files that GnuPG has encrypted."""

import codecs
import gzip
import os
import tempfile

import psutil
import pytest

from bucketload.errors import ConfigError
from tests.files import numbered_csv, parquet, zipped
from tests.gnupg import GnuPG

PASSPHRASE = "open sesame"
LONG_AGO = "--faked-system-time=20200101T000000"


@pytest.fixture(scope="module")
def gnupg():
    with GnuPG() as gnupg:
        gnupg.keys = {
            "ours": gnupg.new_key("ours", PASSPHRASE),
            "expired": gnupg.new_key("expired", "", ("dsa1024", "elg1024"), LONG_AGO),
            "theirs": gnupg.new_key("theirs", "", ("ed25519", "rsa2048")),
        }
        yield gnupg


@pytest.fixture(autouse=True)
def decrypting(landing, gnupg, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", gnupg.keys["ours"] + gnupg.keys["expired"])
    monkeypatch.setenv("VENDOR_PASSPHRASE", f"{PASSPHRASE}\n")
    landing.configure(decrypt={"key_env": "VENDOR_KEY", "passphrase_env": "VENDOR_PASSPHRASE"})


def test_every_wrapping_loads_and_leaves_nothing_behind(landing, gnupg, monkeypatch):
    rows = [numbered_csv(id, 1).encode() for id in range(9)]
    files = {
        "a.csv.pgp": gnupg.encrypt(rows[0], "ours", "--sign", "--local-user=theirs"),
        "b.csv.asc": codecs.BOM_UTF8 + gnupg.encrypt(rows[1], "ours", "--armor"),
        "c.csv.gz.gpg": gnupg.encrypt(gzip.compress(rows[2]), "ours", "--throw-keyids"),
        "d.zip.pgp": gnupg.encrypt(zipped({"x.csv": rows[3]}), "ours", "--recipient=theirs"),
        "e.zip": zipped({"x.csv.pgp": gnupg.encrypt(rows[4], "ours")}),
        "f.csv": gnupg.encrypt(rows[5], "expired", LONG_AGO, "--cipher-algo=CAST5"),
        "g.csv.gpg": gnupg.run("--passphrase", PASSPHRASE, "--symmetric", body=rows[6]),
        "h.parquet.pgp": gnupg.encrypt(parquet(id=[7], v=["x"]), "ours", "--compress-algo=bzip2"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        landing.load(files)
        assert list(os.scandir(scratch)) == []
        _, left = psutil.wait_procs(
            [it for it in psutil.process_iter(["cmdline"]) if scratch in str(it.info)], 20
        )
    assert (sorted(landing.column("id")), left) == (list(range(8)), [])


def test_the_same_rows_encrypted_again_are_a_repeat(landing, gnupg):
    for key in ("a.csv.pgp", "a.csv.pgp", "b.csv.pgp"):
        landing.load({key: gnupg.encrypt("id\n1\n", "ours")})
    assert landing.column("id") == [1]
    assert [entry.state for entry in landing.entries()] == ["loaded", "ignored", "held"]


def test_a_file_that_fails_its_check_loads_nothing(landing, gnupg):
    whole = gnupg.encrypt(numbered_csv(0, 200_000), "ours", "--compress-algo=none")
    changed = bytearray(whole)
    changed[-100] ^= 1
    files = {
        "changed.csv.pgp": bytes(changed),
        "cut.csv.pgp": whole[:-30],
        "joined.csv.pgp": gnupg.encrypt("id\n1\n", "ours") * 2,
        "added.csv.asc": gnupg.encrypt("id\n1\n", "ours", "--armor") + b"2\n",
        "unchecked.csv.pgp": gnupg.encrypt("id\n1\n", "ours", "--rfc2440", "--cipher-algo=CAST5"),
        "theirs.csv.pgp": gnupg.encrypt("id\n1\n", "theirs"),
        "bomb.csv.pgp": gnupg.encrypt(b"\n" * (70 << 20), "ours"),
    }
    landing.load(files)
    assert landing.rows() == []
    reasons = (
        "integrity check",
        "integrity check",
        "integrity check",
        "added to",
        "(MDC)",
        "another key",
        "500 times",
    )
    for key, reason in zip(files, reasons, strict=True):
        assert reason in landing.held(key)


def test_a_wrong_secret_is_named_and_never_shown(landing, gnupg, monkeypatch, caplog):
    monkeypatch.setenv("VENDOR_PASSPHRASE", "hunter2")
    symmetric = gnupg.run("--passphrase", PASSPHRASE, "--symmetric", body="id\n2\n")
    landing.load({"a.csv.pgp": gnupg.encrypt("id\n1\n", "ours"), "b.csv.pgp": symmetric})
    for key in ("a.csv.pgp", "b.csv.pgp"):
        assert "passphrase does not open it" in landing.held(key)
    landing.act("retry")
    monkeypatch.setenv("VENDOR_KEY", "hunter2")
    with pytest.raises(ConfigError, match=r"finds no private PGP key in VENDOR_KEY$"):
        landing.load()
    monkeypatch.delenv("VENDOR_KEY")
    with pytest.raises(ConfigError, match="needs the variable VENDOR_KEY"):
        landing.load()
    monkeypatch.setenv("VENDOR_KEY", gnupg.keys["ours"])
    monkeypatch.setenv("VENDOR_PASSPHRASE", PASSPHRASE)
    assert landing.load().rows == 2
    assert "hunter2" not in caplog.text + str(landing.entries())


def test_without_a_key_such_files_wait_for_one(landing, gnupg):
    keys = landing.source.decrypt.model_dump()
    landing.configure()
    landing.load({"a.csv": "id\n1\n", "b.csv.pgp": gnupg.encrypt("id\n2\n", "ours")})
    assert "Set `decrypt`" in landing.entry("b.csv.pgp").message
    landing.configure(decrypt=keys)
    assert landing.load().rows == 1

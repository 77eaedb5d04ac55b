"""Decrypts PGP with GnuPG, which reads what senders really use, such as ElGamal and keys that have expired."""

import codecs
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from bucketload.config import Decrypt
from bucketload.errors import BadFile, ConfigError
from bucketload.errors.causes import Kind
from bucketload.storage.scratch import Scratch
from bucketload.storage.unpacking import UnpackBudget

# Armour, or else any marker packet and then the first packet of a session key.
SIGNATURE = re.compile(
    rb"(\xef\xbb\xbf)?\s*-----BEGIN PGP MESSAGE|([\xa8\xca]\x03PGP)?"
    rb"((\x84.|\x85..|\xc1..?)[\x03\x06]|(\x8c.|\xc3.)[\x04-\x06])",
    re.DOTALL,
)
# Nothing is asked of the network. A signature proves nothing without its sender's key, so it is not checked.
_OPTIONS = ("--batch", "--no-options", "--disable-dirmngr", "--pinentry-mode=loopback", "--skip-verify")
# The numbers are GnuPG's for a passphrase that is wrong, and for one that is missing.
_WRONG_PASSPHRASE = re.compile(r"BAD_PASSPHRASE|_failed (67108875|67109041)|symkey_decrypt")
_AGENT_OPTIONS = (
    "s2k-count 65536\ndisable-scdaemon\n"  # It would otherwise take a second to time the machine.
)


def decrypted(encrypted: IO[bytes], settings: Decrypt, budget: UnpackBudget) -> Scratch:
    """Return the plain bytes, but only once all of them have passed the integrity check. Raises BadFile."""
    with ExitStack() as unless_whole, _keyring(settings) as (command, home), _on_disk(encrypted) as copy:
        plain = unless_whole.enter_context(Scratch())
        status = home / "status"
        with (
            _passphrase_pipe(settings) as pipe,
            subprocess.Popen(
                [*command, f"--status-file={status}", f"--passphrase-fd={pipe}", "--decrypt"],
                stdin=copy,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[pipe],
            ) as gpg,
        ):
            assert gpg.stdout
            while block := gpg.stdout.read(1 << 20):
                budget.spend(len(block))
                plain.write(block)
        _check_status(status.read_text(errors="replace"), gpg.returncode, settings)
        plain.seek(0)
        unless_whole.pop_all()
        return plain


@contextmanager
def _on_disk(stream: IO[bytes]) -> Iterator[int]:
    """Give a file descriptor that is at the start of the stream's bytes."""
    with Scratch() as copy:
        if not isinstance(stream, Scratch):
            shutil.copyfileobj(stream, copy)
            stream = copy
        descriptor = stream.fileno()
        stream.flush()
        start, end = (
            os.pread(descriptor, 100, 0),
            os.pread(descriptor, 1000, max(os.fstat(descriptor).st_size - 1000, 0)),
        )
        if b"-----BEGIN PGP" in start and not end.rstrip(b" \t\r\n\x1a").endswith(
            b"-----END PGP MESSAGE-----"
        ):
            problem = (
                "it does not end where its encrypted message does, so it is cut short or has been added to"
            )
            raise BadFile(Kind.DAMAGED, problem, remedy="Send it again")
        os.lseek(descriptor, len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8), os.SEEK_SET)
        yield descriptor


def _check_status(status: str, exit_code: int, settings: Decrypt) -> None:
    words = set(re.findall(r"(?m)^\[GNUPG:\] (\w+)", status))
    if not exit_code and {"DECRYPTION_OKAY", "GOODMDC"} <= words and "DECRYPTION_FAILED" not in words:
        return
    if "DECRYPTION_KEY" not in words and _WRONG_PASSPHRASE.search(status):
        raise BadFile(
            Kind.FORMAT,
            "the passphrase does not open it or its key",
            remedy="Check `decrypt.passphrase_env`, then retry it",
        )
    if "NO_SECKEY" in words and "DECRYPTION_KEY" not in words and "DECRYPTION_INFO" not in words:
        keys = ", ".join(re.findall(r"NO_SECKEY ([0-9A-F]+)", status)[:5])
        remedy = f"Add that key to {settings.key_env or '`decrypt.key_env`'}, then retry it"
        raise BadFile(Kind.FORMAT, f"it is encrypted for another key ({keys})", remedy=remedy)
    if re.search(r"DECRYPTION_INFO 0 \d+( 0)?$", status, re.MULTILINE):
        problem = "it is encrypted without an integrity check (MDC), so a change to it would not show"
        raise BadFile(Kind.FORMAT, problem, remedy="Have it sent with one")
    problem = "it fails its integrity check, so it is damaged or cut short"
    raise BadFile(Kind.DAMAGED, problem, remedy="Send it again")


@contextmanager
def _keyring(settings: Decrypt) -> Iterator[tuple[list[str], Path]]:
    """Give the start of a command that knows the source's keys, and its folder, which lasts only for the block."""
    if not (gpg := shutil.which("gpg")):
        raise ConfigError("`decrypt` needs GnuPG, and there is no gpg on the PATH")
    key = _secret(settings.key_env)
    with TemporaryDirectory(prefix="gpg-", ignore_cleanup_errors=True) as folder:
        home, command = Path(folder), [gpg, f"--homedir={folder}", *_OPTIONS]
        (home / "gpg-agent.conf").write_text(_AGENT_OPTIONS)
        try:
            if key:
                done = subprocess.run([*command, "--status-fd=1", "--import"], input=key, capture_output=True)
                if not re.search(rb"IMPORT_OK (1[6-9]|[23]\d) ", done.stdout):
                    raise ConfigError(f"GnuPG finds no private PGP key in {settings.key_env}")
            yield command, home
        finally:
            subprocess.run(["gpgconf", f"--homedir={folder}", "--kill", "gpg-agent"], capture_output=True)


@contextmanager
def _passphrase_pipe(settings: Decrypt) -> Iterator[int]:
    """So that it is neither on a command line nor on the disk."""
    passphrase = _secret(settings.passphrase_env)[:1000].rstrip(b"\r\n")
    reading, writing = os.pipe()
    try:
        with open(writing, "wb") as pipe:  # noqa: PTH123
            pipe.write(passphrase + b"\n")
        yield reading
    finally:
        os.close(reading)


def _secret(variable: str | None) -> bytes:
    if variable and not os.environ.get(variable):
        raise ConfigError(f"`decrypt` needs the variable {variable}, which the loader does not have")
    return os.fsencode(os.environ[variable]) if variable else b""

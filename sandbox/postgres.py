"""The system's PostgreSQL, run from a private data folder."""

import os
import pwd
import secrets
import shutil
import signal
import stat
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from sandbox.processes import LOOPBACK, ProcessGroup, SandboxError, free_port

# Debian and Homebrew keep the server's programs off the PATH, as do PostgreSQL's own RPMs.
_INSTALL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)
_NOT_DURABLE = ("--fsync=off", "--full_page_writes=off", "--synchronous_commit=off", "--autovacuum=off")


def find_programs() -> Path | None:
    """The folder that holds `initdb` and `postgres`, if PostgreSQL's server is installed."""
    if on_path := shutil.which("postgres"):
        return Path(on_path).resolve().parent
    servers = (server for folder in _INSTALL_FOLDERS for server in Path("/").glob(f"{folder}/postgres"))
    return max((server.parent for server in servers), default=None)


class Postgres:
    """A new, empty server for the length of a `with` block. Its log stays in `folder`; its data does not.

    Unless it is `durable`, it never waits for the disk, so it is not for crashing or for timing.
    """

    def __init__(self, folder: Path, durable: bool = True) -> None:
        self._durable = durable
        self.folder = folder.resolve()
        self.port = free_port()
        self._password = secrets.token_hex(16)
        # PostgreSQL refuses to run as root.
        self._account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    def __enter__(self) -> "Postgres":
        programs = find_programs()
        if programs is None:
            raise SandboxError("PostgreSQL's server is not installed. Run `make setup`.")
        self._programs = programs
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            self._home = self._make_home()
            cleanup.callback(shutil.rmtree, self._home)
            self._initialise()
            self._server = self._launch()
            cleanup.callback(lambda: self._server.stop())  # Looked up late: `restart` replaces it.
            self._server.wait_until(self._accepts_connections, "PostgreSQL to start")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://postgres:{self._password}@{LOOPBACK}:{self.port}/{database}"

    def create_database(self, name: str) -> str:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def restart(self, crash: bool = False) -> None:
        """Drop every connection, and come back on the same port. After a crash, by replaying the log."""
        self._server.stop(signal.SIGQUIT if crash else None)
        self._server = self._launch()
        self._server.wait_until(self._accepts_connections, "PostgreSQL to restart")

    def _make_home(self) -> Path:
        # Under root, `folder` is often somewhere that no other account may enter, such as /root.
        reachable = self._account is None or all(
            folder.stat().st_mode & stat.S_IXOTH for folder in (self.folder, *self.folder.parents)
        )
        home = Path(tempfile.mkdtemp(prefix="postgres-", dir=self.folder if reachable else "/tmp"))
        self._hand_over(home)
        return home

    def _hand_over(self, path: Path) -> None:
        if self._account:
            os.chown(path, self._account.pw_uid, self._account.pw_gid)

    def _initialise(self) -> None:
        password_file = self._home / "password"
        password_file.write_text(self._password)
        self._hand_over(password_file)
        options = ["--username=postgres", "--auth=scram-sha-256", f"--pwfile={password_file}"]
        with self._run("initdb", *options, "--encoding=UTF8", "--locale=C", "--no-sync") as initdb:
            initdb.wait_for_success()

    def _launch(self) -> ProcessGroup:
        return self._run(
            "postgres",
            f"--listen_addresses={LOOPBACK}",
            f"--port={self.port}",
            "--unix_socket_directories=",
            "--max_connections=200",
            "--timezone=UTC",
            *(() if self._durable else _NOT_DURABLE),
        )

    def _run(self, program: str, *options: str) -> ProcessGroup:
        account: dict[str, Any] = {}
        if self._account:
            account = {"user": self._account.pw_uid, "group": self._account.pw_gid, "extra_groups": []}
        return ProcessGroup(
            [self._programs / program, "-D", self._home / "data", *options],
            self.folder / f"{program}.log",
            stop_signal=signal.SIGINT,  # "Fast" shutdown, which does not wait for clients to leave.
            cwd=self._home,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            **account,
        )

    def _accepts_connections(self) -> bool:
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


if __name__ == "__main__":
    # The Makefile asks this before it installs PostgreSQL.
    raise SystemExit(find_programs() is None)

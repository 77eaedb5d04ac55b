"""Start servers, wait for them, and leave nothing running."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

LOOPBACK = "127.0.0.1"

T = TypeVar("T")


class SandboxError(Exception):
    """A server did not start, or something awaited did not happen."""


def free_port() -> int:
    """A port that the system gives to nobody else for a minute, although a server can ask for it by number."""
    with socket.create_server((LOOPBACK, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()  # The end that closes first holds its port, in TIME_WAIT.
        return int(listener.getsockname()[1])


def is_listening(port: int, host: str = LOOPBACK) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def wait_until(check: Callable[[], T | None], what: str, timeout: float = 60, interval: float = 0.1) -> T:
    """Poll `check` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise SandboxError(f"Waited {timeout:g} s for {what}.")
        time.sleep(interval)
    return result


class ProcessGroup:
    """A command and everything it starts, from construction until `stop()` or the end of a `with` block.

    It has a session of its own, so Ctrl-C reaches only its owner, who stops the servers in the right order.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        stop_signal: signal.Signals = signal.SIGTERM,
        grace: float = 15,
        **popen_options: Any,
    ) -> None:
        self._log = log
        self._stop_signal = stop_signal
        self._grace = grace
        with log.open("ab") as output:
            self._leader = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **popen_options,
            )

    def __enter__(self) -> "ProcessGroup":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def check_running(self) -> None:
        if self._leader.poll() is not None:
            raise self._failure()

    def wait_until(self, check: Callable[[], T | None], what: str, timeout: float = 60) -> T:
        """Like the function `wait_until`, but fail at once, with the log, if the command ends."""

        def check_while_running() -> T | None:
            self.check_running()
            return check()

        return wait_until(check_while_running, what, timeout)

    def wait_for_success(self) -> None:
        if self._leader.wait() != 0:
            raise self._failure()

    def stop(self, stop_signal: signal.Signals | None = None) -> None:
        """Ask the command to end, then kill whatever is left of it."""
        descendants = self._descendants()  # Some leave the group, and cannot be traced once orphaned.
        try:
            self._leader.send_signal(stop_signal or self._stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self._leader.wait(self._grace)
        finally:
            descendants += self._descendants()
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
                os.killpg(self._leader.pid, signal.SIGKILL)
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._leader.wait()

    def _descendants(self) -> list[psutil.Process]:
        if self._leader.poll() is not None:
            return []
        return psutil.Process(self._leader.pid).children(recursive=True)

    def _failure(self) -> SandboxError:
        last_lines = "\n".join(self._log.read_text(errors="replace").splitlines()[-20:])
        return SandboxError(
            f"{self._log.stem} ended with exit code {self._leader.returncode}. "
            f"The end of {self._log}:\n{last_lines}"
        )

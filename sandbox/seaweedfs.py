"""SeaweedFS: an S3 that shares no code with moto, and checks signatures."""

import os
import shutil
import signal
import socket
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from sandbox.processes import ProcessGroup, SandboxError, free_port, is_listening
from sandbox.s3 import MotoServer
from sandbox.s3_proxy import Request, S3Proxy

_SERVICES = ("master", "volume", "filer")


def find_program() -> str | None:
    """On the PATH, or where `make setup` or `tests/cluster/minicluster tools` put it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folders = [
        os.environ.get("PATH", ""),
        Path(__file__).parents[1] / ".tools/seaweedfs/bin",
        Path(os.environ.get("MINICLUSTER_HOME") or cache / "minicluster") / "bin",
    ]
    return shutil.which("weed", path=os.pathsep.join(map(str, folders)))


class _OneCommitAtATime(S3Proxy):
    """The catalog of SeaweedFS 4.18 checks a commit and then makes it, with no lock between. Racing commits all win."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(endpoint, self._take_a_turn)
        self._turn, self._own = threading.Lock(), threading.local()

    def relay(self, client: socket.socket, server: socket.socket) -> None:
        with ExitStack() as self._own.cleanup:
            super().relay(client, server)

    def _take_a_turn(self, request: Request) -> None:
        if request.method == "POST":
            self._own.cleanup.enter_context(self._turn)


class SeaweedFS(MotoServer):
    """An empty S3 for the length of a `with` block, used as moto's is. It can have an Iceberg REST catalog too."""

    def __init__(self, with_catalog: bool = False) -> None:
        super().__init__()
        self._catalog_port = free_port() if with_catalog else 0
        self.catalog_url = f"http://{self.host}:{self._catalog_port}"

    def __enter__(self) -> "SeaweedFS":
        if not (program := find_program()):
            raise SandboxError("SeaweedFS is not installed. Put `weed` on the PATH.")
        with ExitStack() as cleanup:
            home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="seaweedfs-")))
            server = ProcessGroup(
                [program, "server", *self._options(home)],
                home / "seaweedfs.log",
                stop_signal=signal.SIGKILL,  # Its data goes with it, and a clean stop is slow.
                cwd=home,
                env={"PATH": os.defpath, **self.environment},  # It takes these keys for its administrator's.
            )
            cleanup.enter_context(server)
            server.wait_until(self._answers, "SeaweedFS to start", timeout=180)
            if self._catalog_port:
                self.catalog_url = cleanup.enter_context(_OneCommitAtATime(self.catalog_url)).endpoint
            self._cleanup = cleanup.pop_all()
        return self

    def create_table_bucket(self, name: str) -> None:
        keys = (self.environment[f"AWS_{it}"] for it in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
        session: Any = boto3.Session(
            next(keys), next(keys), region_name=self.environment["AWS_DEFAULT_REGION"]
        )
        session.client("s3tables", endpoint_url=self.endpoint).create_table_bucket(name=name)

    def _options(self, home: Path) -> list[str]:
        return [
            *(f"-dir={home}", f"-ip={self.host}", f"-ip.bind={self.host}", "-master.telemetry=false"),
            *("-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32"),
            *(
                "-s3",
                f"-s3.port={self.port}",
                f"-s3.port.grpc={free_port()}",
                f"-s3.port.iceberg={self._catalog_port}",
            ),
            *(f"-{service}.localSocket={home}/{service}.sock" for service in ("filer", "s3")),
            *(f"-{service}.{port}={free_port()}" for service in _SERVICES for port in ("port", "port.grpc")),
        ]

    def _answers(self) -> bool:
        try:
            return is_listening(self.port, self.host) and "Buckets" in self.client().list_buckets()
        except (BotoCoreError, ClientError):
            return False


if __name__ == "__main__":
    # The Makefile asks this before it installs SeaweedFS.
    raise SystemExit(find_program() is None)

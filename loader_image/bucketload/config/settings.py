"""The loader's settings, each from an environment variable named `BUCKETLOAD_<NAME>`."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bucketload.errors import ConfigError


class LoaderSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BUCKETLOAD_", env_ignore_empty=True, frozen=True)

    warehouse_url: SecretStr = SecretStr("")
    """The PostgreSQL database that holds the ledger, and the tables of sources that name no destination."""
    lock_seconds: float = Field(default=30, ge=0.01, le=1_000_000)
    """How long to wait for a lock before looking for a frozen loader that holds it."""
    scratch_mb: float = Field(default=0, ge=0, le=1e12)
    """The size of the scratch disk, or 0 to ask the disk. A pod sees its node's disk, and not its own share."""
    connections: float = Field(default=2, ge=1, le=1000)
    """The most files to work on at once, each with a connection of its own."""
    file_pages: str | None = None
    """The address of the UI's page for a file, without the file's id. Airflow gives it to its loaders."""

    @classmethod
    def read(cls) -> Self:
        """Read the settings from the environment. Raises ConfigError if one is not valid."""
        try:
            return cls()
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            least, most = cls.model_fields[name].metadata
            # The error is left out because it quotes the value, and a URL could have been put there by mistake.
            raise ConfigError(
                f"BUCKETLOAD_{name.upper()} must be a number from {least.ge} to {most.le:,.0f}, without a unit"
            ) from None

    @property
    def threads(self) -> int:
        """How many files to load at once.

        It is at most one more than the cores, as one thread can wait on the warehouse while the others compute.
        """
        return min(int(self.connections), _cpus() + 1)


@cache
def _cpus() -> int:
    with suppress(OSError, ValueError):  # A pod sees all of its node's cores, whatever its limit.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    return os.cpu_count() or 1

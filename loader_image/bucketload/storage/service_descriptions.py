"""botocore's descriptions of AWS's services. Reading them is most of the work of making a client."""

import gzip
import os
from functools import cache
from pathlib import Path
from typing import Any

from botocore.loaders import JSONFileLoader, Loader
from pydantic_core import from_json


class _QuickFileLoader(JSONFileLoader):
    def load_file(self, file_path: str) -> Any:
        """botocore's own makes an OrderedDict of every object, which takes three times as long."""
        if (plain := Path(f"{file_path}.json")).is_file():
            return from_json(plain.read_bytes())
        packed = Path(f"{file_path}.json.gz")
        return from_json(gzip.decompress(packed.read_bytes())) if packed.is_file() else None


@cache
def loader() -> Loader:
    """It remembers what it has read, so all clients share it."""
    paths = os.environ.get("AWS_DATA_PATH", "").split(os.pathsep)
    return Loader(list(filter(None, paths)), _QuickFileLoader())


def preload() -> None:
    """Read those of S3 now, so that processes forked from this one need not."""
    for name in ("endpoints", "partitions"):
        loader().load_data_with_path(name)
    for name in ("service-2", "endpoint-rule-set-1"):
        loader().load_service_model("s3", name, api_version=None)

"""What an S3 key says about its object: whether it is data, and whether it belongs to a source."""

import re
from pathlib import PurePosixPath

from wcmatch import glob

from bucketload.config import Source

_COMPRESSED = re.compile(r"\.(gz|gzip|zst|zstd|bz2|zip)$", re.IGNORECASE)
_NOT_DATA = re.compile(
    r"(^|/)(_(?![^/]*=[^/]*/)|\.|~\$)|(^|/|_\$folder\$|\.(part|partial|filepart|tmp|crdownload))\Z",
    re.IGNORECASE,
)
_TABLE_LOG = re.compile(r"(^|/)(_delta_log/|metadata/[^/]*\.metadata\.json\Z|\.hoodie/)")
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.MATCHBASE | glob.DOTGLOB | glob.FORCEUNIX


def is_data(relative_key: str) -> bool:
    """Whether a key may be data.

    Hidden files and folders, folder markers and unfinished uploads are not. A partition such as `_dt=1/` does not
    count as hidden.
    """
    return not _NOT_DATA.search(relative_key)


def is_table_log(relative_key: str) -> bool:
    """Whether the key shows its folder to be a Delta, Iceberg or Hudi table."""
    return bool(_TABLE_LOG.search(relative_key))


def is_compressed(key: str) -> bool:
    return bool(_COMPRESSED.search(key))


def is_zip(key: str) -> bool:
    return key.lower().endswith(".zip")


def extension(key: str) -> str:
    """Return the extension before that of any compression: `.csv` for `a.CSV.gz`."""
    return PurePosixPath(_COMPRESSED.sub("", key)).suffix.lower()


class Selection:
    """The keys that belong to a source."""

    def __init__(self, source: Source) -> None:
        self._include = glob.compile(source.include, flags=_GLOB)
        self._exclude = glob.compile(source.exclude, flags=_GLOB)
        self._marker = source.marker if source.by_folder else None

    def is_marker(self, relative_key: str) -> bool:
        """Whether a key is the marker of a folder that the source loads."""
        folder, _, name = relative_key.rpartition("/")
        return name == self._marker and (
            not folder or (is_data(folder) and not self.excludes(f"{folder}/part"))
        )

    def excludes(self, relative_key: str) -> bool:
        return self._exclude.match(relative_key)

    def __contains__(self, relative_key: str) -> bool:
        return is_data(relative_key) and self._include.match(relative_key) and not self.excludes(relative_key)

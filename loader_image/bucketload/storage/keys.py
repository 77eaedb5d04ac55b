"""What an S3 key says about its object: whether it is data, and whether it belongs to a source."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from bucketload.config import Source

_COMPRESSION, _ENCRYPTION = "gz|gzip|zst|zstd|bz2|xz", "pgp|gpg|asc"
_WRAPPINGS = rf"(\.({_COMPRESSION}|{_ENCRYPTION}))*\Z"
_PACKED = re.compile(rf"(?i)(\.({_COMPRESSION}|{_ENCRYPTION}|zip|tgz|tbz2?|txz))+\Z")
_ENCRYPTED = re.compile(rf"(?i)\.({_ENCRYPTION}){_WRAPPINGS}")
_ZIP = re.compile(rf"(?i)\.zip{_WRAPPINGS}")
_TAR = re.compile(rf"(?i)\.(tar|tgz|tbz2?|txz){_WRAPPINGS}")
_NOT_DATA = re.compile(
    r"(^|/)(_(?![^/]*=[^/]*/|_NULL__/)|\.|~\$)|(^|/|_\$folder\$|\.(part|partial|filepart|tmp|crdownload))\Z",
    re.IGNORECASE,
)
_TABLE_LOG = re.compile(r"(^|/)(_delta_log/|metadata/[^/]*\.metadata\.json\Z|\.hoodie/)")


def is_data(relative_key: str) -> bool:
    """Whether a key may be data.

    Hidden files and folders, folder markers and unfinished uploads are not. A partition such as `_dt=1/` does not
    count as hidden, and nor does Snowflake's `__NULL__/`.
    """
    return not _NOT_DATA.search(relative_key)


def is_table_log(relative_key: str) -> bool:
    """Whether the key shows its folder to be a Delta, Iceberg or Hudi table."""
    return bool(_TABLE_LOG.search(relative_key))


def is_packed(key: str) -> bool:
    return bool(_PACKED.search(key))


def is_encrypted(key: str) -> bool:
    return bool(_ENCRYPTED.search(key))


def is_zip(key: str) -> bool:
    return bool(_ZIP.search(key))


def is_archive(key: str) -> bool:
    return is_zip(key) or bool(_TAR.search(key))


def extension(key: str) -> str:
    """Return the extension before those of any compression or encryption: `.csv` for `a.CSV.gz.pgp`."""
    return PurePosixPath(_PACKED.sub("", key)).suffix.lower()


def matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Make a test of whether a name matches one of the globs. One without a slash matches at any depth."""
    from wcmatch import glob  # A pod seldom needs it.

    return glob.compile(
        globs, flags=glob.GLOBSTAR | glob.BRACE | glob.MATCHBASE | glob.DOTGLOB | glob.FORCEUNIX
    ).match


class Selection:
    """The keys that belong to a source."""

    def __init__(self, source: Source) -> None:
        self._is_included = matcher(source.include)
        self._is_excluded = matcher(source.exclude)
        self._is_named_as_manifest = matcher(source.manifest.name if source.manifest else [])
        self._marker = source.marker if source.by_folder else None

    def is_marker(self, relative_key: str) -> bool:
        """Whether a key is the marker of a folder that the source loads."""
        folder, _, name = relative_key.rpartition("/")
        return name == self._marker and (
            not folder or (is_data(folder) and not self.excludes(f"{folder}/part"))
        )

    def is_manifest(self, relative_key: str) -> bool:
        """Whether a key is a manifest that the source loads. Its own name may start with an underscore."""
        folder = relative_key.rpartition("/")[0]
        is_visible = not folder or is_data(f"{folder}/manifest")
        is_chosen = self._is_included(relative_key) and not self.excludes(relative_key)
        return is_visible and is_chosen and self._is_named_as_manifest(relative_key)

    def excludes(self, relative_key: str) -> bool:
        return self._is_excluded(relative_key)

    def __contains__(self, relative_key: str) -> bool:
        return is_data(relative_key) and self._is_included(relative_key) and not self.excludes(relative_key)

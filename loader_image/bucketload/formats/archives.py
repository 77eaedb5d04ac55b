"""Goes through the files of a zip or a tar, and chooses those to load."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from typing import IO, Any, Self

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import listed, quote
from bucketload.formats import unsupported
from bucketload.formats.registry import format_of
from bucketload.formats.streams import damage_as_bad_file
from bucketload.storage import keys
from bucketload.storage.unpacking import UnpackBudget

MAX_MEMBERS = 10_000

_MAX_HEADER_BYTES = 1 << 20  # of a tar's long names and attributes, which are read whole
_EXTENDED_HEADERS = (b"x", b"g", b"X", tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_ZEROS, _NOTHING = tarfile.EOFHeaderError, tarfile.EmptyHeaderError  # type: ignore[attr-defined]
_SYSTEM_FILES = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$|~\$|Thumbs\.db$|desktop\.ini$)")

Files = Iterator[tuple[str, IO[bytes]]]


class Choice:
    """Decides which of one archive's files load. The others' names are added to `left_out`."""

    def __init__(self, source: Source, left_out: list[str]) -> None:
        self._source, self._left_out = source, left_out
        self._selection, self._is_member = keys.Selection(source), keys.matcher(source.archive.members)
        self._is_hidden_member = keys.matcher([it for it in source.archive.members if not keys.is_data(it)])
        self._count = 0
        self._chosen: set[str] = set()

    def takes(self, name: str, size: int, is_link: bool = False) -> bool:
        """Raises BadFile if the file is to be loaded, and cannot be."""
        self._count += 1
        if self._count > MAX_MEMBERS:
            raise BadFile(Kind.LIMIT, f"it holds more than {MAX_MEMBERS:,} files, the limit")
        name, globs = name.removeprefix("./"), self._source.archive.members
        if _SYSTEM_FILES.search(name) or name.endswith("/"):
            return False
        if keys.is_table_log(name) and not self._selection.excludes(name):
            problem = "it holds a Delta, Iceberg or Hudi table, whose files include deleted rows"
            raise BadFile(Kind.FORMAT, problem, remedy="Export the table to plain files")
        is_visible = keys.is_data(name) or self._is_hidden_member(name)
        is_wanted = is_visible and (not globs or self._is_member(name)) and not self._selection.excludes(name)
        lacks_trailer = self._source.trailer and format_of(name, self._source)
        if not size and not is_link and not lacks_trailer:
            self._chosen |= {name} if is_wanted else set()
            return False
        if not is_wanted:
            self._left_out.append(name)
            return False
        if what := self._obstacle(name, is_link):
            remedy = "To load the rest, leave it out with `exclude`, or name them in `archive.members`"
            raise BadFile(Kind.FORMAT, f"it holds {quote(name)}, which is {what}", remedy=remedy)
        self._chosen.add(name)
        return True

    def check_found_some(self) -> None:
        if (globs := self._source.archive.members) and not self._chosen:
            has = f", only {listed(map(quote, self._left_out))}" if self._left_out else ""
            problem = f"it has no file that matches `archive.members: {listed(map(quote, globs))}`{has}"
            raise BadFile(Kind.PLACE_OF_ROWS, problem, remedy="Check that, or `exclude` the archive")

    def _obstacle(self, name: str, is_link: bool) -> str | None:
        if is_link:
            return "only a link"
        if name in self._chosen:
            return "there twice, perhaps in two versions"
        if keys.is_archive(name):
            return "another zip" if keys.is_zip(name) else "another archive"
        return None if format_of(name, self._source) else unsupported.by_name(name, self._source)


def files_in_zip(stream: IO[bytes], choice: Choice, budget: UnpackBudget) -> Files:
    with damage_as_bad_file(), zipfile.ZipFile(stream) as archive:
        entries = [it for it in archive.infolist() if choice.takes(it.filename, it.file_size)]
        budget.spend(sum(it.file_size for it in entries))
        if any(it.flag_bits & 1 for it in entries):
            raise unsupported.password_error()
        for entry in entries:
            with archive.open(entry) as packed:
                yield entry.filename, packed


def files_in_tar(stream: IO[bytes], choice: Choice, budget: UnpackBudget) -> Files:
    """It reads to the very end, so that it sees any checksum there, and any tar that was joined on."""

    class Header(tarfile.TarInfo):
        """`tarfile` takes a damaged header for the archive's end, or skips it."""

        is_after_end = False

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            try:
                header = super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                # The end is blocks of zeros, and then nothing.
                cls.is_after_end |= isinstance(error, _ZEROS)
                if cls.is_after_end and isinstance(error, _ZEROS | _NOTHING):
                    raise
                raise tarfile.ReadError("a header is wrong or missing") from error
            cls.is_after_end = False
            return header

        def _proc_member(self, archive: tarfile.TarFile) -> Any:
            if self.type in _EXTENDED_HEADERS and self.size > _MAX_HEADER_BYTES:
                raise tarfile.ReadError("a header is too long")
            return super()._proc_member(archive)  # type: ignore[misc]

    with (
        damage_as_bad_file(),
        tarfile.open(fileobj=stream, mode="r|", tarinfo=Header, ignore_zeros=True) as archive,
    ):
        for entry in archive:
            name = f"{entry.name}/" if entry.isdir() else entry.name
            if choice.takes(name, entry.size, is_link=not entry.isfile()):
                budget.spend(entry.size)
                packed = archive.extractfile(entry)
                assert packed
                yield entry.name, packed

"""`delivery: manifest`: what a manifest says, and whether its files are so."""

import base64
import io
import json
import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bucketload.config import Manifest, Source
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import listed, plural, printable, quote
from bucketload.schema.names import match_key
from bucketload.storage.folders import folder_of
from bucketload.storage.s3 import S3, Part, split_uri

MAX_MANIFEST_BYTES = 16 << 20

_SPACE = re.compile(r"\s*")
_SEND_AGAIN = "Have that file or the manifest sent again"


@dataclass(frozen=True)
class ListedFile:
    """What a manifest says of one file."""

    name: str
    size: int | None = None
    rows: int | None = None
    md5: str | None = None

    def check_bytes(self, size: int, md5: bytes | None) -> None:
        if self.size not in (None, size):
            raise self._differs(f"has {plural(size, 'byte')}, and the manifest says {self.size:,}")
        if self.md5 and md5 and self.md5.lower() != md5.hex() and self.md5 != base64.b64encode(md5).decode():
            raise self._differs("does not have the MD5 that the manifest says")

    def checked_rows(self, rows: int, has_header: bool) -> int:
        """Return the rows as the manifest counts them. Redshift counts a header, but then also gives the size."""
        if self.rows is None or self.rows == rows:
            return rows
        if has_header and self.size and self.rows == rows + 1:
            return self.rows
        raise self._differs(f"has {plural(rows, 'row')}, and the manifest says {self.rows:,}")

    def _differs(self, how: str) -> BadFile:
        return BadFile(Kind.MANIFEST, f"{printable(self.name)} {how}", remedy=_SEND_AGAIN)


@dataclass(frozen=True)
class Contents:
    files: dict[str, ListedFile]
    """By URI, in the manifest's order."""
    columns: list[str]
    total_rows: int | None

    def check_total(self, rows: int) -> None:
        if self.total_rows not in (None, rows):
            problem = f"its files have {plural(rows, 'row')}, and it says {self.total_rows:,}"
            raise BadFile(Kind.MANIFEST, problem, remedy="Have the delivery sent again")


def read(
    manifest: Part, source: Source, s3: S3, present: Container[str], planned: Sequence[str] = ()
) -> Contents:
    """Download and parse a manifest. Raises BadFile.

    `present` has the URIs that exist. `planned` has those that its names stood for when it was listed.
    """
    if manifest.size > MAX_MANIFEST_BYTES:
        problem = f"it is past the limit of {MAX_MANIFEST_BYTES >> 20} MB for a manifest"
        raise BadFile(Kind.LIMIT, problem, remedy="If it is data, check `manifest.name`")
    s3.download(manifest.key, manifest.etag, data := io.BytesIO())
    return _parse(data.getvalue(), manifest.key, source, present, planned)


def _parse(
    data: bytes, uri: str, source: Source, present: Container[str], planned: Sequence[str]
) -> Contents:
    assert source.manifest
    try:
        text = data.decode(json.detect_encoding(data))
        files, columns, total = (
            _from_json(text, source.manifest) if source.manifest.files else _from_lines(text)
        )
        "".join((*columns, *(it.name for it in files))).encode()  # JSON can spell half of a surrogate pair.
    except (ValueError, RecursionError) as error:
        problem = f"it cannot be read as a manifest ({getattr(error, 'msg', type(error).__name__)})"
        raise BadFile(Kind.MANIFEST, problem, remedy="Have it sent again, or check `manifest`") from error
    by_uri: dict[str, ListedFile] = {}
    names = [_after_the_move(it.name, source) for it in files]
    uris = list(_uris(names, uri, source, present))
    if len(planned) == len(uris) and all(
        map(str.endswith, uris, (it.removeprefix(source.path) for it in planned))
    ):
        uris = list(planned)  # Its source may have moved since it was written.
    for file, own in zip(files, uris, strict=True):
        if not own.startswith(source.path) or ".." in own.split("/") or "\0" in own:
            problem = f"it lists {quote(file.name, 200)}, which is outside the source's `path`"
            raise BadFile(Kind.MANIFEST, problem, remedy="If that is right, make `path` a folder above both")
        if own == uri or by_uri.setdefault(own, file) is not file:
            problem = f"it lists {'itself' if own == uri else f'{quote(file.name, 200)} twice'}"
            raise BadFile(Kind.MANIFEST, problem, remedy="Have it sent again")
    return Contents(by_uri, columns, total)


def _from_lines(text: str) -> tuple[list[ListedFile], list[str], None]:
    if text.lstrip().startswith(("{", "[")):
        if isinstance(names := next(_documents(text)), list) and all(isinstance(it, str) for it in names):
            return list(map(ListedFile, names)), [], None
        problem = "it is JSON, and `manifest.files` does not say where it lists its files"
        raise BadFile(Kind.MANIFEST, problem, remedy="Set that to a dotted path, such as entries.url")
    return [ListedFile(line.strip()) for line in text.splitlines() if line.strip()], [], None


def _from_json(text: str, settings: Manifest) -> tuple[list[ListedFile], list[str], int | None]:
    documents = list(_documents(text))
    found = next(
        (it for path in settings.files if (it := list(_values_at(documents, path.split("."))))), None
    )
    if found is None or any(not isinstance(name, str | list) or name == "" for name, _ in found):
        problem = f"it has no list of files at `manifest.files: {listed(settings.files)}`"
        raise BadFile(Kind.MANIFEST, problem, remedy="Check that, or `exclude` it")
    found = [(name, owner) for name, owner in found if name != []]
    files = [
        ListedFile(
            name, _count(owner, settings.size), _count(owner, settings.rows), _md5(owner, settings.md5)
        )
        for name, owner in found
    ]
    names = (it for path in settings.columns for it, _ in _values_at(documents, path.split(".")) if it)
    columns = list(map(str, names))
    if len(columns) == 1:
        columns = [name.strip() for name in columns[0].split(",")]
    return files, columns, _count(documents[0], settings.rows) if len(documents) == 1 else None


def _documents(text: str) -> Iterator[Any]:
    """There is one, or as in DynamoDB's manifests, one on each line."""
    at, decoder = 0, json.JSONDecoder()
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        document, at = decoder.raw_decode(text, space.end())
        yield document


def _values_at(value: Any, steps: Sequence[str], owner: Any = None) -> Iterator[tuple[Any, Any]]:
    """Yield each value at a path, with the object that has it if that is about it alone. An empty list counts."""
    if isinstance(value, list) and value:
        for item in value:
            if not (found := list(_values_at(item, steps))) and isinstance(item, dict) and owner is not None:
                found = [(None, None)]  # An entry without a key would be a file that is silently left out.
            yield from found
    elif value == [] or not steps:
        yield value, owner
    elif isinstance(value, dict):
        for key, member in value.items():
            if match_key(key) == match_key(steps[0]):
                yield from _values_at(member, steps[1:], value)


def _first_at(owner: Any, paths: Sequence[str]) -> Any:
    found = (value for path in paths for value, parent in _values_at(owner, path.split(".")) if parent)
    return (
        next((it for it in found if isinstance(it, str | int | float)), None)
        if isinstance(owner, dict)
        else None
    )


def _count(owner: Any, paths: Sequence[str]) -> int | None:
    """Other values, such as a size of "1.2 MB", cannot be checked."""
    text = str(_first_at(owner, paths)).removesuffix(".0")
    return int(text) if text.isdecimal() else None


def _md5(owner: Any, paths: Sequence[str]) -> str | None:
    return str(_first_at(owner, paths) or "") or None


def _uris(names: list[str], manifest: str, source: Source, present: Container[str]) -> Iterator[str]:
    """A name is a URI, or a path from the manifest's folder.

    But if one starts as the manifest's own key does, they are all keys. The same goes for its path below the source's.
    """
    bucket = f"s3://{source.bucket}/"

    def starts_alike(root: str) -> bool:
        top = f"{manifest.removeprefix(root).partition('/')[0]}/"
        return any(name.startswith(top) for name in names)

    are_keys = starts_alike(bucket) or any(name.startswith("/") for name in names)
    folder = source.path if starts_alike(source.path) else folder_of(manifest)
    for name in names:
        if "://" in name:
            yield re.sub("^s3[an]://", "s3://", name)
        elif are_keys:  # A key may really start with a slash.
            yield bucket + (name if bucket + name in present else name.removeprefix("/"))
        else:
            yield f"s3://{posixpath.normpath(folder.removeprefix('s3://') + name)}"


def _after_the_move(name: str, source: Source) -> str:
    """A manifest that was copied still lists its files by their old URIs or keys."""
    if not source.moved_from:
        return name
    uri = re.sub("^s3[an]://", "s3://", name)
    for old, new in ((source.moved_from, source.path), (split_uri(source.moved_from)[1], source.prefix)):
        is_new_already = len(new) > len(old) and uri.startswith(new)
        if old and uri.startswith(old) and not is_new_already:
            return source.path + uri.removeprefix(old)
    return name

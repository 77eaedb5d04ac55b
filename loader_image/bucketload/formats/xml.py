"""Reads XML, one element at a time. A row's attributes and children are its keys, as if it were JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, tostring
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from bucketload.config import Source
from bucketload.config.drops import ANY_KEY
from bucketload.errors import BadFile
from bucketload.errors.causes import Kind, suggest
from bucketload.errors.wording import quote
from bucketload.formats.chunk import Chunk, Fault, beside_the_rows
from bucketload.formats.containers import Member
from bucketload.formats.json.rows import chunks_of
from bucketload.formats.json.scanner import ScannedRow
from bucketload.formats.json.values import MAX_DEPTH, TOO_DEEP
from bucketload.formats.streams import RowByRowStream
from bucketload.schema.names import match_key, path_below

MAX_ROW_ELEMENTS = 200_000
_SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"  # These attributes are about the markup.
_MOST_NAMED = 100
_SAMPLE_ELEMENTS = 5000

Pairs = tuple[tuple[str, Any], ...]


def read_xml(file: Member, source: Source, block_bytes: int) -> Iterator[Chunk]:
    document = _Document(file.stream, source)
    try:
        for chunk in chunks_of(document.rows(), block_bytes // 4):
            yield replace(chunk, unit="row", strings_are_untyped=True)
    except DefusedXmlException as error:
        problem = "it defines entities of its own, which could expand without end or read other files"
        raise BadFile(Kind.FORMAT, problem, remedy="Have it written without them") from error
    except (ParseError, ValueError, LookupError) as error:
        raise BadFile(
            Kind.DAMAGED, f"it is not valid XML ({error})", remedy="Fix the file, or send it as UTF-8"
        ) from error
    yield from beside_the_rows(document.skipped)


class _Document:
    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self._stream, self._settings = RowByRowStream(stream), source.xml
        self._lists = set(map(match_key, source.xml.lists))
        self._dropped = [tuple(map(_step, it[-2:])) for it in source.dropped_fields if len(it) > 1]
        self.skipped: dict[str, None] = {}

    def rows(self) -> Iterator[ScannedRow]:
        if not self._settings.records:
            raise self._no_rows_error(
                self._sample_paths(), "it is XML, and `xml.records` does not say which element is a row"
            )
        steps = self._settings.records.split(".")
        others: Counter[str] = Counter()
        count, has_empty_parent = 0, False
        for path, element in self._elements(steps):
            if _ends_with(path, steps):
                count += 1
                yield ScannedRow(self._row(element), count, tostring(element, "unicode").strip())
                continue
            has_text, name = bool((element.text or "").strip()), ".".join(path)
            if _ends_with(path, steps[-1:]) and (
                has_text or element.attrib or any(it.startswith(f"{name}.") for it in others)
            ):
                advice = suggest("xml", "if those are rows too", records=steps[-1])
                raise BadFile(Kind.PLACE_OF_ROWS, f"it has {quote(name)}, outside `xml.records`", advice)
            if _ends_with(path, steps[:-1]) if len(steps) > 1 else len(path) == 1:
                has_empty_parent |= not has_text and not any(it.startswith(f"{name}.") for it in others)
            if len(others) < _MOST_NAMED or name in others:
                others[name] += 1
            if len(self.skipped) < _MOST_NAMED:
                self.skipped |= dict.fromkeys(f"{path[-1]}.{key}" for key, _ in _attributes(element))
                self.skipped |= {path[-1]: None} if has_text else {}
        if not count and not has_empty_parent:  # Otherwise it is an export without rows.
            raise self._no_rows_error(others, f"it has no element {quote(self._settings.records)}")

    def _elements(self, steps: list[str]) -> Iterator[tuple[list[str], Element]]:
        """Yield each row whole, and each element outside the rows without its children. Each is then discarded."""
        parents: list[Element] = []
        path: list[str] = []
        depth_in_row = size = 0
        for event, element in iterparse(self._stream, ("start", "end")):
            if event == "start":
                if depth_in_row:
                    depth_in_row += 1
                else:
                    parents.append(element)
                    path.append(_local(element.tag))
                    depth_in_row, size = int(bool(steps) and _ends_with(path, steps)), 0
                if (size := size + 1) > MAX_ROW_ELEMENTS:
                    raise BadFile(Kind.LIMIT, f"a row has more than {MAX_ROW_ELEMENTS:,} elements, the limit")
                if len(path) + depth_in_row > MAX_DEPTH:
                    raise BadFile(Kind.LIMIT, TOO_DEEP)
                continue
            if depth_in_row := max(depth_in_row - 1, 0):
                continue
            element.tail = None
            yield path, element
            self._stream.start_next_row()
            path.pop()
            parents.pop()
            if parents:
                parents[-1].remove(element)

    def _sample_paths(self) -> Counter[str]:
        paths: Counter[str] = Counter()
        for path, _ in self._elements([]):
            paths.update([".".join(path)])
            if paths.total() == _SAMPLE_ELEMENTS:
                break
        return paths

    def _no_rows_error(self, paths: Counter[str], problem: str) -> BadFile:
        """Suggest the outermost elements that repeat, or else those below the root."""
        inner = [path for path in paths if "." in path]
        likeliest = sorted(inner, key=lambda path: (paths[path] < 2, path.count("."), -paths[path]))[:2]
        choices = (suggest("xml", "if those are its rows", records=path) for path in likeliest)
        return BadFile(
            Kind.PLACE_OF_ROWS, problem, *choices, remedy="If it is not data, leave it out with `exclude`"
        )

    def _row(self, element: Element) -> Pairs | Fault:
        name = _local(element.tag)
        return (
            self._members(element, name)
            if len(element)
            else (*_attributes(element), *_text_as(name, element))
        )

    def _value(self, element: Element) -> Pairs | str | None:
        """An element's children and attributes. Without children, only its text."""
        if not len(element):
            return element.text if _text_as("", element) else None
        # Prose with markup in it is kept as it is written, unless a dropped field would be kept with it.
        if _text_as("", element) and not self._may_have_dropped_field(element):
            return escape(element.text or "") + "".join(tostring(child, "unicode") for child in element)
        return self._members(element, "value")

    def _may_have_dropped_field(self, element: Element) -> bool:
        """It goes by the last two steps of each dropped path."""
        return any(
            parent in (ANY_KEY, _step(inner.tag)) and field in (ANY_KEY, _step(name))
            for parent, field in self._dropped
            for inner in element.iter()
            for name in (*(child.tag for child in inner), *inner.attrib)
        )

    def _members(self, element: Element, key_of_text: str) -> Pairs:
        members: dict[str, list[Element]] = {}
        for child in element:
            members.setdefault(_local(child.tag), []).append(child)
        attributes = ((f"{key}_attribute" if key in members else key, it) for key, it in _attributes(element))
        return (
            *attributes,
            *(pair for key, children in members.items() for pair in self._member(key, children)),
            *_text_as(key_of_text, element),
        )

    def _member(self, key: str, children: list[Element]) -> Pairs:
        if match_key(key) in self._lists:
            return ((key, list(map(self._item, children))),)
        if len(children) > 1:  # If it became a list only where it repeats, queries would miss the other rows.
            advice = suggest("xml", "to make it a list in every row", lists=[*self._settings.lists, key])
            raise BadFile(Kind.COLUMNS, f"a row has the element {quote(key)} more than once", advice)
        if isinstance(value := self._value(children[0]), tuple):
            return ((key, value),)
        return ((key, value), *((f"{key}.{name}", it) for name, it in _attributes(children[0])))

    def _item(self, element: Element) -> Pairs | str | None:
        if isinstance(value := self._value(element), tuple) or not (attributes := _attributes(element)):
            return value
        return (*attributes, ("value", value)) if value else attributes


def _ends_with(path: list[str], steps: list[str]) -> bool:
    return path_below(steps, path[-len(steps) :]) == ()


def _step(name: str) -> str:
    return name if name == ANY_KEY else match_key(_local(name))


def _local(name: str) -> str:
    """A name without its namespace."""
    return name.rpartition("}")[2]


def _attributes(element: Element) -> Pairs:
    return tuple(
        (_local(key), value) for key, value in element.items() if not key.startswith(_SCHEMA_INSTANCE)
    )


def _text_as(key: str, element: Element) -> Pairs:
    """The element's own text, if it has any, between its children too."""
    text = "".join([element.text or "", *(child.tail or "" for child in element)])
    return ((key, text),) if text.strip() else ()

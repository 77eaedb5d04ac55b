"""For a preview: a source for a file that has none, and the source to paste afterwards."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from bucketload.config import Source, presets
from bucketload.errors.causes import SourceKeys, Suggestion
from bucketload.errors.wording import printable
from bucketload.schema.date_formats import formats_like, puts_day_first
from bucketload.schema.names import column_name
from bucketload.schema.reading import Reading

_NAME = "preview"
_ASK_FOR_KEY = "merge_key: id # Check this: it must be the table's primary key.\n"


def source_around(location: str, preset: str | None = None) -> Source:
    """Its folder lies above any partitions, and above the folders that the preset's feed makes."""
    first_below = "|".join(filter(None, ("[^/]+=", preset and presets.read("signs")[preset].get("folder"))))
    folder = re.sub(rf"(?s)(?<!/)/({first_below}).*", "/", f"{location.rpartition('/')[0]}/")
    is_usable = re.fullmatch(r"s3://[\w.-]{3,255}/[^*]*", folder)
    return _bare_source(_NAME, folder if is_usable else "s3://bucket/folder/", preset)


def _bare_source(name: str, path: str, preset: str | None) -> Source:
    """Without a merge key, a feed of changes can only be read as rows to add."""
    mode = {"mode": "append"} if _merges(preset) else {}
    return Source.model_validate({"name": name, "path": path, "preset": preset, **mode})


def _merges(preset: str | None) -> bool:
    return bool(preset and presets.read(preset).get("mode") == "merge")


def source_yaml(
    source: Source, readings: Mapping[str, Reading], applied: Sequence[Suggestion], preset: str | None
) -> str:
    """The source with the advice followed. Unless it has a preset, this file's types and spellings are declared."""
    settings = _beside_preset(source, preset) if preset else _with_declared_columns(source, readings)
    checks = "".join(f"# Check this choice: {printable(str(it))}\n" for it in applied)
    asks = ""
    if _merges(preset) and not source.merge_key:
        asks = _ASK_FOR_KEY if source.name == _NAME else f"mode: {source.mode}\n" * ("mode" not in settings)
    return checks + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True) + asks


def _with_declared_columns(source: Source, readings: Mapping[str, Reading]) -> SourceKeys:
    settings: dict[str, Any] = source.model_dump(exclude_defaults=True, exclude={"name", "columns"})
    if settings.get("table") == f"raw.{source.name}":
        del settings["table"]
    if {reading.spelling.decimal for reading in readings.values()} - {None} == {","}:
        settings.setdefault("csv", {})["decimal"] = ","

    declared = {name: column.model_dump(exclude_defaults=True) for name, column in source.columns.items()}
    for name, reading in readings.items():
        column = declared[column_name(name)] = {
            "type": str(reading.type),
            **declared.pop(column_name(name), {}),
        }
        for format in formats_like(reading.doubtful_date) if reading.doubtful_date else ():
            if puts_day_first(format) == reading.spelling.day_first:
                column["format"] = format
    if declared:
        settings["columns"] = {
            name.title() if name in ("true", "false") else name: it["type"] if list(it) == ["type"] else it
            for name, it in declared.items()
        }
    return settings


def _beside_preset(source: Source, preset: str) -> SourceKeys:
    """Only the keys in which the source differs from its preset."""
    key = {"merge_key": source.merge_key} if source.merge_key else {}
    own = {"path": source.path, "preset": preset, **key}
    is_merge = bool(key) and _merges(preset)
    bare = (
        Source.model_validate({"name": source.name, **own})
        if is_merge
        else _bare_source(source.name, source.path, preset)
    )
    return own | _differences(source.model_dump(), bare.model_dump())


def _differences(own: SourceKeys, others: SourceKeys) -> SourceKeys:
    return {
        key: _differences(it, others.get(key) or {}) if isinstance(it, dict) else it
        for key, it in own.items()
        if it != others.get(key) and (it or key in others)
    }

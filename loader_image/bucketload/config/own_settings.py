"""Settings that a person gives to one version of a file. They may say only how it is read."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from bucketload.config.drops import dropped_name
from bucketload.config.files import explain
from bucketload.config.source import Source
from bucketload.errors import Refused
from bucketload.errors.causes import SourceKeys
from bucketload.errors.wording import printable
from bucketload.schema.names import column_name

Key = tuple[str, ...]

MOST_CHARACTERS = 20_000

_ABOUT_VALUES = {
    "infer_types",
    "max_rejects",
    "null_values",
    "placeholders",
    "timezone",
    "trailer",
    "archive",
}
READING_KEYS = _ABOUT_VALUES | {
    "columns",
    "new_columns",
    "format",
    "csv",
    "json",
    "xml",
    "xlsx",
    "fixed_width",
}
# Within a section or a column, the keys that can give no value to another column, and no column another name.
_LEAVE_COLUMNS_ALONE = {
    *("type", "format", "timezone", "round", "required"),
    *("decimal", "thousands", "null_values", "skip_footer", "skip_below_header", "sheet"),
}


def parse(text: str) -> SourceKeys:
    from bucketload.config.strict_yaml import parse_typed_yaml

    if len(text) > MOST_CHARACTERS:
        raise Refused(f"the settings have more than {MOST_CHARACTERS:,} characters, the limit")
    settings = parse_typed_yaml(text)
    if not settings or not isinstance(settings, dict):
        raise Refused("give some keys of a source, such as `max_rejects: 10`")
    return in_full(settings)


def in_full(settings: SourceKeys) -> SourceKeys:
    """With columns as a source has them, so that each key is merged with its own."""
    if not isinstance(columns := settings.get("columns"), dict):
        return settings
    named = {
        column_name(str(name)): {"type": it} if isinstance(it, str) else it for name, it in columns.items()
    }
    return settings | {"columns": named}


def as_yaml(settings: SourceKeys) -> str:
    import yaml

    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True) if settings else ""


def applied(source: Source, settings: SourceKeys | None) -> Source:
    """The source as it reads that version. Raises Refused if the two do not go together."""
    if not settings:
        return source
    if others := sorted(map(str, settings.keys() - READING_KEYS)):
        keys = ", ".join(sorted(READING_KEYS))
        raise Refused(printable(f"`{others[0]}` cannot be set for one file. These can: {keys}"))
    try:
        changed = source.with_settings(settings)
    except ValidationError as error:
        raise Refused(printable(explain(error))) from error
    for name, column in changed.columns.items():
        if column.drop != source.columns.get(name, source.declared(name)).drop:
            raise Refused(f"`drop` is for the source to say, so it cannot change for the column {name}")
        if (declared := source.declared(name).type) not in (None, column.type):
            raise Refused(
                f"the source declares the column {name} as {declared}. With another type, every later file "
                "would be held, so change the source instead"
            )
    if not {*source.dropped_from_copies} <= {*changed.dropped_from_copies}:
        raise Refused("a dropped column or field would no longer be dropped")
    return changed


def check_hides_the_same(
    source: Source, settings: SourceKeys, suggested: Sequence[SourceKeys], has_erasures: bool
) -> None:
    """Columns are dropped, and people kept out, by name. Under another name or cut otherwise, they would be stored."""
    ignores = source.new_columns == "ignore"
    if not (ignores or has_erasures or any(it.drop for it in source.columns.values())):
        return
    safe = [it for each in suggested for it in _leaves(in_full(each))]
    for key, value in _leaves(settings):
        is_harmless = key[0] in _ABOUT_VALUES or (len(key) > 1 and key[-1] in _LEAVE_COLUMNS_ALONE)
        if key[0] == "fixed_width":
            is_harmless = False
        elif (
            ignores
            and key[0] == "columns"
            and len(key) > 1
            and dropped_name(key[1]) not in source.named_columns
        ):
            is_harmless = is_harmless and any(it[:2] == key[:2] for it, _ in safe)
        renames = key[-1] == "names" or (key[-1] == "header" and value is not True)
        if not is_harmless and (renames or (key, value) not in safe):
            what = "an erased person's rows" if has_erasures else "a column that the source leaves out"
            raise Refused(
                printable(
                    f"with that `{'.'.join(key)}`, {what} could be stored. Set it in the source instead"
                )
            )


def _leaves(settings: dict[Any, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*above, str(name)))
        else:
            yield (*above, str(name)), value

"""Settings that a person gives to one version of a file. They may say only how it is read."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from bucketload.config.files import explain
from bucketload.config.source import Source
from bucketload.errors import Refused
from bucketload.errors.causes import SourceKeys
from bucketload.errors.wording import printable
from bucketload.schema.names import column_name
from bucketload.schema.types import TEXTS, ColumnType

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
        if (
            name in source.order_by
            and not declared
            and column.type
            and ColumnType.parse(column.type).name in TEXTS
        ):
            raise Refused(f"{name} is in `order_by`, and as text 9 would come after 10 in every later file")
    if not {*source.dropped_from_copies} <= {*changed.dropped_from_copies}:
        raise Refused("a dropped column or field would no longer be dropped")
    return changed


def leaves_something_out(source: Source) -> bool:
    return source.new_columns == "ignore" or any(it.drop for it in source.columns.values())


def check_hides_the_same(
    source: Source,
    settings: SourceKeys,
    suggested: Sequence[SourceKeys],
    stored: Collection[str],
    at_fault: Collection[str] = (),
) -> None:
    """Columns are dropped, and people kept out, by name. Under another name or cut otherwise, they would be stored.

    It is for a source that leaves something out, or whose table has erasures. The settings may be about the table's
    columns, and about new ones in which a value is `at_fault`.
    """
    safe = [it for each in suggested for it in _leaves(in_full(each))]
    for key, value in _leaves(settings):
        if key[0] == "columns" and len(key) > 1 and key[1] not in {*stored, *at_fault, *source.named_columns}:
            is_allowed = False
        elif key[0] in _ABOUT_VALUES or (
            key[0] != "fixed_width" and len(key) > 1 and key[-1] in _LEAVE_COLUMNS_ALONE
        ):
            is_allowed = True
        else:
            renames = key[-1] in ("names", "new_columns") or (key[-1] == "header" and value is not True)
            # Once there is a table, a file that is cut wrongly does not fit it.
            is_checked = bool(stored) or key[-1] in ("encoding", "records")
            is_allowed = (key, value) in safe and is_checked and not renames
        if not is_allowed:
            raise Refused(
                f"with that `{printable('.'.join(key))}`, a column that the source leaves out or a person who was "
                "erased could be stored. Set it in the source instead"
            )


def names_columns(settings: SourceKeys) -> bool:
    """Whether the file's columns would have other names without them."""
    return any(key[-1] in ("aliases", "names", "header", "records", "unwrap") for key, _ in _leaves(settings))


def _leaves(settings: dict[Any, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*above, str(name)))
        else:
            yield (*above, str(name)), value

"""The presets: for each known feed, a YAML file of a source's ordinary keys."""

from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

from bucketload.errors.causes import SourceKeys
from bucketload.schema.names import column_name

PresetName = Literal[
    "alb",
    "cloudfront",
    "cloudtrail",
    "cost_and_usage",
    "debezium",
    "dms",
    "dynamodb_export",
    "firehose",
    "redshift_unload",
    "s3_inventory",
    "snowflake_unload",
    "vpc_flow",
]

# A source that chooses otherwise than its preset does without the preset's keys for that choice.
_KEYS_FOR = {"mode": ("order_by", "delete_when", "snapshot"), "delivery": ("manifest",)}


@cache
def read(name: str) -> SourceKeys:
    """Return the contents of a file in this folder. The caller must not change them."""
    import yaml

    contents: SourceKeys = yaml.safe_load((files(__name__) / f"{name}.yaml").read_bytes())
    return contents


def applied_to(own: SourceKeys) -> SourceKeys:
    """Return a source's keys on top of those of its preset, if it names one."""
    if own.get("preset") not in get_args(PresetName):
        return own
    preset = dict(read(own["preset"]))
    for choice, keys in _KEYS_FOR.items():
        if own.get(choice, preset.get(choice)) != preset.get(choice):
            preset = {key: value for key, value in preset.items() if key not in keys}
    settings = merged(preset, own)
    if isinstance(own.get("exclude"), list):  # The feed's sidecar files stay out.
        settings["exclude"] = list(dict.fromkeys([*preset.get("exclude", []), *map(str, own["exclude"])]))
    if "delete_when" in own:
        settings["delete_when"] = own["delete_when"]
    if isinstance(own.get("columns"), dict):
        settings["columns"] = _columns(preset.get("columns", {}), own["columns"])
    return settings


def merged(settings: SourceKeys, changes: SourceKeys) -> SourceKeys:
    """Merge maps key by key. Any other value takes the place of the old one."""
    inner = {
        key: merged(settings[key], it)
        for key, it in changes.items()
        if isinstance(it, dict) and isinstance(settings.get(key), dict)
    }
    return settings | changes | inner


def _columns(of_preset: SourceKeys, own: SourceKeys) -> SourceKeys:
    """A source may spell a column's name otherwise. With a type of its own, it loses the preset's `format`."""
    columns = dict(of_preset)
    for header, given in own.items():
        name = column_name(str(header))
        under, over = (
            _as_keys(columns.pop(name) if name in of_preset and name in columns else {}),
            _as_keys(given),
        )
        if isinstance(over, dict):
            columns[header] = under | ({"format": None} if "type" in over else {}) | over
        else:
            columns[header] = over
    return columns


def _as_keys(column: Any) -> Any:
    return {"type": column} if isinstance(column, str) else column

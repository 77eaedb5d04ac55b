"""The groups of keys within a source."""

import re
import zoneinfo
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from bucketload.schema.date_formats import EPOCHS, format_pattern
from bucketload.schema.names import column_name
from bucketload.schema.types import TIMES, ColumnType

Character = Annotated[str, Field(min_length=1, max_length=1)]
Count = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]
Percentage = Annotated[str, Field(pattern=r"^(100|\d{1,2}(\.\d+)?)%$")]
Quantity = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]
Duration = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,3}[smhd]$")]
Mark = str | bool | int
Text = Annotated[str, Field(min_length=1)]
_OneOrMore = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
_ONE_OR_MORE_SCHEMA = WithJsonSchema(
    {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
)


def _check_paths(paths: list[str]) -> list[str]:
    if not all(all(path.split(".")) for path in paths):
        raise ValueError("a path is keys with a dot between them, such as after.id")
    return paths


Texts = Annotated[_OneOrMore, _ONE_OR_MORE_SCHEMA]
Paths = Annotated[_OneOrMore, AfterValidator(_check_paths), _ONE_OR_MORE_SCHEMA]
Names = Annotated[
    _OneOrMore,
    AfterValidator(lambda names: list(dict.fromkeys(map(column_name, names)))),
    _ONE_OR_MORE_SCHEMA,
]
# The values of `format` and `mode`. Each is a key of the registry in the package `formats` or `modes`.
FormatName = Literal["csv", "fixed_width", "json", "xml", "parquet", "avro", "orc", "xlsx", "xls", "ods"]
ModeName = Literal["append", "merge", "snapshot"]


def _known_zone(zone: str) -> str:
    try:
        return zoneinfo.ZoneInfo(zone).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"{zone!r} is not a time zone such as Europe/Berlin or UTC") from error


def _as_folder(path: str) -> str:
    if not re.match(r"s3://[\w.-]{3,255}(/|$)", path):
        raise ValueError("it must look like s3://bucket/folder/")
    if "*" in path:
        raise ValueError("it names a folder; put patterns under `include`")
    return path if path.endswith("/") else f"{path}/"


def as_moment(given: object) -> datetime:
    """A date is its first instant. Without a zone, it is in UTC."""
    try:
        moment = datetime.fromisoformat(str(given))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("it must be a date or a time, such as 2031-01-31 or 2031-01-31T18:00:00Z") from None


Zone = Annotated[str, AfterValidator(_known_zone)]
Folder = Annotated[str, Field(pattern=r"^s3://"), AfterValidator(_as_folder)]
Moment = Annotated[datetime, BeforeValidator(as_moment), WithJsonSchema({"type": "string"})]


class Partition(NamedTuple):
    """One item of `partition_by`."""

    column: str
    transform: str = "identity"

    @classmethod
    def parse(cls, text: str) -> Self:
        if "(" not in text:
            return cls(column_name(text))
        if not (match := re.fullmatch(r"(?i)\s*(year|month|day|hour)s?\s*\(([^(),]+)\)\s*", text)):
            raise ValueError(f"{text!r} must be a column, or one in year(), month(), day() or hour()")
        return cls(column_name(match[2]), match[1].lower())

    def __str__(self) -> str:
        return self.column if self.transform == "identity" else f"{self.transform}({self.column})"


def _distinct_partitions(texts: list[str]) -> list[str]:
    partitions = list(map(Partition.parse, texts))
    if len({it.column for it in partitions}) < len(partitions):
        raise ValueError("name each column once. A day already says its month and year")
    return list(map(str, partitions))


Partitions = Annotated[_OneOrMore, AfterValidator(_distinct_partitions), _ONE_OR_MORE_SCHEMA]


def duration(text: Duration) -> timedelta:
    return timedelta(
        **{{"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}[text[-1]]: int(text[:-1])}
    )


# These models have no docstrings, because pydantic would copy them into the published schemas.
# Their fields' docstrings do go there, by `tools.source_reference`. Reading them here would slow every start.
class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, defer_build=True)


class Column(Section):
    type: str | None = None
    """A type as PostgreSQL names it, such as `text` or `numeric(12,2)`. Inferred when left out."""
    format: str | None = None
    """How a date or time is written: `strftime` codes, or `epoch_` and `days`, `seconds`, `millis` or `micros`."""
    timezone: Zone | None = None
    """As the source's `timezone`, for this column."""
    aliases: list[str] = []
    """Other headers that mean this column."""
    from_: Paths = Field(default=[], alias="from")
    """Dotted paths into the row, such as `[after.id, before.id]`. The column copies the first that has a value."""
    required: bool = False
    """Every file must have the column, and a row without a value is a bad row."""
    drop: bool = False
    """Store the column's values nowhere. A name such as `context.ip` drops a field from inside JSON."""
    round: bool = False
    """Round values that have more digits than the type keeps, instead of treating them as bad rows."""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_type(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given

    @field_validator("type")
    @classmethod
    def _check_type(cls, type: str | None) -> str | None:
        return type and str(ColumnType.parse(type))

    @model_validator(mode="after")
    def _check_format(self) -> Self:
        if self.format is None:
            return self
        if not self.type or (name := ColumnType.parse(self.type).name) not in TIMES:
            raise ValueError(f"`format` needs a `type` of {', '.join(TIMES)}")
        if self.format not in EPOCHS:
            pattern = format_pattern(self.format)
            if name != "time" and not ("year>" in pattern and "<month" in pattern):
                raise ValueError("`format` needs a year and a month")
            if name != "timestamptz" and "<zone>" in pattern:
                raise ValueError("%z in `format` needs the type timestamptz")
        return self


class Batching(Section):
    min_mb: Positive = 256
    """The least work that is worth a pod of its own. Each file counts as its size plus 0.5 MB."""
    max_mb: Positive = 4096
    """The most work for one pod, unless one file is larger or the run would have too many tasks."""
    max_files: Positive = 10_000
    """The most files for one pod, unless the run would have too many tasks."""


class Snapshot(Section):
    order: Literal["modified", "name"] = "modified"
    """For `snapshot`: which delivery is the newest."""
    per: Names = []
    """The columns that say a row's period, such as a month. A delivery then replaces only the periods that it holds."""
    min_size: Percentage = "50%"
    """A delivery that is empty, or has under this share of the rows of the table or of a period, is held. `"0%"`
    holds none."""

    @property
    def min_share(self) -> Fraction:
        return Fraction(self.min_size.removesuffix("%")) / 100


class Recent(Section):
    prefix: str = Field(pattern=r"^([^%]|%[YymdHj])*%[YymdHj]([^%]|%[YymdHj])*$")
    """For a path too large to list on every run: how its keys start, such as `day=%Y-%m-%d/`. Most runs then list
    only recent ones. It takes `%Y`, `%y`, `%m`, `%d`, `%j` and `%H`."""
    within: Duration = "2d"
    """How far back those runs look."""
    full_every: Duration = "24h"
    """How often a run lists the whole path, to find what came late or elsewhere."""


class Resources(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    requests: dict[str, Quantity] = {}
    """Such as `{cpu: 1, memory: 1Gi}`."""
    limits: dict[str, Quantity] = {}
    """Such as `{memory: 4Gi}`."""


class Pod(Section):
    resources: Resources = Resources()
    scratch_size: Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)?[MGT]i?$")] | None = None
    """The disk for the files that a pod is working on, such as `100Gi`."""
    service_account: Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$")] | None = None
    """A service account for this source's pods alone, so that other sources' pods cannot read its files."""
    node_selector: dict[str, str] | None = None
    """As `nodeSelector` in a pod's spec."""
    tolerations: list[dict[str, Any]] | None = None
    """As in a pod's spec."""
    affinity: dict[str, Any] | None = None
    """As in a pod's spec."""

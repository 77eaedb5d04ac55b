"""The groups of keys within a source."""

import codecs
import re
import zoneinfo
from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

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
_OneOrMore = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
_ONE_OR_MORE_SCHEMA = WithJsonSchema(
    {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
)
Names = Annotated[
    _OneOrMore,
    AfterValidator(lambda names: list(dict.fromkeys(map(column_name, names)))),
    _ONE_OR_MORE_SCHEMA,
]
# The values of `format` and `mode`. Each is a key of the registry in the package `formats` or `modes`.
FormatName = Literal["csv", "json", "parquet", "xlsx"]
ModeName = Literal["append", "merge", "snapshot"]


def _known_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError as error:
        raise ValueError(f"{encoding!r} is not a known text encoding") from error


def _known_zone(zone: str) -> str:
    try:
        return zoneinfo.ZoneInfo(zone).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"{zone!r} is not a time zone such as Europe/Berlin or UTC") from error


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Zone = Annotated[str, AfterValidator(_known_zone)]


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
class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Column(Section):
    type: str | None = None
    """A type as PostgreSQL names it, such as `text` or `numeric(12,2)`. Inferred when left out."""
    format: str | None = None
    """How a date or time is written: `strftime` codes, `epoch_seconds`, `epoch_millis` or `epoch_micros`."""
    timezone: Zone | None = None
    """As the source's `timezone`, for this column."""
    aliases: list[str] = []
    """Other headers that mean this column."""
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


# The keys that CSV files and workbooks share.
class Grid(Section):
    section: ClassVar[str]  # its key in a source
    unit: ClassVar[str]  # what a message calls one of its rows

    header: bool | None = None
    """Whether the first row names the columns. By default it does, unless it looks like data, which holds
    the file. With `false`, columns are `column_1`, `column_2`, and so on."""
    names: Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)] | None = None
    """The columns' names, in order, for files without a header. With `header: true` they stand for a
    header that has missing or repeated names, and a file whose header has changed is held."""
    skip_rows: Count | None = None
    """Lines above the header. By default an unmistakable title is skipped; `0` says there is none."""
    skip_below_header: Annotated[int, Field(ge=0, le=20, strict=True)] = 0
    """Lines between the header and the data, such as a row of units."""
    skip_footer: Count | None = None
    """Lines below the data, not counting blank ones. By default an unmistakable totals row is skipped;
    `0` says there is none."""
    null_values: list[str] | None = None
    """Cells that mean null in any column. By default `NA`, `N/A`, `n/a`, `NULL`, `null` and `\\N` do,
    except in text columns."""


class Csv(Grid):
    section = "csv"
    unit = "line"

    delimiter: Annotated[str, Field(pattern=r"^[^\r\n]{1,4}$")] | None = None
    """The separator. By default `,` `;` tab or `|`, read off the header."""
    encoding: Encoding = "utf-8"
    """Any encoding that Python knows, such as `cp1252` or `utf-16`."""
    quote: Annotated[str, Field(pattern=r"^[!-~]?$")] | None = None
    """The quote character, or `""` if cells are never quoted. By default `"`, unless a quoted cell holds what
    look like whole rows, which holds the file."""
    escape: Character | None = None
    """The character that escapes a quote or separator. By default quotes are doubled."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default the one that earlier files used or this one proves, or else a point."""
    thousands: Literal[",", ".", " ", "'", ""] | None = None
    """The mark between groups of three digits, or `""` for none. By default a comma or a space is one only in
    a column that proves it, with a value such as `1,234.50`."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _accept_spelled_tab(cls, delimiter: Any) -> Any:
        return "\t" if delimiter in (r"\t", "tab") else delimiter

    @model_validator(mode="after")
    def _check_marks(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        if self.delimiter and any(mark and mark in self.delimiter for mark in (self.quote_mark, self.escape)):
            raise ValueError("`delimiter` must differ from `quote` and `escape`")
        return self

    @property
    def quote_mark(self) -> str:
        return '"' if self.quote is None else self.quote


class Json(Section):
    records: Annotated[str, Field(min_length=1)] | None = None
    """The dotted path to the list of rows within each object, such as `Records` or `response.docs`."""
    encoding: Encoding = "utf-8"
    """Any encoding that Python knows, such as `utf-16`."""


class Trailer(Section):
    match: str
    r"""A regular expression for the last line of a CSV file, such as `^TRL,(?P<rows>\d+)`. The line must be there,
    and is skipped. A group called `rows` must be the number of rows."""

    @field_validator("match")
    @classmethod
    def _check_match(cls, match: str) -> str:
        try:
            return re.compile(match).pattern
        except re.error as error:
            raise ValueError(f"it is not a regular expression: {error}") from error


class Xlsx(Grid):
    section = "xlsx"
    unit = "row"

    sheet: str | None = None
    """The sheet to load. Needed when several have data."""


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
    min_size: Percentage = "50%"
    """A delivery that is empty, or has under this share of the table's rows, is held. `"0%"` holds none."""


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
    node_selector: dict[str, str] | None = None
    """As `nodeSelector` in a pod's spec."""
    tolerations: list[dict[str, Any]] | None = None
    """As in a pod's spec."""
    affinity: dict[str, Any] | None = None
    """As in a pod's spec."""

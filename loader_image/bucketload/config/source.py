"""A source: its own keys, and the rules between them."""

import hashlib
import re
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from bucketload.config import drops, presets
from bucketload.config.reading import Archive, Csv, Decrypt, Json, Manifest, Span, Trailer, Xlsx, Xml
from bucketload.config.sections import (
    Batching,
    Column,
    Count,
    Duration,
    Folder,
    FormatName,
    Mark,
    ModeName,
    Moment,
    Names,
    Partition,
    Partitions,
    Percentage,
    Pod,
    Positive,
    Recent,
    Section,
    Snapshot,
    Texts,
    Zone,
    duration,
)
from bucketload.config.upkeep import AfterLoad, Retain
from bucketload.errors.causes import SourceKeys
from bucketload.schema.date_formats import EPOCHS, with_zone_code
from bucketload.schema.names import MAX_NAME_BYTES, column_name

DIRECTORY_BUCKET_SUFFIX = "--x-s3"  # The end of an S3 directory bucket's name.
_UNDECLARED = Column()


class Source(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=50)
    path: Folder
    """The folder to load, such as `s3://landing/orders/`."""
    preset: presets.PresetName | None = Field(default=None, exclude=True)  # A dump has its keys instead.
    """The keys for a [known feed](../recipes.md). The source's own go on top."""
    table: str = ""
    """The table to load into, as `schema.table`. By default `raw.<source name>`."""
    destination: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=50)] | None = None
    """The name of the [Iceberg](../iceberg.md) or [Snowflake](../snowflake.md) destination that has the table. By
    default it is in PostgreSQL, beside the ledger."""
    partition_by: Partitions = []
    """For Iceberg: columns, or the `year`, `month`, `day` or `hour` of one, as in `[day(ordered_on), region]`."""
    include: list[str] = ["**/*"]
    """Globs below `path`. A glob without `/` matches a file's name at any depth."""
    exclude: list[str] = []
    """Globs below `path` to leave alone."""
    modified_after: Moment | None = None
    """For a [feed that another tool has loaded](../taking-over.md): files from before this date or time are
    recorded as adopted, and not read. Without a zone, it is in UTC."""
    moved_from: Folder | None = None
    """The source's [former `path`](../taking-over.md#moving-a-path). Each file keeps its rows, and its
    place in the order."""
    format: Literal["auto", FormatName] = "auto"
    """The format of files whose extension does not say."""
    path_pattern: Annotated[str, Field(pattern=r"\{[^{}/]+\}")] | list[str] | None = None
    """Takes columns from each key below `path`, as in `{region}/**/orders_{day}.csv`. Folders such as
    `day=2031-01-31/` give a column without it. Of a list of patterns, the first that matches counts."""
    schedule: Annotated[str, Field(pattern=r"^(@[a-z]+|\S+( +\S+){4})$")] | None = "*/5 * * * *"
    """When to look for files, as a cron expression in UTC, or `null` for manual runs only. Left out, it is
    every five minutes, from a minute that the source's name picks."""
    expect_every: Duration | None = None
    """The source is late when no new file has loaded for this long, such as `90m`, `24h` or `7d`."""
    queue_url: Annotated[str, Field(pattern=r"^https?://[^ ]+$")] | None = None
    """An SQS queue that receives the path's S3 events. Each wakes the source's DAG."""
    role_arn: Annotated[str, Field(pattern=r"^arn:[a-z-]+:iam::[0-9]{12}:role/[^ ]+$")] | None = None
    """An IAM role to assume for listing and reading, as for another account's bucket."""
    external_id: Annotated[str, Field(min_length=2)] | None = None
    """The external ID that the role's trust policy asks for."""
    mode: ModeName = "append"
    """Whether a file's rows are added, are merged by key, or become the whole table."""
    merge_key: Names = []
    """For `merge`: the columns that identify a row."""
    order_by: Names = []
    """For `merge`: of two rows with one key, the greater in these columns wins. Then the newer file's does."""
    delete_when: dict[str, Mark | list[Mark]] = {}
    """For `merge`: the values that make a row a deletion, such as `{op: D}`. Every column named must match."""
    snapshot: Snapshot = Snapshot()
    delivery: Literal["file", "folder", "manifest"] | None = None
    """What loads as one unit: a file, a folder with a marker, or the files that a manifest lists. Left out, it is a
    file, but a snapshot that may be only one part of a dump is held."""
    manifest: Manifest | None = None
    marker: str = Field(default="_SUCCESS", pattern=r"^[^/]+$")
    """For `delivery: folder`: the name of the file that says a folder is complete."""
    on_overwrite: Literal["replace", "keep_both"] | None = None
    """Whether a file's new version replaces its rows, or adds to them, for senders that reuse one name. Left out,
    it replaces them, but is held if it has no row in common with a version of 20 rows or more."""
    duplicates: Literal["hold", "skip", "load"] = "hold"
    """What to do with the bytes of a loaded file under another name."""
    new_columns: Literal["add", "always_add", "ignore", "hold"] = "add"
    """What to do with a column that is neither in the table nor declared. `add` holds a file that also lacks a
    column, since that may be a rename, and `always_add` does not."""
    infer_types: bool = True
    """With `false`, text stays text in every column that declares no type."""
    null_values: Texts = []
    """Values that mean null, in any column of any format. They do not apply inside `jsonb`."""
    placeholders: Texts = []
    """Texts that a sender writes in place of a value that it does not have. A row with one is a bad row."""
    max_rejects: Count | Percentage = 0
    """How many bad rows a file may have, such as `100` or `"1%"`. They are set aside and the rest load."""
    columns: dict[str, Column] = {}
    """Declared columns, by name: a type, or the keys below. The others are inferred."""
    timezone: Zone | None = None
    """The zone of times that are written without one, such as `Europe/Berlin`. It makes them `timestamptz`."""
    csv: Csv = Csv()
    json_: Json = Field(default=Json(), alias="json")  # pydantic keeps the plain name for itself.
    fixed_width: dict[str, Span] = {}
    """Each column's first and last character, from 1, as in `{account: [1, 10]}`. Keys under `csv` apply too."""
    xml: Xml = Xml()
    archive: Archive = Archive()
    decrypt: Decrypt | None = None
    trailer: Trailer | None = None
    xlsx: Xlsx = Xlsx()
    recent: Recent | None = None
    after_load: AfterLoad | None = None
    retain: Retain = Retain()
    grant_select: Annotated[Texts, Field(max_length=100)] = []
    """Roles that may read the table, in PostgreSQL or Snowflake. Taking one off the list revokes nothing."""
    batch: Batching = Batching()
    pod: Pod = Pod()
    max_active_batches: Positive | None = None
    """The most pods that this source may run at once. By default, the whole pool."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        return {**presets.applied_to(given), "table": given.get("table") or f"raw.{given.get('name')}"}

    @field_validator("table")
    @classmethod
    def _check_table(cls, table: str) -> str:
        schema, _, name = table.rpartition(".")
        schema = schema or "raw"
        for part in (schema, name):
            if not re.fullmatch(r"\w+", part) or part != part.lower() or len(part.encode()) > MAX_NAME_BYTES:
                raise ValueError("it must be schema.table, in lower-case letters, digits and underscores")
        if schema in ("bucketload", "information_schema") or schema.startswith("pg_"):
            raise ValueError(f"the schema {schema} is reserved")
        return f"{schema}.{name}"

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, columns: dict[str, Column]) -> dict[str, Column]:
        named: dict[str, Column] = {}
        for header, column in columns.items():
            name = drops.dropped_name(header) if column.drop else column_name(header)
            if named.setdefault(name, column) is not column:
                raise ValueError(f"{name} is declared twice")
        aliases = [alias.strip() for column in columns.values() for alias in set(column.aliases)]
        if repeated := [alias for alias in aliases if aliases.count(alias) > 1]:
            raise ValueError(f"{repeated[0]!r} is an alias of two columns")
        return named

    @field_validator("fixed_width")
    @classmethod
    def _in_the_lines_order(cls, spans: dict[str, list[int]]) -> dict[str, list[int]]:
        """Helm and the ledger each sort a map's keys in their own way."""
        return dict(sorted(spans.items(), key=lambda it: it[1]))

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        merging = [*self.merge_key, *self.order_by, *self.deletion_marks]
        if self.mode == "merge" and not self.merge_key:
            raise ValueError("`mode: merge` needs a `merge_key`")
        if self.mode != "merge" and merging:
            raise ValueError("`merge_key`, `order_by` and `delete_when` need `mode: merge`")
        if dropped := [name for name in merging if self.declared(name).drop]:
            raise ValueError(f"{dropped[0]} is needed for merging, so it cannot be dropped")
        if self.partition_by and not self.destination:
            raise ValueError("`partition_by` needs a `destination` that is an Iceberg catalog")
        if dropped := [it.column for it in self.partitions if self.declared(it.column).drop]:
            raise ValueError(f"{dropped[0]} is in `partition_by`, so it cannot be dropped")
        if self.snapshot.per and self.mode != "snapshot":
            raise ValueError("`snapshot.per` needs `mode: snapshot`")
        if dropped := [name for name in self.snapshot.per if self.declared(name).drop]:
            raise ValueError(f"{dropped[0]} is in `snapshot.per`, so it cannot be dropped")
        if self.by_manifest != bool(self.manifest):
            raise ValueError("`delivery: manifest` and `manifest` need each other")
        if (self.format == "fixed_width") != bool(self.fixed_width):
            raise ValueError("`format: fixed_width` and `fixed_width` need each other")
        if self.has_parts and (self.keeps_versions or self.recent):
            raise ValueError(
                f"`delivery: {self.delivery}` goes with neither `on_overwrite: keep_both` nor `recent`"
            )
        if self.keeps_versions and self.bucket.endswith(DIRECTORY_BUCKET_SUFFIX):
            raise ValueError("`on_overwrite: keep_both` lists versions, which a directory bucket cannot do")
        if self.moved_from == self.path:
            raise ValueError("`moved_from` must be the former `path`, and not the present one")
        if self.archive_folder and self.path.startswith(self.archive_folder):
            raise ValueError("`after_load.move_to` must not be `path`, or a folder above it")
        for name, it in self.columns.items():
            zoneless = it.format and it.format not in EPOCHS and "%z" not in with_zone_code(it.format)
            if zoneless and (it.type or "").startswith("timestamptz") and not (it.timezone or self.timezone):
                raise ValueError(f"columns.{name}: timestamptz needs %z in its `format`, or a `timezone`")
        return self

    def with_settings(self, settings: SourceKeys) -> Self:
        """Return a copy with the settings merged in. Raises ValueError if they do not go with the others."""
        return self.model_validate(presets.merged(self.model_dump(exclude_defaults=True), settings))

    @cached_property
    def named_columns(self) -> dict[str, Column]:
        """Every column that the source names. A dropped `context.ip` may also be a header, so it is here too."""
        merging = dict.fromkeys([*self.key_columns, *self.order_by, *self.deletion_marks], _UNDECLARED)
        return merging | {column_name(name): column for name, column in self.columns.items()}

    def declared(self, name: str) -> Column:
        """Return a column's settings, which are the defaults if the source does not declare it."""
        return self.named_columns.get(column_name(name), _UNDECLARED)

    def timezone_of(self, name: str) -> str | None:
        return self.declared(name).timezone or self.timezone

    @cached_property
    def dropped_fields(self) -> tuple[tuple[str, ...], ...]:
        """The fields to drop from inside JSON. Each is a column's name, and then the keys that lead to the field."""
        roots = [self.json_.records] if self.json_.records else []
        if element := self.xml.records:  # That need not start at the root, and nor need a person's path.
            roots += [element.split(".", skip)[-1] for skip in range(element.count(".") + 1)]
        return drops.dropped_fields(self.columns, [roots, self.json_.unwrap])

    @cached_property
    def dropped_from_copies(self) -> tuple[tuple[str, ...], ...]:
        """All that is dropped, as paths into a row before it is flattened."""
        paths = (*self.dropped_fields, *self.dropped_headers)
        return (*paths, *(it for path in paths for it in drops.before_flattening(path, self.json_.flatten)))

    @cached_property
    def dropped_headers(self) -> tuple[tuple[str, ...], ...]:
        return drops.dropped_headers(self.columns)

    @property
    def full_table(self) -> str:
        """The table's name in the ledger and in messages: `raw.orders`, or with a destination `lake.raw.orders`."""
        return f"{self.destination}.{self.table}" if self.destination else self.table

    @property
    def archive_folder(self) -> str | None:
        return self.after_load.move_to if self.after_load else None

    @property
    def partitions(self) -> list[Partition]:
        return list(map(Partition.parse, self.partition_by))

    @property
    def keeps_versions(self) -> bool:
        return self.on_overwrite == "keep_both"

    @property
    def by_folder(self) -> bool:
        return self.delivery == "folder"

    @property
    def by_manifest(self) -> bool:
        return self.delivery == "manifest"

    @property
    def has_parts(self) -> bool:
        """Whether a delivery is several objects."""
        return self.by_folder or self.by_manifest

    @property
    def contract(self) -> dict[str, object]:
        """The settings that a table keeps once it has been loaded."""
        return {
            "mode": self.mode,
            "merge_key": sorted(self.merge_key),
            "order_by": self.order_by,
            "delete_when": self.deletion_marks,
        }

    @property
    def key_columns(self) -> list[str]:
        """The columns by which a row takes the place of others."""
        return [*self.merge_key, *self.snapshot.per]

    @property
    def path_patterns(self) -> list[str]:
        return [self.path_pattern] if isinstance(self.path_pattern, str) else self.path_pattern or []

    @property
    def required_columns(self) -> list[str]:
        return [
            *self.key_columns,
            *(name for name, it in self.columns.items() if it.required and not it.drop),
        ]

    @property
    def deletion_marks(self) -> dict[str, list[str]]:
        """`delete_when`, with each value as text."""
        listed = {name: it if isinstance(it, list) else [it] for name, it in self.delete_when.items()}
        return {
            column_name(name): [str(mark).lower() if isinstance(mark, bool) else str(mark) for mark in marks]
            for name, marks in listed.items()
        }

    @property
    def bucket(self) -> str:
        return self.path.split("/")[2]

    @property
    def prefix(self) -> str:
        return self.path.split("/", 3)[3]

    @property
    def expected_interval(self) -> timedelta | None:
        return duration(self.expect_every) if self.expect_every else None

    @property
    def digest(self) -> str:
        """A hash of the settings that affect how a file loads. When it changes, held files are tried again."""
        settings = self.model_dump_json(exclude_defaults=True, exclude=_NOT_IN_DIGEST)
        return hashlib.sha256(settings.encode()).hexdigest()[:16]


# Settings that have no bearing on what a file's rows become.
_NOT_IN_DIGEST = {
    "name",
    "schedule",
    "expect_every",
    "recent",
    "queue_url",
    "after_load",
    "retain",
    "grant_select",
    "batch",
    "pod",
    "max_active_batches",
}

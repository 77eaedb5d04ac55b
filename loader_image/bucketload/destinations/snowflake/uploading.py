"""Getting staged files into a scratch table: as Parquet, through a temporary stage, with one COPY."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from bucketload.destinations.changes import StagedFile
from bucketload.destinations.columnar.staging import digits_in, staged_rows
from bucketload.destinations.columnar.values import Digits, parquet_type
from bucketload.destinations.snowflake.rows import Rows
from bucketload.destinations.snowflake.sql import listed, literal, quoted, stored_column_name
from bucketload.destinations.snowflake.tables import Tables
from bucketload.destinations.snowflake.types import MAX_SCALE, Column, snowflake_type
from bucketload.errors import TransientError
from bucketload.schema.render import as_text
from bucketload.storage.scratch import within_share

_STAGE = "BUCKETLOAD_UPLOADS"
_ROW_GROUP_BYTES = 16 << 20  # in memory
_PART_BYTES = 64 << 20  # A warehouse loads a part with one thread, and the scratch disk holds one at a time.
# By default, the text \N could become null and a timestamp a number.
_FORMAT = "type = parquet use_logical_type = true binary_as_text = false trim_space = false null_if = ()"


class Upload(NamedTuple):
    table: str
    rows: Rows


def scale_for(digits: Digits, column: str) -> int:
    if (scale := digits.scale()) is None or digits.decimals > MAX_SCALE:
        raise digits.refusal(column, "Snowflake")
    return min(scale, MAX_SCALE)


def upload(tables: Tables, files: Sequence[StagedFile]) -> Upload:
    """The caller drops its table."""
    scales = {name: scale_for(digits, name) for name, digits in digits_in(files).items()}
    types = {name: type for file in files for name, type in file.columns.items()}
    columns = [
        Column(name, f"C{number}", snowflake_type(type, scales.get(name, 0)), type)
        for number, (name, type) in enumerate(types.items())
    ]
    fields = [pa.field(name, parquet_type(type, scales.get(name, 0))) for name, type in types.items()]
    name = tables.create_scratch(columns)
    try:
        _copy(tables, name, columns, (_as_parquet(rows, columns) for rows in staged_rows(files, fields)))
    except BaseException:
        tables.session.roll_back()
        tables.tidy([name])
        raise
    own = Rows(tables.side(name), {it.name: it for it in columns})
    return Upload(name, own.as_columns(_named(it) for it in columns))


def _named(column: Column) -> Column:
    return replace(column, stored_name=stored_column_name(column.name))


def _as_parquet(rows: pa.RecordBatch, columns: Sequence[Column]) -> pa.RecordBatch:
    """Snowflake has only doubles, and as one of those, the real 0.1 would be 0.10000000149."""
    arrays = [as_text(it).cast(pa.float64()) if it.type == pa.float32() else it for it in rows.columns]
    return pa.record_batch(arrays, names=[it.stored_name for it in columns])


def _copy(tables: Tables, name: str, columns: Sequence[Column], batches: Iterator[pa.RecordBatch]) -> None:
    session, stage = tables.session, quoted(tables.side_schema, _STAGE)
    if not session.has_stage:  # It goes with the session, and so does any file that a failure leaves in it.
        session.define(f"create temporary stage if not exists {stage}")
        session.has_stage = True
    folder, count = f"@{stage}/{name.rpartition('$')[2]}/", 0
    with TemporaryDirectory() as scratch:
        for part, rows in _parts(batches, Path(scratch)):
            session.rows(f"put {literal(f'file://{part.as_posix()}')} {folder} auto_compress = false")
            part.unlink()
            count += rows
    values = listed(map(_from_parquet, columns))
    session.write(
        f"copy into {tables.side(name)} from (select {values} from {folder}) file_format = ({_FORMAT}) "
        "on_error = abort_statement purge = true"
    )
    session.commit()
    if (arrived := Rows(tables.side(name), {}).count(session)) != count:
        raise TransientError(f"{arrived:,} of {count:,} rows arrived in Snowflake's scratch table")


def _from_parquet(column: Column) -> str:
    value = f"$1:{column.stored_name}"
    return (
        f"parse_json({value}::varchar)" if column.stored_as == "VARIANT" else f"{value}::{column.stored_as}"
    )


def _parts(batches: Iterator[pa.RecordBatch], folder: Path) -> Iterator[tuple[Path, int]]:
    """Parquet files, each with its number of rows."""
    groups, full_bytes = _row_groups(batches, within_share(_ROW_GROUP_BYTES)), within_share(_PART_BYTES)
    for number, first in enumerate(groups):
        path, count = folder / f"{number}.parquet", 0
        with pq.ParquetWriter(path, first.schema, compression="zstd", store_schema=False) as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                count += len(group)
                if path.stat().st_size >= full_bytes:
                    break
        yield path, count


def _row_groups(batches: Iterator[pa.RecordBatch], full_bytes: int) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for rows in batches:
        waiting.append(rows)
        if (size := size + rows.nbytes) >= full_bytes:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)

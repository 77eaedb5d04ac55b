"""Making a `Disown`, which brings a table and a ledger back into step."""

import pyarrow as pa

from bucketload.destinations.changes import Committed, Disown
from bucketload.destinations.iceberg import removing
from bucketload.destinations.iceberg.draft import Draft
from bucketload.destinations.iceberg.side_files import SideFiles
from bucketload.destinations.iceberg.writing import Writer
from bucketload.errors.wording import plural
from bucketload.schema.names import FILE_ID

_FOLDER = "set-aside"  # No sweep looks there.


def disown(draft: Draft, side: SideFiles, change: Disown) -> Committed:
    """A ledger from a backup may also list side files that have since been swept."""
    listed = side.all()
    gone = {location for location in {file.location for file in listed} if side.s3.size(location) is None}
    side.removed += [file for file in listed if file.location in gone]

    with Writer(draft) as writer:
        strays = removing.take_out(draft, removing.pick_by_file_id(draft, change.file_ids), writer)
        if not change.set_aside:
            for rows in strays:
                field = rows.schema.field(FILE_ID)
                writer.write(
                    rows.set_column(
                        rows.schema.get_field_index(FILE_ID), field, pa.nulls(len(rows), field.type)
                    )
                )
            return Committed()
        written = side.write(strays, list(draft.columns.values()), _FOLDER)
    lines = [
        f"set {plural(counts.total(), 'row')} aside in {location}" for location, counts in written.items()
    ]
    return Committed(report="; ".join(lines))

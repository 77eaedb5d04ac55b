"""Names for new files. They look like any writer's, but start with the table's own tag, by which a sweep knows them.

Two tables can share a folder, as when one was renamed and another took its name.
"""

import hashlib
import re
from uuid import uuid4

from pyiceberg.table.metadata import TableMetadata


def new_id(metadata: TableMetadata) -> str:
    return _tag(metadata) + str(uuid4())[8:]


def pattern_of_own(metadata: TableMetadata) -> re.Pattern[str]:
    """For the names of data files, manifests and manifest lists."""
    return re.compile(rf"(snap-\d+-0-)?{_tag(metadata)}-[0-9a-f-]{{27}}(\.parquet|(-m0)?\.avro)")


def _tag(metadata: TableMetadata) -> str:
    return hashlib.sha256(b"bucketload" + metadata.table_uuid.bytes).hexdigest()[:8]

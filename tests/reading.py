"""Reads and validates a file as the first of a new table, with no server."""

import io

import pyarrow as pa
import pytest

from bucketload.config import Source
from bucketload.errors import BadFile
from bucketload.formats.files import read_file
from bucketload.schema.capabilities import Capabilities
from bucketload.validate.rows import validate
from bucketload.validate.rules import Rules

ROOMY = Capabilities("Roomy", max_columns=1000, stores_nul=True)


class Reading:
    """The Output of one validation. `rows` has the columns of `types`."""

    def __init__(self, key, body, capabilities=ROOMY, block_bytes=1 << 20, **settings):
        source = Source(name="test", path="s3://test/", **settings)
        data = body.encode() if isinstance(body, str) else body
        validated = validate(
            lambda: read_file(io.BytesIO(data), key, source, block_bytes),
            Rules(source, {}, capabilities),
            self,
        )
        self.notes = "; ".join(validated.notes)
        self.rows = [tuple(row.values())[1:] for batch in self.batches for row in batch.to_pylist()]

    def begin(self, columns):
        self.types = {name: str(type) for name, type in columns.items()}
        self.batches, self.rejects = [], []

    def write(self, rows):
        self.batches.append(rows)

    def reject(self, reject):
        self.rejects.append(reject)


def typed_rows(text, capabilities=ROOMY, key="a.csv", **settings):
    return pa.Table.from_batches(Reading(key, text, capabilities, **settings).batches)


def refusal(key, body, **settings):
    """The first cause for which the file would be held."""
    with pytest.raises(BadFile) as raised:
        Reading(key, body, **settings)
    return raised.value.causes[0]

"""Everything that a file is validated against."""

from dataclasses import dataclass, field

from bucketload.config import Source
from bucketload.schema.capabilities import Capabilities
from bucketload.schema.erasures import Erasures
from bucketload.schema.table import Table
from bucketload.validate.sample import Sample


@dataclass(frozen=True)
class Rules:
    """The source's settings, and what is known of its table and destination."""

    source: Source
    table: Table
    """The table's columns. It is empty for the first file of a new table."""
    capabilities: Capabilities
    sample: Sample = field(default_factory=Sample)
    """For a new table, what the run's other files start with."""
    erasures: Erasures = field(default_factory=Erasures)
    has_stand_ins: bool = True

    @property
    def competing(self) -> set[str]:
        """The columns by which a row takes others' place. An erased row leaves a stand-in that has only these."""
        return {*self.source.key_columns, *self.source.order_by} if self.has_stand_ins else set()

"""The next version of a table, while a change is being made. Its files are in S3, but nothing refers to them yet."""

from collections.abc import Collection, Iterator
from typing import Any

from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.types import IcebergType, NestedField

from bucketload.destinations.iceberg.reading import StoredFile
from bucketload.destinations.iceberg.types import (
    ADDED_COLUMNS,
    Column,
    column_of,
    former_ids_property,
    ids_in,
    plain_type,
    type_property,
)
from bucketload.destinations.iceberg.version import Version
from bucketload.schema.types import ColumnType


class Draft(Version):
    """What it reads includes its own changes."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.spec = self.metadata.spec()
        self.new_properties: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        """Properties that its snapshot has too, so that they can be found again after a rollback."""
        self.added: dict[DataFile, int] = {}
        """Each with the id of the partitioning that it was written in, which may change later in the same draft."""
        self.removed: set[StoredFile] = set()
        self.changes_rows = True
        """False if it only moves rows between files, which tells those who follow the table's changes to skip it."""
        self.lists_removed_files = True
        """False if its manifests must not have their entries, which include each column's least and greatest value."""
        self._last_column_id = self.metadata.last_column_id

    @property
    def properties(self) -> dict[str, Any]:
        return self.metadata.properties | self.new_properties

    @property
    def schema(self) -> Schema:
        """It has the id of an earlier schema that is the same, as a catalog would give it."""
        fields, schemas = tuple(it.field for it in self.columns.values()), self.metadata.schemas
        identifiers = self.metadata.schema().identifier_field_ids
        for known in (self.metadata.schema(), *schemas):
            if (known.fields, known.identifier_field_ids) == (fields, identifiers):
                return known
        return Schema(
            *fields, schema_id=max(it.schema_id for it in schemas) + 1, identifier_field_ids=identifiers
        )

    def files(self) -> Iterator[StoredFile]:
        added = list(self.added)
        yield from (file for file in super().files() if file not in self.removed)
        yield from map(StoredFile, added)

    def add(self, files: Collection[DataFile]) -> None:
        self.added |= dict.fromkeys(files, self.spec.spec_id)

    def remove(self, file: StoredFile) -> None:
        if file.manifest:
            self.removed.add(file)
        else:
            del self.added[file.data]

    def set_column(
        self, name: str, type: ColumnType, stored_as: IcebergType, keeps_values: bool = False
    ) -> None:
        """Add a column, or change one in its place. Under a new id, the data files so far have no values for it."""
        old = self.columns.get(name)
        if old and keeps_values:
            field_id = old.id
        else:
            field_id = self._last_column_id = self._last_column_id + 1
            if old:
                self.new_properties[former_ids_property(field_id)] = " ".join(
                    map(str, (old.id, *old.former_ids))
                )
            if not old or old.id in ids_in(self.properties, ADDED_COLUMNS):
                self.new_properties[ADDED_COLUMNS] = (
                    f"{self.properties.get(ADDED_COLUMNS, '')} {field_id}".strip()
                )
        key = type_property(field_id)
        if type != plain_type(stored_as) or key in self.properties:
            self.new_properties[key] = str(type)
        required, doc = (old.field.required, old.field.doc) if old else (False, None)
        self.columns[name] = column_of(NestedField(field_id, name, stored_as, required, doc), self.properties)

    def is_depended_on(self, column: Column) -> bool:
        """Whether a partitioning, a sort order or the table's identifier has ever named it, so that it must stay."""
        layouts: list[Any] = [self.spec, *self.metadata.partition_specs, *self.metadata.sort_orders]
        named = {field.source_id for layout in layouts for field in layout.fields}
        return column.id in named.union(self.metadata.schema().identifier_field_ids)

    def _has_only_what_manifests_count(self) -> bool:
        return not self.added and not self.removed and super()._has_only_what_manifests_count()

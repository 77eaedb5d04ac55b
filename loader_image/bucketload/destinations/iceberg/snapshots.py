"""A draft as one commit of Iceberg's REST form: its manifests, its snapshot, and the conditions for it to land.

PyIceberg's own transactions would not do: after a conflict they commit again on top of it, and so double rows.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from pyiceberg.manifest import (
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.table import CommitTableRequest, Namespace, TableIdentifier, update
from pyiceberg.table.refs import MAIN_BRANCH, SnapshotRefType
from pyiceberg.table.snapshots import (
    Operation,
    Snapshot,
    SnapshotSummaryCollector,
    Summary,
    update_snapshot_summaries,
)

from bucketload.destinations.iceberg import markers, names
from bucketload.destinations.iceberg.draft import Draft
from bucketload.ledger.commits import Marker

T = TypeVar("T")

_MANIFESTS_TO_JOIN = 10
_FULL_MANIFEST = 2000  # files


def request_for(draft: Draft, marker: Marker | None) -> CommitTableRequest:
    """There is always a snapshot, if only an empty one. A change of properties alone would stop no rival commit."""
    metadata, schema, spec = draft.metadata, draft.schema, draft.spec
    snapshot_id, number = metadata.new_snapshot_id(), metadata.next_sequence_number()
    marked = markers.as_property(marker, snapshot_id, number) | draft.notes if marker else {}
    main = metadata.refs.get(MAIN_BRANCH)
    parent_id = main.snapshot_id if main else None

    location = _new_location(draft, f"snap-{snapshot_id}-0-{names.new_id(metadata)}.avro")
    manifests = _manifests(draft, snapshot_id)
    with write_manifest_list(
        2, draft.s3.new_output(location), snapshot_id, parent_id, number, "deflate"
    ) as writer:
        writer.add_manifests(manifests)
    snapshot = Snapshot(
        snapshot_id=snapshot_id,
        parent_snapshot_id=parent_id,
        sequence_number=number,
        manifest_list=location,
        summary=_summary(draft, marked),
        schema_id=schema.schema_id,
    )

    requirements: list[update.TableRequirement] = [
        update.AssertTableUUID(uuid=metadata.table_uuid),
        update.AssertRefSnapshotId(ref=MAIN_BRANCH, snapshot_id=parent_id),
        update.AssertCurrentSchemaId(current_schema_id=metadata.current_schema_id),
    ]
    updates: list[update.TableUpdate] = []
    if not metadata.schema_by_id(schema.schema_id):
        requirements.append(update.AssertLastAssignedFieldId(last_assigned_field_id=metadata.last_column_id))
        updates += [update.AddSchemaUpdate(schema_=schema), update.SetCurrentSchemaUpdate(schema_id=-1)]
    elif schema.schema_id != metadata.current_schema_id:
        updates.append(update.SetCurrentSchemaUpdate(schema_id=schema.schema_id))
    if spec.spec_id != metadata.default_spec_id:
        requirements.append(update.AssertDefaultSpecId(default_spec_id=metadata.default_spec_id))
        is_new = spec.spec_id not in metadata.specs()
        updates += [update.AddPartitionSpecUpdate(spec=spec)] * is_new
        updates.append(update.SetDefaultSpecUpdate(spec_id=-1 if is_new else spec.spec_id))
    retention = main.model_dump(exclude={"snapshot_id", "snapshot_ref_type"}) if main else {}
    updates += [
        update.AddSnapshotUpdate(snapshot=snapshot),
        update.SetSnapshotRefUpdate(
            ref_name=MAIN_BRANCH, type=SnapshotRefType.BRANCH, snapshot_id=snapshot_id, **retention
        ),
        update.SetPropertiesUpdate(updates=draft.new_properties | marked),
    ]
    *namespace, name = draft.table.name()
    identifier = TableIdentifier(namespace=Namespace(namespace), name=name)
    return CommitTableRequest(identifier=identifier, requirements=tuple(requirements), updates=tuple(updates))


def worth_joining(items: Iterable[T], size: Callable[[T], int], small: int, at_least: int) -> list[T]:
    """One that is larger than all the rest together waits, so that nothing is rewritten again and again."""
    chosen = sorted(items, key=size)
    total = sum(map(size, chosen))
    while chosen and size(chosen[-1]) > max(small, total // 2):
        total -= size(chosen.pop())
    return chosen if len(chosen) >= at_least else []


def _manifests(draft: Draft, snapshot_id: int) -> list[ManifestFile]:
    """Those that list a removed file are written again, and small ones are joined on the way."""

    def size(manifest: ManifestFile) -> int:
        return (manifest.added_files_count or 0) + (manifest.existing_files_count or 0)

    def entry_for(old: ManifestEntry) -> ManifestEntry:
        is_removed = old.data_file in removed
        return ManifestEntry.from_args(
            status=ManifestEntryStatus.DELETED if is_removed else ManifestEntryStatus.EXISTING,
            snapshot_id=snapshot_id if is_removed else old.snapshot_id,
            sequence_number=old.sequence_number,
            file_sequence_number=old.file_sequence_number,
            data_file=old.data_file,
        )

    removed, touched = {file.data for file in draft.removed}, {file.manifest for file in draft.removed}
    small = (
        it
        for it in draft.manifests
        if (it.content, it.partition_spec_id) == (ManifestContent.DATA, draft.spec.spec_id)
        and size(it) < _FULL_MANIFEST
    )
    touched.update(it.manifest_path for it in worth_joining(small, size, 10, _MANIFESTS_TO_JOIN))

    if not draft.lists_removed_files:
        touched.update(
            it.manifest_path
            for it in draft.manifests
            if it.deleted_files_count and it.content == ManifestContent.DATA
        )

    entries: dict[int, list[ManifestEntry]] = defaultdict(list)
    for data, spec_id in draft.added.items():
        entries[spec_id].append(
            ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=snapshot_id, data_file=data)
        )
    specs, written = {**draft.metadata.specs(), draft.spec.spec_id: draft.spec}, []
    for manifest in (it for it in draft.manifests if it.manifest_path in touched):
        spec_id = manifest.partition_spec_id
        listed = manifest.fetch_manifest_entry(draft.s3)
        entries[spec_id] += (
            entry_for(it) for it in listed if draft.lists_removed_files or it.data_file not in removed
        )
        if len(entries[spec_id]) >= _FULL_MANIFEST:
            written.append(_write_manifest(draft, specs[spec_id], snapshot_id, entries.pop(spec_id)))
    written += [
        _write_manifest(draft, specs[spec_id], snapshot_id, own) for spec_id, own in entries.items() if own
    ]
    return [*written, *(it for it in draft.manifests if it.manifest_path not in touched)]


def _write_manifest(
    draft: Draft, spec: PartitionSpec, snapshot_id: int, entries: Sequence[ManifestEntry]
) -> ManifestFile:
    file = draft.s3.new_output(_new_location(draft, f"{names.new_id(draft.metadata)}-m0.avro"))
    # Somebody may have dropped a column that an earlier partitioning names. Its values still need their type.
    sources = {it.source_id for it in spec.fields}
    schemas = (draft.schema, *reversed(draft.metadata.schemas))
    schema = next((it for it in schemas if sources.issubset(it.field_ids)), draft.schema)
    with write_manifest(2, spec, schema, file, snapshot_id, "deflate") as writer:
        for entry in entries:
            writer.add_entry(entry)
    return writer.to_manifest_file()


def _summary(draft: Draft, marked: Mapping[str, str]) -> Summary:
    """Those who follow a table's changes go by the operation, and pass over a `replace`."""
    counts = SnapshotSummaryCollector()
    for data in draft.added:
        counts.metrics.add_file(data)
    for file in draft.removed:
        counts.metrics.remove_file(file.data)
    parent = draft.metadata.current_snapshot()
    totals = update_snapshot_summaries(
        Summary(Operation.OVERWRITE, **counts.build()), parent.summary if parent else None
    )
    operation = (
        (Operation.OVERWRITE if draft.added else Operation.DELETE) if draft.removed else Operation.APPEND
    )
    return Summary(
        operation if draft.changes_rows else Operation.REPLACE, **totals.additional_properties, **marked
    )


def _new_location(draft: Draft, name: str) -> str:
    return draft.table.location_provider().new_metadata_location(name)

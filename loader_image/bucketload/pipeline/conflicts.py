"""What is wrong between sources that are each valid alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, permutations
from pathlib import Path

from bucketload.config import Source
from bucketload.errors.wording import listed
from bucketload.storage.overlap import file_in_common

Sources = Mapping[Path, Source]

_TELL_APART = "Give them separate paths, or tell their files apart with `include` or `exclude`"


def conflicts_among(sources: Sources) -> Iterator[str]:
    by_table: dict[str, dict[Path, Source]] = defaultdict(dict)
    for file, source in sources.items():
        by_table[source.full_table][file] = source
    for table, sharing in by_table.items():
        yield from _shared_snapshots(table, sharing)
        yield from _different_rules(
            table, {file: it for file, it in sharing.items() if it.mode != "snapshot"}
        )
        yield from _different_types(table, sharing)
        yield from _files_taken_twice(table, sharing)
        yield from _former_paths_in_use(table, sharing)
    yield from _files_removed_too_soon(sources)
    yield from _shared_archives(sources)


def _shared_snapshots(table: str, sharing: Sources) -> Iterator[str]:
    for file, source in sharing.items():
        if source.mode == "snapshot" and (others := [str(it) for it in sharing if it != file]):
            yield (
                f"{file}: a snapshot would erase the rows that {table} has from {listed(others)}. "
                "Give it a `table` of its own"
            )


def _different_rules(table: str, sharing: Sources) -> Iterator[str]:
    first: dict[str, tuple[Path, object]] = {}
    for file, source in sharing.items():
        for key, value in _rules_of(source).items():
            earlier, expected = first.setdefault(key, (file, value))
            if value != expected:
                yield (
                    f"{earlier} and {file}: both load {table}, but their `{key}` differs. "
                    "Make it the same, or give each a `table` of its own"
                )


def _rules_of(source: Source) -> dict[str, object]:
    """What a table can have only one of. The keys for merging are compared only between sources that merge."""
    merging = source.contract if source.merge_key else {}
    return {"mode": source.mode, "partition_by": source.partition_by, **merging}


def _different_types(table: str, sharing: Sources) -> Iterator[str]:
    first: dict[str, tuple[Path, str]] = {}
    for file, source in sharing.items():
        for name, column in source.columns.items():
            if not column.type or column.drop:
                continue
            earlier, expected = first.setdefault(name, (file, column.type))
            if column.type != expected:
                yield (
                    f"{earlier} and {file}: the column {name} of {table} is {expected} in one, and {column.type} "
                    "in the other. Declare the same type in both"
                )


def _files_taken_twice(table: str, sharing: Sources) -> Iterator[str]:
    for (file, source), (other_file, other) in combinations(sharing.items(), 2):
        if uri := file_in_common(source, other):
            yield f"{file} and {other_file}: both would load a file such as {uri} into {table}. {_TELL_APART}"


def _former_paths_in_use(table: str, sharing: Sources) -> Iterator[str]:
    for (file, source), (other_file, other) in permutations(sharing.items(), 2):
        if not (former := source.moved_from):
            continue
        if former == other.path or file_in_common(source.model_copy(update={"path": former}), other):
            yield (
                f"{file}: `moved_from` is {former}, from where {other_file} still loads {table}. "
                "Remove that source or move it too, or else remove `moved_from`"
            )


def _files_removed_too_soon(sources: Sources) -> Iterator[str]:
    for pair in combinations(sources.items(), 2):
        (file, source), (other_file, other) = pair if pair[0][1].after_load else pair[::-1]
        # Within one table, sharing files is a problem already.
        if (
            source.after_load
            and source.full_table != other.full_table
            and (uri := file_in_common(source, other))
        ):
            yield (
                f"{file}: `after_load` may remove a file such as {uri} before {other_file} has loaded it. "
                f"{_TELL_APART}, or else remove `after_load`"
            )


def _shared_archives(sources: Sources) -> Iterator[str]:
    first: dict[str, Path] = {}
    for file, source in sources.items():
        if not (archive := source.archive_folder):
            continue
        earlier = first.setdefault(archive, file)
        if sources[earlier].path != source.path:
            yield (
                f"{earlier} and {file}: both move files to {archive}, where two with one name would collide. "
                "Give each an `after_load.move_to` of its own"
            )

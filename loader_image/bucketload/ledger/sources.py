"""The sources that runs have been planned for: their paths and settings, and when their upkeep was last done."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from bucketload.config import Source
from bucketload.ledger import erasures, requests
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target

_OWN = "(target_id, name, path) = (%(target)s, %(name)s, %(path)s)"


class Seen(NamedTuple):
    target_id: int
    source: Source
    age: timedelta


def record(transaction: Transaction, target: Target, source: Source) -> None:
    """Most runs find it as it was, and write nothing."""
    query = f"select from bucketload.sources where {_OWN} and config = %(config)s and seen_at > now() - interval '1h'"
    statement = """
        insert into bucketload.sources (target_id, name, path, config)
        values (%(target)s, %(name)s, %(path)s, %(config)s)
        on conflict (target_id, name, path) do update set config = excluded.config, seen_at = now()
    """
    values = _values(target, source, config=source.model_dump_json(exclude_defaults=True))
    if has_changed := not transaction.execute(query, values).rowcount:
        transaction.execute(statement, values)
        requests.forget_outdated(transaction, source)
    if (former_ids := former_tables(transaction, target, source)) or has_changed:
        erasures.inherit(transaction, target, former_ids, *names_of(transaction, [source]))


def former_tables(transaction: Transaction, target: Target, source: Source) -> dict[int, str]:
    """The other tables that the source has had, by their targets' ids."""
    query = """
        select id, table_name from bucketload.sources join bucketload.targets on id = target_id
        where id <> %(target)s and name = %(name)s
          and (starts_with(path, %(path)s) or starts_with(%(path)s, path) or path = %(moved_from)s)
        order by id
    """
    return dict(transaction.execute(query, _values(target, source, moved_from=source.moved_from)).fetchall())


def former_paths(transaction: Transaction, target: Target, source: Source) -> list[str]:
    query = """
        select path from bucketload.sources where target_id = %(target)s and name = %(name)s and path <> %(path)s
        order by seen_at desc
    """
    return [row.path for row in transaction.execute(query, _values(target, source))]


def names_of(transaction: Transaction, sources: Sequence[Source]) -> list[list[str]]:
    """Each one's name, and then its former ones. A renamed source is known again by its table, path and globs."""
    query = """
        select position, former.name, config
        from unnest(%s::text[], %s::text[], %s::text[], %s::text[])
             with ordinality as own (name, table_name, path, moved_from, position)
        join bucketload.targets target using (table_name)
        join bucketload.sources former
             on target_id = target.id and former.name <> own.name and former.path in (own.path, own.moved_from)
    """
    columns = [[getattr(it, key) for it in sources] for key in ("name", "full_table", "path", "moved_from")]
    names = [[it.name] for it in sources]
    for position, name, config in transaction.execute(query, columns):
        own, former = sources[position - 1].model_dump(exclude_defaults=True), json.loads(config)
        if name not in names[position - 1] and all(
            own.get(it) == former.get(it) for it in ("include", "exclude")
        ):
            names[position - 1].append(name)
    return names


def as_last_seen(transaction: Transaction, name: str) -> Source | None:
    """For a source whose file is broken. If this release refuses those settings, only its path and table."""
    query = "select config from bucketload.sources where name = %s order by seen_at desc limit 1"
    if not (row := transaction.execute(query, [name]).fetchone()):
        return None
    settings = json.loads(row.config)
    with suppress(ValidationError):
        return Source.model_validate(settings)
    return Source.model_validate({key: settings.get(key) for key in ("name", "path", "table", "destination")})


def seen_within(transaction: Transaction, longest: timedelta) -> list[Seen]:
    query = """
        select distinct on (target_id, name) target_id, config, now() - seen_at as age from bucketload.sources
        where seen_at > now() - %s order by target_id, name, seen_at desc
    """

    def valid() -> Iterator[Seen]:
        for target_id, config, age in transaction.execute(query, [longest]).fetchall():
            with suppress(ValidationError):  # An earlier release took settings that this one refuses.
                yield Seen(target_id, Source.model_validate_json(config), age)

    return list(valid())


def record_adoption(transaction: Transaction, target: Target, source: Source, before: datetime) -> None:
    """A date that lies ahead does not cover files that come later. S3's times have no fraction of a second."""
    statement = f"""
        update bucketload.sources
        set adopted_before = greatest(adopted_before, least(%(before)s, now() - interval '2s'))
        where {_OWN}
    """
    transaction.execute(statement, _values(target, source, before=before))


def adopted_before(transaction: Transaction, target: Target, source: Source) -> datetime | None:
    found = transaction.execute(
        f"select adopted_before from bucketload.sources where {_OWN}", _values(target, source)
    )
    return next((row.adopted_before for row in found), None)


def was_pruned_within(transaction: Transaction, target: Target, source: Source, age: timedelta) -> bool:
    query = f"select from bucketload.sources where {_OWN} and pruned_at > now() - %(age)s"
    return bool(transaction.execute(query, _values(target, source, age=age)).rowcount)


def record_pruning(transaction: Transaction, target: Target, source: Source) -> None:
    transaction.execute(
        f"update bucketload.sources set pruned_at = now() where {_OWN}", _values(target, source)
    )


def has_granted(transaction: Transaction, target: Target, source: Source) -> bool:
    query = f"select from bucketload.sources where {_OWN} and granted = %(roles)s::text[]"
    return bool(transaction.execute(query, _values(target, source, roles=source.grant_select)).rowcount)


def record_grants(transaction: Transaction, target: Target, source: Source) -> None:
    statement = f"update bucketload.sources set granted = %(roles)s::text[] where {_OWN}"
    transaction.execute(statement, _values(target, source, roles=source.grant_select))


def _values(target: Target, source: Source, **more: object) -> dict[str, object]:
    return {"target": target.id, "name": source.name, "path": source.path, **more}

"""A column that a source has come to `drop`: taking it out of the replaced rows, rejects and messages from before."""

import hashlib
from contextlib import suppress

from bucketload.config import Source, own_settings
from bucketload.destinations import destination_of
from bucketload.errors import BadFile, ConfigError, Refused
from bucketload.errors.causes import Kind
from bucketload.errors.wording import plural
from bucketload.ledger import erasures, retention
from bucketload.ledger.connection import Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import changing
from bucketload.pipeline.screening import own_among


def due(transaction: Transaction, target: Target, source: Source) -> list[Entry]:
    if not any(it.drop for it in source.columns.values()):
        return []
    keeps_rows = mode_of(source).keeps_replaced_rows
    return own_among(retention.not_checked_for(transaction, target, _digest(source), keeps_rows), source)


def drop_from_history(transaction: Transaction, target: Target, source: Source) -> list[str]:
    """Gives what was done, in words."""
    if not due(transaction, target, source):
        return []
    changing.lock_table(transaction, target)
    files, drops = due(transaction, target, source), _Drops(source)
    file_ids = {it.id for it in files}
    if with_rows := [it.id for it in files if it.rows and it.state != State.LOADED]:
        try:
            destination_of(target, transaction).replaced_rows.drop_values(with_rows, drops)
        except BadFile as error:
            raise ConfigError(
                f"a dropped column cannot be taken out of the replaced rows: {error}"
            ) from error
    retention.edit_rejects(transaction, file_ids, drops.edit_reject)
    for file in (it for it in files if it.own_settings):  # It may have the column under an alias of its own.
        with suppress(Refused):
            own = _Drops(own_settings.applied(source, file.own_settings))
            retention.edit_rejects(transaction, {file.id}, own.edit_reject)
    messages = [it for it in erasures.messages(transaction, target) if it.file_id in file_ids]
    erasures.withhold(
        transaction, [it for it in messages if any(drops.reaches(own.column) for own in it.causes)]
    )
    retention.record_checked(transaction, file_ids, _digest(source))
    return [f"took dropped columns out of what is kept of {plural(len(files), 'file')}"]


def _digest(source: Source) -> str:
    return hashlib.sha256(repr(sorted(source.dropped_from_copies)).encode()).hexdigest()[:16]


class _Drops:
    """It imports the JSON reader only when it is used, which planning never does."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def is_dropped(self, column: str) -> bool:
        return self._source.declared(column).drop or not all(self._paths_in(column))

    def has_dropped_fields(self, column: str) -> bool:
        return bool(self._paths_in(column))

    def without_fields(self, column: str, text: str) -> str | None:
        from bucketload.formats.json.dropped_fields import cell_without_fields

        return cell_without_fields(text, self._paths_in(column))

    def reaches(self, column: str | None) -> bool:
        return bool(column and (self.is_dropped(column) or self.has_dropped_fields(column)))

    def edit_reject(self, column: str | None, reason: str, raw: str | None) -> tuple[str, str | None]:
        """A line of text cannot be cut into its columns, so all of it goes."""
        from bucketload.formats.json.dropped_fields import cell_without_fields

        is_json = raw is not None and raw.lstrip().startswith("{")
        rest = cell_without_fields(raw, self._source.dropped_from_copies) if raw and is_json else None
        return Kind.VALUE.value if column and self.is_dropped(column) else reason, rest

    def _paths_in(self, column: str) -> tuple[tuple[str, ...], ...]:
        from bucketload.formats.json.values import paths_under

        return paths_under(column, self._source.dropped_fields)

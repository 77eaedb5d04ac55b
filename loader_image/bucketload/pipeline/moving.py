"""`moved_from`: a source's files have been copied to another folder, and are still the same files."""

from bucketload.config import Source
from bucketload.errors import ConfigError
from bucketload.errors.wording import printable
from bucketload.ledger import archives, audit, locks, moves, sources, transitions
from bucketload.ledger.connection import Transaction
from bucketload.ledger.targets import Target
from bucketload.modes import mode_of
from bucketload.pipeline import changing
from bucketload.storage.keys import Selection


def follow_move(transaction: Transaction, target: Target, source: Source, who: str) -> None:
    """Give the files their new URIs. It is done once, so that the old folder is free for other uses."""
    if not (old := source.moved_from) or is_done(transaction, target, source):
        return
    changing.lock_table(transaction, target)
    if is_done(transaction, target, source):
        return
    locks.lock_all_objects(transaction, target)
    selection = Selection(source)
    own = [
        it.id
        for it in moves.objects_below(transaction, target, old)
        if not (source.path.startswith(old) and it.uri.startswith(source.path))
        and (it.source == source.name or source.has_parts or it.uri.removeprefix(old) in selection)
    ]
    if not own and not set(sources.former_paths(transaction, target, source)) <= {old}:
        raise ConfigError(
            f"`moved_from`: no file has been seen in {printable(old)}. The source's last path was "
            f"{printable(sources.former_paths(transaction, target, source)[0])}"
        )
    for archive in archives.follow_move(transaction, source, old):
        listed_by_mistake = moves.objects_below(transaction, target, archive)
        transitions.forget_unless_loaded(transaction, [it.id for it in listed_by_mistake])
    doubled = moves.rename(transaction, target, own, old, source.path)
    if mode_of(source).keeps_replaced_rows:  # A reload takes the place of both readings.
        transitions.add_reloads(transaction, source, doubled)
    audit.record(transaction, target, "move", who, _described(source))


def is_done(transaction: Transaction, target: Target, source: Source) -> bool:
    return audit.last_detail(transaction, target, "move") == _described(source)


def _described(source: Source) -> str:
    return printable(f"from {source.moved_from} to {source.path}")

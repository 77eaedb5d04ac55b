"""Taking out the rows of a file that should never have loaded."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import takewhile

from bucketload.config import Source
from bucketload.destinations import destination_of
from bucketload.destinations.changes import Committed, Unload
from bucketload.errors import BadFile, Refused
from bucketload.errors.wording import plural, printable
from bucketload.ledger import archives, earlier_versions, entries, locks, picks, targets, unloading, versions
from bucketload.ledger.connection import Ledger, Transaction
from bucketload.ledger.entries import Entry
from bucketload.ledger.picks import Pick
from bucketload.ledger.settlements import Settlement
from bucketload.ledger.states import State
from bucketload.ledger.targets import Target
from bucketload.ledger.versions import Replacement
from bucketload.modes import mode_of
from bucketload.modes.merge import merge_rule
from bucketload.modes.snapshot import newness
from bucketload.pipeline import changing, reloading, tables
from bucketload.pipeline.screening import own_among
from bucketload.storage.s3 import PARALLEL_DOWNLOADS, S3


@dataclass(frozen=True)
class Unloading:
    """What it would do."""

    source: Source
    files: list[Entry]
    rows: int
    refills: list[Entry] = field(default_factory=list)
    """In a merge or a snapshot, the files that load again, to bring back the rows that these took the place of."""
    gone: Entry | None = None
    """The newest that cannot. No older one does, as its rows could pass for current ones."""
    may_lose_foreign_rows: bool = False
    is_final: bool = False
    """Their own rows are not kept, and they cannot load again."""

    @property
    def loss(self) -> tuple[int, bool, bool]:
        """What a person agrees to. If any of these has risen since, they must look again."""
        return self.rows, bool(self.gone), self.is_final

    def lines(self) -> list[str]:
        if mode_of(self.source).keeps_replaced_rows:
            way_back = "`restore` puts them back"
        elif self.is_final:
            way_back = "cannot be brought back, since S3 no longer has that version"
        else:
            way_back = "only a `reload` from S3 puts them back"
        lines = [f"{plural(self.rows, 'row')} will leave {self.source.full_table}, and {way_back}"]
        if self.refills:
            lines.append(
                f"{plural(len(self.refills), 'other file')} will load again, for the rows that those replaced"
            )
        if self.gone:
            lines.append(
                f"rows that they replaced will be missing if they came from {printable(self.gone.uri)} as it was at "
                f"{self.gone.modified_at:%Y-%m-%d %H:%M} UTC, which cannot load again, or from an older file"
            )
        if self.may_lose_foreign_rows:
            lines.append(
                "rows that they replaced will be missing if another tool had loaded them. "
                "`reload SOURCE.yaml --adopted --all` loads the adopted files"
            )
        return lines

    def perform(self, transaction: Transaction, source: Source, pick: Pick, who: str) -> list[Entry]:
        """An `Operation`. It takes only the files that the person was shown."""
        target = targets.find_or_add(transaction, source)
        changing.lock_table(transaction, target)
        tables.check_before_loading(transaction, target, source)
        locks.lock_objects_of(transaction, [it.id for it in (*self.files, *self.refills)])
        if not (files := _picked(transaction, source, pick)):
            return []
        if {it.id for it in files} != {it.id for it in self.files}:
            raise Refused("nothing was unloaded: those files have changed meanwhile. Look again")
        reloads = versions.to_read_again(transaction, [it.id for it in self.refills])

        def settlement(committed: Committed) -> Settlement:
            unloaded = [it.id for it in files]
            return Settlement(unloaded=unloaded, reloads=reloads, who=who, left_empty=committed.left_empty)

        table = tables.current(transaction, target)
        rule = merge_rule(source, table.columns) if source.merge_key else None
        change = Unload([Replacement(it.id, it.id, it.rows) for it in files if it.rows], rule)
        changing.change_as_asked(
            transaction, target, change if change.files else None, settlement, "unloaded"
        )
        return files


def look_before_unloading(source: Source, pick: Pick, ledger: Ledger, s3: S3) -> Unloading:
    if not (target := ledger.run(targets.find, source)):
        return Unloading(source, [], 0)
    files, mode = ledger.run(changing.when_settled(target, _picked), source, pick), mode_of(source)
    if mode.keeps_replaced_rows or not files:
        return Unloading(source, files, sum(it.rows for it in files))
    counts = destination_of(target, ledger).rows_by_file()
    rows = sum(counts.get(it.id, 0) for it in files)
    if source.mode == "snapshot" and not rows:
        return Unloading(source, files, rows)
    s3 = s3.for_source(source)
    refills, gone = _refills(source, target, files, ledger, s3)
    own = list({(it.uri, it.etag): it for it in files}.values())
    is_final = _count_readable(own, [it.id for it in files], ledger, s3) < len(own)
    was_taken_over = None in counts or source.modified_after or ledger.run(targets.has_adopted_rows, target)
    is_whole = source.mode == "snapshot" and not source.snapshot.per and bool(refills or gone)
    replaced_any = ledger.run(unloading.has_replaced_rows, [it.id for it in files])
    return Unloading(
        source, files, rows, refills, gone, bool(was_taken_over) and replaced_any and not is_whole, is_final
    )


def _picked(transaction: Transaction, source: Source, pick: Pick) -> list[Entry]:
    """A merge can leave rows of a file's earlier versions in the table, so its name stands for those too.

    A dump that has been replaced counts as well, or it could come back in place of another that is picked.
    """
    states = [State.LOADED] if mode_of(source).keeps_replaced_rows else [State.LOADED, State.REPLACED]
    found = own_among(
        entries.with_ids(transaction, picks.find_ids(transaction, source, pick, *states)), source
    )
    if source.mode == "snapshot":
        named = entries.with_ids(
            transaction, picks.find_ids(transaction, source, pick, *states, State.UNLOADED)
        )
        last = {it.uri: it.id for it in sorted(named, key=lambda it: it.id)}
        found = [it for it in found if it.state == State.LOADED or it.id == last[it.uri]]
    if mode_of(source).keeps_replaced_rows:
        return found
    return unloading.with_other_readings(transaction, [it.id for it in found])


def _refills(
    source: Source, target: Target, files: list[Entry], ledger: Ledger, s3: S3
) -> tuple[list[Entry], Entry | None]:
    leaving_ids = [it.id for it in files]
    others = ledger.run(unloading.that_may_have_lost_to, target, leaving_ids, bool(source.snapshot.per))
    is_whole_table = source.mode == "snapshot" and not source.snapshot.per
    if is_whole_table and ledger.run(unloading.has_replaced_rows, leaving_ids):
        others += ledger.run(reloading.adopted, source, Pick())
    others.sort(key=lambda it: newness(it, source), reverse=True)
    others = others[:1] if is_whole_table else others

    count = _count_readable(others, leaving_ids, ledger, s3)
    return others[:count], next(iter(others[count:]), None)


def _count_readable(files: list[Entry], leaving_ids: list[int], ledger: Ledger, s3: S3) -> int:
    """How many of them could load again, up to the first that could not."""
    corrected_ids = ledger.run(earlier_versions.corrected, [it.id for it in files], leaving_ids)

    def as_in_s3(transaction: Transaction, entry: Entry) -> Entry | None:
        if entry.id in corrected_ids:
            return None
        return next(
            iter(entries.with_ids(transaction, versions.to_read_again(transaction, [entry.id]))), entry
        )

    candidates = ledger.run(lambda transaction: [as_in_s3(transaction, it) for it in files])
    s3 = s3.with_copies(ledger.run(archives.copies_of, list(filter(None, candidates))))

    def is_readable(entry: Entry | None) -> bool:
        try:
            return entry is not None and all(s3.can_read(*it, entry.version_id) for it in entry.objects)
        except BadFile:
            return False

    with ThreadPoolExecutor(PARALLEL_DOWNLOADS, "look") as pool:
        count = len(list(takewhile(bool, pool.map(is_readable, candidates))))
        pool.shutdown(cancel_futures=True)
    return count

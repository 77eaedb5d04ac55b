"""All that a file's page knows, and the sentences that it says of it."""

from dataclasses import dataclass, replace

from fastapi import HTTPException

from bucketload.config import Source, own_settings
from bucketload.errors.wording import plural
from bucketload.ledger import browsing, erasures, history, targets
from bucketload.ledger.browsing import FileRecord
from bucketload.ledger.connection import Ledger
from bucketload.ledger.history import History
from bucketload.ledger.requests import Ask
from bucketload.ledger.states import State
from bucketload_airflow.ui import asking
from bucketload_airflow.ui.asking import Asked
from bucketload_airflow.ui.catalog import Catalog
from bucketload_airflow.ui.source_dags import SourceDag


@dataclass(frozen=True)
class FileView:
    dag: SourceDag
    source: Source
    ledger: Ledger
    history: History
    asked: Asked | None
    """The last request about it."""
    snapshot_rows: int
    """In a snapshot, how many rows the table has."""
    hides_values: bool
    """The source leaves columns out, or people were erased from its table."""

    @property
    def file(self) -> FileRecord:
        return self.history.file

    @property
    def can_be_changed(self) -> bool:
        return self.dag.can_run and self.file.table_name == self.source.full_table

    @property
    def has_kept_rows(self) -> bool:
        is_out = self.file.state in (State.REPLACED, State.UNLOADED)
        return self.source.mode == "append" and is_out and self.file.rows > 0 and not self.history.is_pruned

    @property
    def heir(self) -> FileRecord | None:
        """The newest version, if this one has been closed without loading."""
        newest = self.history.versions[0]
        is_closed = self.file.state in (State.MISSING, State.REPLACED) and not self.file.rows
        return newest if is_closed and newest.id > self.file.id else None

    @property
    def headline(self) -> str:
        file, history = self.file, self.history
        if file.state == State.LOADED and history.rows_lost:
            return f"It loaded, but its rows are no longer in {file.table_name}"
        if file.state == State.LOADED:
            rejected = f", and {file.rejected_rows:,} set aside" if file.rejected_rows else ""
            restated = f". Newer deliveries have since replaced {history.restated_rows:,}" * bool(
                history.restated_rows
            )
            return f"{plural(file.rows, 'row')} loaded into {file.table_name}{rejected}{restated}"
        if file.state == State.HELD and history.present_rows:
            return f"Held: {file.table_name} still has what this file gave before"
        if file.state == State.REPLACED:
            return self._what_replaced_it()
        return {
            State.HELD: f"Held: none of its rows is in {file.table_name}",
            State.PENDING: "Waiting for a loader",
            State.ADOPTED: "Another tool loaded it, so it was never read",
            State.UNLOADED: f"Its rows were taken out of {file.table_name}",
            State.MISSING: "Deleted or overwritten before it was read",
        }.get(file.state, "Not loaded")

    @property
    def fate_of_rows(self) -> str | None:
        if self.file.state not in (State.REPLACED, State.UNLOADED) or not self.file.rows:
            return None
        rows = plural(self.file.rows, "row")
        if self.has_kept_rows:
            return f"bucketload keeps its {rows}, so it can be restored."
        if self.source.mode == "append":
            return f"It cannot be restored, since pruning has deleted its {rows}."
        if self.source.mode == "merge" and self.file.state == State.REPLACED:
            return "Any of its rows that no later file has changed are still in the table."
        return f"`mode: {self.source.mode}` keeps no rows to restore."

    @property
    def rows_at_stake(self) -> str | None:
        """What would leave the table if this version loaded now, and whether it could be brought back."""
        table, not_kept = (
            self.source.full_table,
            "They are not kept, and come back only if their files load again.",
        )
        if self.source.mode == "append":
            rows = plural(self.history.present_rows, "row")
            leaving = f"This takes the file's present {rows} out of {table}. Restore can undo that."
            return leaving if self.history.present_rows else None
        if self.source.mode == "merge":
            tried = self.asked and self.asked.answer_to(Ask.TRY)
            count = self.file.rows or (tried["rows"] if tried and not tried["causes"] else 0)
            most = (
                f"Up to {plural(count, 'row')} of {table}"
                if count
                else f"For each of its rows, up to one of {table}"
            )
            return f"{most} will be overwritten or deleted. {not_kept}"
        loaded = f"bucketload has loaded {plural(self.snapshot_rows, 'row')} there"
        if self.source.snapshot.per:
            return f"Every row of its periods will leave {table}, whoever put it there. In all, {loaded}. {not_kept}"
        return f"Every row will leave {table}, unless it is from a newer delivery: {loaded}. {not_kept}"

    def _what_replaced_it(self) -> str:
        file, successor = self.file, self.history.successor
        if not file.rows and not self.history.rows_lost:
            return "It has no rows in the table: a newer version or delivery took its place"
        if not successor or successor.uri != file.uri:
            return "Another delivery took its place"
        if successor.etag == file.etag and successor.id > file.id:
            return "A reload took its place"
        is_restored = self.source.mode == "append" and successor.id < file.id
        return (
            "An earlier version was restored in its place"
            if is_restored
            else "A later version took its place"
        )


def file_view(catalog: Catalog, dag_id: str, file_id: int) -> FileView:
    dag = catalog.dag(dag_id)
    if not dag.info:
        raise HTTPException(409, f"The source {dag.name} is broken: {dag.problem}")
    ledger = catalog.ledger(dag.info.connections)
    # The request is read first. If it has been answered, the history then shows what it did.
    asked = asking.last_asked(dag, file_id, ledger)
    files = [it for it in ledger.run(browsing.files, [file_id]) if it.source in dag.names]
    if not files or not dag.source:
        raise HTTPException(404, f"The source {dag.name} has no such file.")
    found = ledger.run(history.history_of, files[0], dag.source, catalog.readable_names)
    only_looked = asked and asked.request.kind in (Ask.TRY, Ask.COUNT)
    if asked and only_looked and asked.request.terms["stamp"] != found.stamp:
        asked = None  # What it found is no longer true.
    (file,), versions = catalog.as_named_now(files), catalog.as_named_now(found.versions)
    snapshot_rows = ledger.run(history.rows_in_table, dag.source) if dag.source.mode == "snapshot" else 0
    erased = ledger.run(erasures.of, ledger.run(targets.find_or_imagine, dag.source))
    hides_values = bool(erased.rules) or own_settings.leaves_something_out(dag.source)
    return FileView(
        dag,
        dag.source,
        ledger,
        replace(found, file=file, versions=versions),
        asked,
        snapshot_rows,
        hides_values,
    )

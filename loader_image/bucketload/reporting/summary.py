"""Summarises a run or a batch, from the ledger alone."""

from dataclasses import dataclass

from bucketload.config import Source
from bucketload.config.settings import LoaderSettings
from bucketload.errors import ExitCode
from bucketload.errors.wording import plural, printable
from bucketload.ledger import reports
from bucketload.ledger.connection import Ledger
from bucketload.ledger.reports import FileStatus, Scope, Tally
from bucketload.ledger.states import State

_MOST_NAMED = 20


@dataclass(frozen=True)
class Summary:
    """What became of the files of a run or a batch."""

    source: Source
    tallies: list[Tally]
    held: list[FileStatus]
    """Some of the files that were held."""
    missing: list[FileStatus]
    held_in_all: int
    """How many of the source's files are held, from this run or any other."""
    removed_by_planning: int
    concerns: list[str]

    def files(self, state: State) -> int:
        return sum(tally.files for tally in self.tallies if tally.state == state)

    @property
    def loaded_files(self) -> int:
        return self.files(State.LOADED)

    @property
    def held_files(self) -> int:
        return self.files(State.HELD)

    @property
    def pending_files(self) -> int:
        return self.files(State.PENDING)

    @property
    def rows(self) -> int:
        return sum(tally.rows for tally in self.tallies)

    @property
    def rejected_rows(self) -> int:
        return sum(tally.rejected_rows for tally in self.tallies)

    @property
    def removed_rows(self) -> int:
        return self.removed_by_planning + sum(tally.removed_rows for tally in self.tallies)

    @property
    def rows_changed(self) -> bool:
        return self.rows > 0 or self.removed_rows > 0

    @property
    def is_empty(self) -> bool:
        return not self.tallies and not self.removed_rows

    @property
    def exit_code(self) -> ExitCode:
        if self.pending_files:
            return ExitCode.TRY_AGAIN
        return ExitCode.HELD if self.held_files else ExitCode.DONE

    def lines(self, with_values: bool = False, file_pages: str | None = None) -> list[str]:
        """Write the summary for a person.

        Only a command that a person runs may ask for it `with_values`, because what a pod or a task prints ends up
        in log stores.
        """
        counts = [
            f"{plural(self.loaded_files, 'file')} and {plural(self.rows, 'row')} loaded into {self.source.full_table}"
        ]
        if self.removed_rows:
            counts.append(f"{plural(self.removed_rows, 'row')} removed or replaced")
        if self.rejected_rows:
            counts.append(f"{plural(self.rejected_rows, 'bad row')} set aside")
        others = [state for state in State if state != State.LOADED]
        counts += [f"{plural(self.files(state), 'file')} {state}" for state in others if self.files(state)]
        lines = [f"{self.source.name}: {'nothing new' if self.is_empty else ', '.join(counts)}"]
        for it in self.held[::-1]:
            why = (
                it.message if with_values else f"{it.why_without_values}. {where_to_look(it.id, file_pages)}"
            )
            lines.append(printable(f"held {it.uri}: {why}"))
        lines += [printable(f"missing {it.uri}: {it.message}") for it in self.missing[::-1]]
        lines += [printable(f"warning: {text}") for text in self.concerns]
        if (unnamed := self.held_in_all - len(self.held)) > 0:
            lines.append(
                f"{plural(unnamed, 'other file' if self.held else 'file')} still held: see `bucketload status`"
            )
        return lines


def where_to_look(file_id: int, file_pages: str | None = None) -> str:
    """Say where a file's full message can be read, for logs that must not quote it."""
    pages = file_pages or LoaderSettings.read().file_pages
    return f"See {pages}{file_id}" if pages else f"See file {file_id} in `bucketload status` or the UI"


def summarise(source: Source, ledger: Ledger, run_key: str) -> Summary:
    return summarise_scope(source, ledger, Scope(source=source.name, run_key=run_key))


def summarise_scope(source: Source, ledger: Ledger, scope: Scope) -> Summary:
    return ledger.run(
        lambda transaction: Summary(
            source,
            reports.tallies(transaction, scope),
            reports.files(transaction, scope, State.HELD, _MOST_NAMED),
            reports.files(transaction, scope, State.MISSING, _MOST_NAMED),
            reports.count_held(transaction, source.full_table, source.path),
            reports.removed_by_planning(transaction, scope.source, scope.run_key),
            [
                it.text
                for it in reports.concerns(transaction, [source.full_table])
                if it.source == source.name
            ],
        )
    )

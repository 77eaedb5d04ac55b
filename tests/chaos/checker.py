"""Counts every row. It imports nothing of the loader's, and reads only the destination and the public views."""

from collections import Counter

import psycopg
from psycopg.rows import namedtuple_row

from tests.chaos.senders import Row


class BrokenPromise(AssertionError):
    def __init__(self, found):
        self.found = found
        super().__init__("; ".join(f"{what}: {it.total()}, such as {min(it)}" for what, it in found.items()))


class Checker:
    def __init__(self, ledger_url, destination, table, sender):
        self._ledger_url, self._destination = ledger_url, destination
        self._table, self._sender = table, sender
        self._ever_seen = set()

    def check(self, caught_up, wait=True):
        """Holds at any instant. Once `caught_up`, by a run that nothing disturbed, no work may remain."""
        has_no_columns = wait and "file" not in self._destination.types(self._table)  # They were taken back.
        stored = [] if has_no_columns else self._destination.rows(self._table, Row._fields, wait)
        table = Counter(map(Row._make, stored))
        expected = self._sender.expected(table, caught_up)
        surplus = table - expected
        found = {
            "rows lost": expected - table,
            "rows doubled": Counter({row: n for row, n in surplus.items() if row in expected}),
            "rows that do not belong": Counter({row: n for row, n in surplus.items() if row not in expected}),
        }
        self._ever_seen |= table.keys()
        if caught_up:  # Nothing is running, so the ledger and the table need not be read at one instant.
            files = self._files()
            found["files left pending or held"] = Counter(
                (file.uri, file.state, file.message or "")
                for file in files
                if file.state in ("pending", "held")
            )
            if self._sender.appends:
                replaced = self._destination.replaced_rows(self._table)
                found["replaced rows not kept"] = self._not_kept(table, replaced)
                found["files that the ledger miscounts"] = self._miscounted(files, replaced)
        if found := {what: it for what, it in found.items() if it}:
            raise BrokenPromise(found)

    def _files(self):
        query = "select id, uri, state, rows, message from bucketload.files where table_name = %s"
        with psycopg.connect(self._ledger_url, row_factory=namedtuple_row) as connection:
            return connection.execute(query, [self._destination.full_name(self._table)]).fetchall()

    def _not_kept(self, table, replaced):
        gone, self._ever_seen = self._ever_seen - table.keys(), set(table)
        return Counter(gone - {Row(*(row[name] for name in Row._fields)) for row in replaced})

    def _miscounted(self, files, replaced):
        present = Counter(id for (id,) in self._destination.rows(self._table, ["_file_id"]))
        kept = Counter(row["_file_id"] for row in replaced)
        return Counter(
            (file.id, file.state, file.rows, present[file.id], kept[file.id])
            for file in files
            if present[file.id] != (file.rows if file.state == "loaded" else 0)
            # A version that a reload has replaced shares all its rows, so it keeps none.
            or kept[file.id] not in (0, file.rows if file.state == "replaced" else 0)
        )

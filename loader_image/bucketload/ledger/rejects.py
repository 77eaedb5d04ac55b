"""The bad rows that files have had set aside. They are in the ledger, whichever destination has the good ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from psycopg import sql

from bucketload.ledger.connection import Transaction
from bucketload.ledger.copying import copy_from, send_spools
from bucketload.storage.spools import Spool


class StoredReject(NamedTuple):
    line: int
    column_name: str | None
    reason: str
    raw: str | None


def encode(file_id: int, reject: StoredReject) -> bytes:
    """As a line of COPY's text format, to be spooled for `add`."""
    return "\t".join(map(_escaped, (file_id, *reject))).encode() + b"\n"


def _escaped(value: int | str | None) -> str:
    if value is None:
        return r"\N"
    return str(value).replace("\\", r"\\").replace("\t", r"\t").replace("\n", r"\n").replace("\r", r"\r")


def add(transaction: Transaction, spools: Sequence[Spool]) -> None:
    _copy(transaction, "bad_rows", spools)


def add_intended(transaction: Transaction, spools: Sequence[Spool]) -> None:
    """For files whose commit is yet to land. Nobody sees them until `settle_intended`."""
    _copy(transaction, "intended_bad_rows", spools)


def settle_intended(transaction: Transaction, file_ids: Sequence[int], has_landed: bool) -> None:
    statement = """
        with intended as (delete from bucketload.intended_bad_rows where file_id = any(%s) returning *)
        insert into bucketload.bad_rows select * from intended where %s
    """
    if file_ids:
        transaction.execute(statement, [file_ids, has_landed])


def _copy(transaction: Transaction, table: str, spools: Sequence[Spool]) -> None:
    statement = sql.SQL("copy bucketload.{} (file_id, line, column_name, reason, raw) from stdin")
    if spools:
        with copy_from(transaction, statement.format(sql.Identifier(table))) as send:
            send_spools(send, spools)


def of_file(transaction: Transaction, file_id: int, limit: int | None = None) -> Iterator[StoredReject]:
    query = "select line, column_name, reason, raw from bucketload.rejects where file_id = %s order by line limit %s"
    with transaction.cursor("rejects") as cursor:
        cursor.itersize = 2000
        yield from map(StoredReject._make, cursor.execute(query, [file_id, limit]))

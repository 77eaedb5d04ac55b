"""A file's rejects as CSV in which a spreadsheet finds no formula."""

import csv
import re
import tempfile
from collections.abc import Iterator
from typing import IO

from bucketload.ledger import rejects
from bucketload.ledger.connection import Transaction

# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after those too, despite our quotes.
_FORMULA_START = re.compile(
    r"""
    (?: ^ | (?<=[;\t\r\n]) )
    (?= [ "]* [=+\-@\uff1d\uff0b\uff0d\uff20] )
    (?! [+-][\d.,]+ (?: [;\t\r\n] | $ ) )  # A number is harmless.
    """,
    re.VERBOSE,
)


def escape_formulas(text: str) -> str:
    return _FORMULA_START.sub("'", text)


def write_rejects(transaction: Transaction, file_id: int) -> IO[str]:
    """Write a file's rejects to a temporary file, so that a slow download holds no memory or transaction."""
    spool = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
    spool.write("\ufeff")  # Or Excel would not take it for UTF-8.
    writer = csv.writer(spool)
    writer.writerow(("line", "column", "reason", "raw"))
    for line, *texts in rejects.of_file(transaction, file_id):
        writer.writerow((line, *(escape_formulas(text or "") for text in texts)))
    return spool


def stream_and_close(spool: IO[str]) -> Iterator[str]:
    with spool:
        spool.seek(0)
        yield from iter(lambda: spool.read(1 << 16), "")

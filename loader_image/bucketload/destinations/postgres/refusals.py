"""Telling an error that one file has caused from an error that would stop every file."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind
from bucketload.errors.wording import printable
from bucketload.ledger.connection import is_transient
from bucketload.ledger.targets import Target


@contextmanager
def as_bad_file(target: Target) -> Iterator[None]:
    """What the table refuses holds the one file, so that it cannot stop the others."""
    try:
        yield
    except psycopg.Error as error:
        # A right that the loader itself lacks would hold every file. One that a trigger lacks may concern one row.
        is_own_right = isinstance(error, psycopg.errors.InsufficientPrivilege) and "function" not in (
            error.diag.context or ""
        )
        if is_transient(error) or is_own_right or not error.sqlstate:
            raise
        said = "; ".join(filter(None, (error.diag.message_primary, error.diag.message_detail)))
        remedy = "Fix the file or the table"
        if isinstance(error, psycopg.errors.ObjectNotInPrerequisiteState):
            remedy = f"If it is in a publication, run `alter table {target.name} replica identity full`, then retry"
        raise BadFile(
            Kind.TABLE, f"the table refused its rows ({printable(said[:400])})", remedy=remedy
        ) from error

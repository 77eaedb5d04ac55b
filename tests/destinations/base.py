"""What the tests need of a destination."""

from abc import ABC, abstractmethod

LINEAGE = ("_file_id", "_row_number", "_loaded_at")


class Locked(Exception):
    """The table could not be read without a long wait."""


class Destination(ABC):
    """The tables of one ledger, as their user sees them. It uses none of the loader's code.

    A `table` is a source's, such as "raw.orders". A type has the name that a source declares it by, such as
    "bigint" or "numeric(5,2)", whatever the destination calls it.
    """

    def __init__(self, ledger_url, s3_server):
        self.ledger_url, self.s3_server = ledger_url, s3_server
        self.settings = {}
        """The source keys that select it."""
        self.environment = {}
        """The variables that a loader needs to reach it."""

    @abstractmethod
    def __enter__(self):
        """Start whatever it needs, with no tables. Two instances may be open at once, for two ledgers."""

    @abstractmethod
    def __exit__(self, *_): ...

    # Reading

    @abstractmethod
    def types(self, table):
        """Each column's type by its name, in the table's order and with LINEAGE. Empty if there is no table."""

    @abstractmethod
    def rows(self, table, columns, wait=True):
        """Tuples of those columns' values, all from one moment, in any order. Empty if there is no table.

        values.py says what each type gives. Without `wait`, it raises Locked if a writer is in the way.
        """

    @abstractmethod
    def replaced_rows(self, table):
        """The rows that are kept for `restore`, as dicts with LINEAGE, in any order.

        Tests look only at their whole numbers and their text.
        """

    # What a user does to a table, beside the loader

    @abstractmethod
    def create(self, table, types, rows=(), required=()):
        """Make it with those columns and rows, and without LINEAGE. The `required` columns refuse null."""

    @abstractmethod
    def add_column(self, table, name, type, value=None):
        """The rows that are there get `value`. It is no default for later ones."""

    @abstractmethod
    def drop_column(self, table, name): ...

    @abstractmethod
    def rename(self, table, new_table):
        """Within its schema."""

    @abstractmethod
    def empty(self, table): ...

    @abstractmethod
    def drop(self, table): ...

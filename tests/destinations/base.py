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

    keeps_scale = True
    """Whether a `numeric` tells 1.5 from 1.50. One that does not has at most 38 digits, and no NaN."""
    stores_nul = False
    keeps_zeros_in_json = True
    nine_digits = "integer"
    """The type of a person's own column for whole numbers of that size, and no more than 2147483647."""
    schema = "raw"
    """Of the tests' tables."""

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

    def full_name(self, table):
        """As the ledger has it."""
        return ".".join([*self.settings.values(), table])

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

    @abstractmethod
    def traces_of(self, table, text):
        """The names of the table, and of whatever is kept beside it, that have this lower-case text in any case."""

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

    # For the fault harness

    def behind_proxies(self, interfere, cleanup):
        """The variables for a loader whose every request to it first goes to `interfere`, as a `faults.Step`."""
        return {}

    def meddle(self, table, dice):
        """Do to it what another tool might, without changing a row. Gives what, or None."""
        return

"""The groups of keys that say how a file is read."""

import codecs
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from bucketload.config.sections import Character, Count, Names, Paths, Positive, Section, Text, Texts


def _known_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError as error:
        raise ValueError(f"{encoding!r} is not a known text encoding") from error


def _check_span(span: list[int]) -> list[int]:
    if span[0] > span[1]:
        raise ValueError("it must be the first and the last character, such as [11, 22], and not a length")
    return span


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Span = Annotated[list[Positive], Field(min_length=2, max_length=2), AfterValidator(_check_span)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=100)]


# The keys that CSV files and workbooks share.
class Grid(Section):
    section: ClassVar[str]  # its key in a source
    unit: ClassVar[str]  # what a message calls one of its rows

    header: bool | None = None
    """Whether the first row names the columns. By default it does, unless it looks like data, which holds
    the file. With `false`, columns are `column_1`, `column_2`, and so on."""
    names: Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)] | None = None
    """The columns' names, in order, for files without a header. With `header: true` they stand for a
    header that has missing or repeated names, and a file whose header has changed is held."""
    skip_rows: Count | None = None
    """Lines above the header. By default an unmistakable title is skipped; `0` says there is none."""
    skip_below_header: Annotated[int, Field(ge=0, le=20, strict=True)] = 0
    """Lines between the header and the data, such as a row of units."""
    skip_footer: Count | None = None
    """Lines below the data, not counting blank ones. By default an unmistakable totals row is skipped;
    `0` says there is none."""
    null_values: list[str] | None = None
    """Cells that mean null in any column. By default `NA`, `N/A`, `n/a`, `NULL`, `null` and `\\N` do,
    except in text columns."""


class Csv(Grid):
    section = "csv"
    unit = "line"

    delimiter: Annotated[str, Field(pattern=r"^[^\r\n]{1,4}$")] | None = None
    """The separator. By default `,` `;` tab or `|`, read off the header."""
    encoding: Encoding = "utf-8"
    """Any encoding that Python knows, such as `cp1252` or `utf-16`."""
    quote: Annotated[str, Field(pattern=r"^[!-~]?$")] | None = None
    """The quote character, or `""` if cells are never quoted. By default `"`, unless a quoted cell holds what
    look like whole rows, which holds the file."""
    escape: Character | None = None
    """The character that escapes a quote or separator. By default quotes are doubled."""
    escape_in_quotes: bool = True
    """With `false`, `escape` is plain text within quotes."""
    comment: Annotated[str, Field(pattern=r"^[^\s][^\r\n]{0,19}$")] | None = None
    """Lines that start so, such as `#`, are skipped. A `#Fields:` comment names the columns, as in web logs."""
    names_may_vary: bool = False
    """Whether a file may have fewer or more columns than `names`, at the end, as a log that gains fields does."""
    url_encoded: Names = []
    """Columns in which `%C3%A9` stands for `é`, and `+` for a space."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default the one that earlier files used or this one proves, or else a point."""
    thousands: Literal[",", ".", " ", "'", ""] | None = None
    """The mark between groups of three digits, or `""` for none. By default a comma or a space is one only in
    a column that proves it, with a value such as `1,234.50`."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _accept_spelled_tab(cls, delimiter: Any) -> Any:
        return "\t" if delimiter in (r"\t", "tab") else delimiter

    @model_validator(mode="after")
    def _check_marks(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        if self.delimiter and any(mark and mark in self.delimiter for mark in (self.quote_mark, self.escape)):
            raise ValueError("`delimiter` must differ from `quote` and `escape`")
        return self

    @property
    def quote_mark(self) -> str:
        return '"' if self.quote is None else self.quote


class Json(Section):
    records: Annotated[str, Field(min_length=1)] | None = None
    """The dotted path to the list of rows within each object, such as `Records` or `response.docs`."""
    unwrap: Paths = []
    """For rows in an envelope: the paths to try, such as `[after, before]`. The fields of the first that has a
    value are the columns. The rest is skipped, except what a column takes `from` it."""
    flatten: Annotated[int, Field(ge=0, le=10, strict=True)] = 0
    """How many levels of objects become columns of their own. With 1, `{"a": {"b": 5}}` gives the column `a_b`."""
    typed: Literal["dynamodb"] | None = None
    """Reads DynamoDB's `{"N": "5"}` as 5, and so on for its other types."""
    encoding: Encoding = "utf-8"
    """Any encoding that Python knows, such as `utf-16`."""


class Trailer(Section):
    match: str
    r"""A regular expression for the last line of a text file, such as `^TRL,(?P<rows>\d+)`. The line must be there,
    and is skipped. A group called `rows` must be the number of rows."""

    @field_validator("match")
    @classmethod
    def _check_match(cls, match: str) -> str:
        try:
            return re.compile(match).pattern
        except re.error as error:
            raise ValueError(f"it is not a regular expression: {error}") from error


class Xlsx(Grid):
    section = "xlsx"
    unit = "row"

    sheet: Texts | None = None
    """The sheet to load, or a glob such as `2031-*`, or a list of those. Needed when several have data."""
    sheet_column: Text | None = None
    """A column for the name of each row's sheet."""


class Xml(Section):
    records: Text | None = None
    """The element that is a row, such as `order`, or a dotted path that ends in it. Without this, XML is ignored."""
    lists: Texts = []
    """The elements within a row that may repeat. Each is a list, even where there is only one."""


class Archive(Section):
    members: Texts = []
    """Globs for the files to load from a zip or tar. By default, all of them."""


class Decrypt(Section):
    key_env: Variable | None = None
    """The loader's environment variable that holds the private PGP key, or several, in ASCII armour."""
    passphrase_env: Variable | None = None
    """The variable that holds the key's passphrase, or that of files which are encrypted with only a passphrase."""

    @model_validator(mode="after")
    def _check_given(self) -> Self:
        if not (self.key_env or self.passphrase_env):
            raise ValueError("it needs `key_env` or `passphrase_env`")
        return self


class Manifest(Section):
    name: Annotated[Texts, Field(min_length=1)]
    """For `delivery: manifest`: globs below `path` for the manifests."""
    files: Paths = []
    """The dotted path in a JSON manifest to its files' keys or URIs, such as `entries.url`, or several paths to
    try. Left out, the manifest is a bare JSON list, or text with a file on each line."""
    size: Paths = ["size", "bytes", "size_bytes", "content_length", "meta.content_length"]
    """Where a file's size may be given, beside its key."""
    rows: Paths = ["rows", "row_count", "record_count", "item_count", "meta.record_count"]
    """Where its number of rows may be. At the manifest's top, these give the total."""
    md5: Paths = ["md5", "md5_checksum"]
    """Where its MD5 may be, in hex or base64."""
    columns: Paths = []
    """Where the manifest names the columns of CSV files that have no header."""

"""A message as HTML: its settings as code, the files that it names as links, and its values just as they are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from markupsafe import Markup

from bucketload.errors.wording import printable
from bucketload.ledger import browsing
from bucketload.ledger.connection import Ledger
from bucketload_airflow.ui.addresses import file_url

if TYPE_CHECKING:
    from bucketload_airflow.ui.catalog import Catalog

Links = Mapping[str, str]
"""By the words that name a file, its page's address."""

_PARTS = re.compile(
    r"""
    (?<![^\s(\[]) (?:
        (?P<value> '(?:[^'\\]|\\.)*+(?:'|$) | "(?:[^"\\]|\\.)*+(?:"|$) )  # A shortened message may end inside one.
      | `(?P<code> (?:"(?:[^"\\]|\\.)*+"|[^`])++ )` (?!\w)
      | (?P<name> s3://\S+ | file\ \d{1,18}\b )
    )
    """,
    re.VERBOSE,
)
_END_OF_A_NAME = re.compile(r"[.,:;)]?(?:\s|$)")
_LONGEST_URI = 1100


def links_in(messages: Iterable[str | None], ledger: Ledger, catalog: "Catalog") -> Links:
    """Only to files that the user may see."""
    names = {
        name
        for message in filter(None, messages)
        for part in _PARTS.finditer(message)
        if part["name"]
        for name in _possible_names(part)
    }
    if not names:
        return {}
    ids, readable = [int(it[5:]) for it in names if it.startswith("file ")], catalog.readable_names
    by_id = [it for it in ledger.run(browsing.files, ids) if it.source in readable]
    by_uri = ledger.run(browsing.named_in, readable, list(names))
    return {f"file {it.id}": file_url(it) for it in catalog.as_named_now(by_id)} | {
        it.uri: file_url(it) for it in catalog.as_named_now(by_uri)
    }


def prose(message: str, links: Links | None = None) -> Markup:
    text, pieces, at = printable(message), [], 0
    while part := _PARTS.search(text, at):
        pieces.append(text[at : part.start()])
        linked = [it for it in _possible_names(part) if it in links] if part["name"] and links else []
        if linked and links:
            pieces.append(Markup('<a href="{}">{}</a>').format(links[linked[-1]], linked[-1]))
        else:
            pieces.append(Markup("<code>{}</code>").format(part["code"]) if part["code"] else part[0])
        at = part.start() + len(linked[-1]) if linked else part.end()
    return Markup().join([*pieces, text[at:]])


def _possible_names(part: re.Match[str]) -> Iterator[str]:
    """A URI may have spaces and stops of its own, so only the ledger can say where it ends. Shortest first."""
    if not part[0].startswith("s3://"):
        yield part[0]
        return
    rest = part.string[part.start() :][:_LONGEST_URI]
    yield from (rest[: it.start()] for it in _END_OF_A_NAME.finditer(rest))

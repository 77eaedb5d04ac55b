"""One page of files, and the query string that asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from bucketload.ledger import browsing
from bucketload.ledger.browsing import FileRecord, Search
from bucketload.ledger.states import State
from bucketload_airflow.dag.source_info import SourceInfo
from bucketload_airflow.ui.catalog import by_warehouse

PAGE_SIZE = 50

Id = Annotated[int, Field(ge=0, lt=2**63)]
_Text = Annotated[str, Field(max_length=1100, pattern=r"^[^\x00]*$")]


class Filters(BaseModel):
    """The query string of a list of files."""

    q: _Text = ""
    state: State | Literal[""] = ""
    dag_id: _Text = ""
    run_id: _Text = ""
    before: Id | None = None


FiltersDep = Annotated[Filters, Query()]


@dataclass(frozen=True)
class Listing:
    """One page of files."""

    filters: Filters
    files: Sequence[FileRecord] = ()
    has_older: bool = False
    sources_left_out: int = 0
    """How many sources are in other warehouses. A listing shows only one, since its files are ordered by their ids."""


def listing_of(infos: Sequence[SourceInfo], filters: Filters) -> Listing:
    if not infos:
        return Listing(filters)
    connections, listed = by_warehouse(infos)[0]
    search = Search(
        [info.source.name for info in listed],
        state=filters.state or None,
        text=filters.q.strip(),
        run_key_prefix=f"{filters.run_id}/" if filters.run_id else None,
        before_id=filters.before,
    )
    with connections.ledger() as ledger:
        files = ledger.run(browsing.find, search, PAGE_SIZE + 1)
    return Listing(filters, files[:PAGE_SIZE], len(files) > PAGE_SIZE, len(infos) - len(listed))

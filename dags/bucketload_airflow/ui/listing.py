"""One page of files, and the query string that asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from bucketload.ledger import browsing
from bucketload.ledger.browsing import Page, Search
from bucketload.ledger.states import State
from bucketload_airflow.ui.catalog import Catalog, by_warehouse
from bucketload_airflow.ui.prose import Links, links_in
from bucketload_airflow.ui.source_dags import SourceDag

PAGE_SIZE = 50

Id = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(max_length=1100, pattern=r"^[^\x00]*$")]


class Filters(BaseModel):
    """The query string of a list of files."""

    q: Text = ""
    state: State | Literal[""] = ""
    dag_id: Text = ""
    run_id: Text = ""
    before: Id | None = None

    @property
    def narrows(self) -> bool:
        return bool(self.q or self.state or self.before)


FiltersDep = Annotated[Filters, Query()]


@dataclass(frozen=True)
class Listing:
    """One page of files."""

    filters: Filters
    page: Page = field(default_factory=Page)
    links: Links = field(default_factory=dict)
    sources_left_out: int = 0
    """How many sources are in other warehouses. A listing shows only one, since its files are ordered by their ids."""

    @property
    def newer_before(self) -> int | None:
        """The `before` of the page that comes before this one, unless that is the first."""
        return next(iter(self.page.newer_ids[PAGE_SIZE:]), None)

    @property
    def position(self) -> str:
        newer, shown = len(self.page.newer_ids), len(self.page.files)
        count = newer + shown + self.page.older
        total = f"{count:,}" if self.page.is_fully_counted else f"over {browsing.MOST_COUNTED:,}"
        return (
            f"{newer + 1:,} to {newer + shown:,} of {total}"
            if newer < browsing.MOST_COUNTED
            else f"{shown} of {total}"
        )


def listing_of(dags: Sequence[SourceDag], filters: Filters, catalog: Catalog) -> Listing:
    if not (groups := by_warehouse(dags)):
        return Listing(filters)
    (connections, listed), *others = groups
    search = Search(
        [name for dag in listed for name in dag.names],
        state=filters.state or None,
        text=filters.q.strip(),
        run_key_prefix=f"{filters.run_id}/" if filters.run_id else None,
        before_id=filters.before,
    )
    ledger = catalog.ledger(connections)
    page = ledger.run(browsing.page, search, PAGE_SIZE)
    links = links_in([it.message for it in page.files], ledger, catalog)
    left_out = sum(len(group) for _, group in others)
    return Listing(filters, replace(page, files=catalog.as_named_now(page.files)), links, left_out)

"""A commit lands once, whenever its loader dies and whatever becomes of its reply."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table import CommitTableRequest

from bucketload.destinations.iceberg import snapshots
from bucketload.destinations.iceberg.draft import Draft
from sandbox.proxy import Cut
from tests.chaos import patches
from tests.chaos.faults import Step
from tests.chaos.launcher import launch
from tests.iceberg.other_tools import data_files

DEATHS = [patches.die_before_the_commit, patches.die_after_the_commit]
OWN_INTENT = "target_id = (select id from bucketload.targets where table_name = %s)"


def leave_an_intent(landing, death, body="id\n2\n"):
    landing.load({"a.csv": "id\n1\n"})
    landing.put("b.csv", body)
    with launch(landing, "load", landing.source_file, patches=[death]) as loader:
        assert loader.wait() == -signal.SIGKILL, loader
    assert landing.entry("b.csv").state == "pending"


@pytest.mark.parametrize("death", DEATHS)
def test_the_next_run_finishes_a_dead_loaders_commit_without_its_file(landing, death):
    landing.configure(max_rejects=1)
    leave_an_intent(landing, death, "id\n2\n3,4\n")
    assert not landing.rejects()
    landing.delete("b.csv")
    landing.load({"c.csv": "id\n5\n"})
    assert landing.column("id") == [1, 2, 5]
    assert (landing.entry("b.csv").state, [it.line for it in landing.rejects()]) == ("loaded", [3])


@pytest.mark.parametrize("death", DEATHS)
def test_a_file_whose_commit_may_have_landed_cannot_be_skipped(landing, death):
    leave_an_intent(landing, death)
    assert not landing.act("skip", "b.csv")
    landing.load()
    assert (landing.column("id"), landing.entry("b.csv").state) == ([1, 2], "loaded")


@pytest.mark.parametrize("death", DEATHS)
def test_a_correction_replaces_the_version_that_a_dead_loader_had(landing, death):
    leave_an_intent(landing, death, "id\n2\n3\n")
    landing.load({"b.csv": "id\n2\n4\n"})
    assert landing.column("id") == [1, 2, 4]


@pytest.mark.parametrize("death", DEATHS)
def test_an_old_intent_is_settled_and_can_never_land_afterwards(landing, table, death):
    leave_an_intent(landing, death)
    age = (
        f"update bucketload.intents set made_at = now() - interval '2h' where {OWN_INTENT} returning proposal"
    )
    ((proposal,),) = landing.sql(age, landing.full_table)
    landing.plan()
    assert landing.column("id") == ([1, 2] if death is patches.die_after_the_commit else [1])

    late = CommitTableRequest.model_validate(json.loads(proposal)["request"])
    with pytest.raises(CommitFailedException):
        table().catalog.commit_table(table(), late.requirements, late.updates)
    landing.load()
    assert landing.column("id") == [1, 2]


@pytest.mark.parametrize("death", DEATHS)
def test_other_tools_may_write_compact_and_expire_before_an_intent_is_settled(landing, table, death):
    leave_an_intent(landing, death)
    table().append(pa.table({"id": [9]}))
    landing.destination.compact(landing.table)
    landing.destination.expire_history(landing.table)
    landing.load()
    assert landing.column("id") == [1, 2, 9]


@pytest.mark.parametrize(
    ("changes", "ids"), [([], [1, 2]), ([patches.ignore_the_marker], [1, 2, 2])], ids=["as it is", "control"]
)
def test_only_the_marker_keeps_a_lost_reply_from_doubling_rows(landing, changes, ids):
    landing.load({"a.csv": "id\n1\n"})
    landing.put("b.csv", "id\n2\n")
    cuts = [Cut.AFTER]
    with ExitStack() as cleanup:
        proxied = landing.destination.behind_proxies(
            lambda step: cuts.pop() if cuts and step is Step.CATALOG_COMMIT else None, cleanup
        )
        with launch(
            landing, "load", landing.source_file, patches=[patches.hurry, *changes], **proxied
        ) as run:
            assert run.wait() == 0, run
    assert (cuts, landing.column("id")) == ([], ids)


def test_the_catalog_takes_one_of_four_racing_commits(landing, table):
    """All else rests on this. Without the sandbox's help, moto's Glue and SeaweedFS would take them all."""
    landing.load({"a.csv": "id\n1\n"})
    stale, together = table(), threading.Barrier(4)

    def lands(request):
        together.wait(60)
        try:
            return bool(stale.catalog.commit_table(stale, request.requirements, request.updates))
        except CommitFailedException:
            return False

    with ThreadPoolExecutor(4) as racers:
        assert sum(racers.map(lands, [snapshots.request_for(Draft(stale), None) for _ in range(4)])) == 1


def test_small_files_share_a_data_file_and_a_commit(landing, table):
    landing.load({"first.csv": "id\n0\n"})
    commits = len(table().snapshots())
    landing.load({f"{id}.csv": f"id\n{id}\n" for id in range(1, 41)})
    assert sorted(landing.column("id")) == list(range(41))
    assert len(table().snapshots()) - commits == len(data_files(table())) - 1 <= 3


def test_a_run_with_nothing_new_commits_nothing(landing, table):
    landing.load({"a.csv": "id\n1\n"})
    before = table().metadata_location
    landing.load()
    assert table().metadata_location == before

"""What a person asks for is done once, and reported, whichever side of its COMMIT the connection breaks."""

import pytest

from sandbox.postgres_proxy import Moment, PostgresProxy
from sandbox.proxy import Cut
from tests.chaos.launcher import launch

pytestmark = pytest.mark.parametrize("cut", list(Cut), ids=lambda cut: cut.name)


def run_with_a_broken_commit(landing, cut, command, *arguments):
    cuts = [cut]
    with (
        PostgresProxy(
            landing.url, lambda moment: cuts.pop() if cuts and moment is Moment.COMMIT else None
        ) as proxy,
        launch(landing, command, landing.source_file, *arguments, url=proxy.url) as run,
    ):
        assert run.wait() == 0, run
    assert not cuts
    assert "1 file" in run.output


def test_restore_is_not_undone_by_its_own_retry(landing, cut):
    landing.load({"a.csv": "version\n1\n"})
    landing.load({"a.csv": "version\n2\n"})
    run_with_a_broken_commit(landing, cut, "restore", "a.csv")
    assert landing.column("version") == [1]


def test_reload_is_asked_for_once(landing, cut):
    landing.load({"a.csv": "id\n1\n"})
    run_with_a_broken_commit(landing, cut, "reload", "--all", "--later")
    assert [entry.state for entry in landing.entries()] == ["loaded", "pending"]


def test_skip_reports_what_it_did(landing, cut):
    landing.load({"a.csv": "id\n1,2\n"})
    run_with_a_broken_commit(landing, cut, "skip", "a.csv")
    assert landing.states() == {"a.csv": "ignored"}

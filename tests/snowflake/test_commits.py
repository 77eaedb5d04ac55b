"""A commit lands whole and once, at whichever step its loader dies, freezes or loses a reply."""

import signal
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import count

import pytest

from bucketload.destinations.snowflake.sending import OpenCommit
from bucketload.errors import retrying
from sandbox.processes import wait_until
from sandbox.proxy import Cut
from tests.chaos import patches
from tests.chaos.launcher import launch, succeeds
from tests.destinations import PATIENCE
from tests.destinations.snowflake import statement_of
from tests.snowflake import interruptions


@dataclass
class Case:
    first: dict
    before: list
    second: dict
    after: list
    third: dict
    """It loads right only if the side tables and the notes came through too."""
    at_last: list
    kept: int = 0
    settings: dict = field(default_factory=dict)

    def begin(self, landing):
        landing.configure(**self.settings)
        landing.load(self.first)
        for key, body in self.second.items():
            landing.put(key, body)

    def check_landed(self, landing):
        assert sorted(landing.rows()) == self.after
        assert (set(landing.states().values()), len(landing.replaced_rows())) == ({"loaded"}, self.kept)


MERGE = {"mode": "merge", "merge_key": "id", "order_by": "seq", "delete_when": {"op": "D"}}
HALF = Decimal("2.5")
CASES = {
    "new table": Case({}, [], {"a.csv": "n\n1\n"}, [(1,)], {"b.csv": "n\n2.5\n"}, [(1,), (HALF,)]),
    "correction that adds a column": Case(
        *({"a.csv": "n\n1\n"}, [(1,)]),
        *({"a.csv": "n,m\n2,7\n"}, [(2, 7)]),
        *({"a.csv": "n,m\n3,7\n"}, [(3, 7)]),
        kept=1,
    ),
    "correction that rebuilds": Case(
        *({"a.csv": "n\n1\n", "b.csv": "n\n5\n"}, [(1,), (5,)]),
        *({"a.csv": "n\n2.5\n"}, [(HALF,), (5,)]),
        *({"a.csv": "n\n3\n"}, [(3,), (5,)]),
        kept=1,
    ),
    "merge": Case(
        *({"a.csv": "id,seq,op\n1,1,I\n2,1,I\n"}, [(1, 1, "I"), (2, 1, "I")]),
        *({"b.csv": "id,seq,op\n1,3,D\n2,2,U\n"}, [(2, 2, "U")]),
        *({"c.csv": "id,seq,op\n1,2,U\n2,4,U\n"}, [(2, 4, "U")]),
        settings=MERGE,
    ),
}
every_case = pytest.mark.parametrize(
    "case", [pytest.param(it, id=name, marks=pytest.mark.xdist_group(name)) for name, it in CASES.items()]
)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setenv("BUCKETLOAD_LOCK_SECONDS", "0.2")
    monkeypatch.setattr(retrying, "PAUSES", (0,) * 4)


def loader_for(landing, step, signal_name):
    patch = partial(interruptions.signal_after_step, step, signal_name)
    return launch(landing, "load", landing.source_file, patches=[patch])


@every_case
def test_killed_at_every_step(new_landing, case):
    for step in interruptions.steps_to_try():
        with new_landing() as landing:
            case.begin(landing)
            with loader_for(landing, step, "SIGKILL") as loader:
                if loader.wait() != -signal.SIGKILL:
                    break
            seen = sorted(row[: len((case.before or case.after)[0])] for row in landing.rows())
            assert seen == case.before or sorted(landing.rows()) == case.after, step
            landing.load()
            case.check_landed(landing)
            landing.load(case.third)
            assert sorted(landing.rows()) == case.at_last, step
    assert (loader.exit_code, step > 12) == (0, True), loader


@pytest.mark.parametrize("case", ["correction that rebuilds", "merge"])
def test_frozen_at_every_step_until_others_have_moved_on(new_landing, case):
    case = CASES[case]
    for step in interruptions.steps_to_try():
        with new_landing() as landing:
            case.begin(landing)
            with loader_for(landing, step, "SIGSTOP") as loader:
                wait_until(
                    lambda it=loader: it.exit_code is not None or it.is_frozen,
                    "the loader",
                    60 * PATIENCE,
                )
                if loader.exit_code is not None:
                    break
                with launch(landing, "load", landing.source_file, patches=[patches.hurry]) as twin:
                    succeeds(twin)
                case.check_landed(landing)
                landing.load(case.third)
                expected = landing.rows("*"), landing.replaced_rows(), landing.states()
                loader.signal(signal.SIGCONT)
                assert loader.wait() in (0, 75), loader
            assert (landing.rows("*"), landing.replaced_rows(), landing.states()) == expected, step
            assert sorted(landing.rows()) == case.at_last, step
    assert (loader.exit_code, step > 12) == (0, True), loader


@every_case
def test_connection_breaks_for_good_after_every_step(new_landing, case):
    def fail():
        struck.append(step)
        raise ConnectionResetError

    struck = []
    for step in interruptions.steps_to_try():
        with new_landing() as landing, pytest.MonkeyPatch.context() as patch:
            case.begin(landing)
            interruptions.after_step(step, fail, patch.setattr)
            with suppress(ConnectionResetError):
                landing.load()
            landing.load()
            case.check_landed(landing)
        if step not in struck:
            break
    assert step > 12


@every_case
def test_every_reply_is_lost_once(landing, emulator, case):
    def lose_the_first(request):
        is_first = (key := (request.path, request.body)) not in seen
        seen.add(key)
        return Cut.AFTER if is_first and "login" not in request.path else None

    seen = set()
    case.begin(landing)
    with landing.destination.proxy(lose_the_first) as proxy:
        variables = landing.destination.variables(port=proxy.port)
        patch = [interruptions.without_backoff]
        with launch(landing, "load", landing.source_file, patches=patch, **variables) as loader:
            succeeds(loader)
    assert len(seen) > 25
    case.check_landed(landing)


@pytest.mark.parametrize(
    ("statement", "skipped"),
    [("copy into", 0), *(("insert into", it) for it in range(3)), (" swap with ", 0)],
)
def test_a_statement_that_runs_twice_doubles_nothing(landing, emulator, statement, skipped):
    """Snowflake says that it would not, but only of its SQL API."""

    def lose_one(request):
        return Cut.AFTER if statement in statement_of(request) and next(matches) == skipped else None

    case, matches = CASES["correction that rebuilds"], count()
    case.begin(landing)
    with landing.destination.proxy(lose_one) as proxy:
        variables = landing.destination.variables(
            port=proxy.port, session_parameters={"SANDBOX_REPEATS": True}
        )
        patch = [interruptions.without_backoff, patches.hurry]
        with launch(landing, "load", landing.source_file, patches=patch, **variables) as loader:
            succeeds(loader)
    assert next(matches) > skipped
    case.check_landed(landing)


@pytest.mark.parametrize(
    ("case", "when"),
    [
        ("correction that rebuilds", "before_step"),
        ("merge", "before_step"),
        ("correction that adds a column", "after_step"),
    ],
)
def test_aborted_at_every_step_and_the_rest_does_not_land(new_landing, destination, case, when):
    def abort():
        struck.append(step)
        for lock in (it for it in destination.sql("show locks") if landing.name.upper() in it["resource"]):
            destination.sql(f"select system$abort_transaction({lock['transaction']})")

    case, struck = CASES[case], []
    for step in interruptions.steps_to_try():
        with new_landing() as landing, pytest.MonkeyPatch.context() as patch:
            case.begin(landing)
            getattr(interruptions, when)(step, abort, patch.setattr)
            landing.load()
            case.check_landed(landing)
        if step not in struck:
            break
    assert step > 12


def test_a_loader_sees_what_others_committed_since_it_logged_in(landing, emulator, connect_with):
    connect_with(session_parameters={"SANDBOX_STALE_READS": True})
    landing.configure(**MERGE)
    landing.load({"a.csv": "id,seq,op\n1,1,I\n"})
    landing.put("b.csv", "id,seq,op\n1,3,U\n")
    assert landing.command("load", landing.source_file).returncode == 0
    landing.load({"c.csv": "id,seq,op\n1,2,U\n"})
    assert landing.rows() == [(1, 3, "U")]


def test_a_file_whose_commit_landed_unheard_cannot_be_skipped_and_need_not_be_there(landing, monkeypatch):
    def commit_and_die(commit):
        release(commit)
        raise KeyboardInterrupt

    release = OpenCommit.release
    landing.configure(max_rejects=1)
    landing.load({"a.csv": "n\n1\n"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(OpenCommit, "release", commit_and_die)
        landing.load({"b.csv": "n\n2\n3,4\n"})
    landing.delete("b.csv")
    assert (landing.entry("b.csv").state, landing.act("skip", "b.csv")) == ("pending", [])
    assert (landing.column("n"), landing.entry("b.csv").state, len(landing.rejects())) == (
        [1, 2],
        "loaded",
        1,
    )
